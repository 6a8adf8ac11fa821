"""Statistics, tables, plots and the HTML report."""

from graphmind_jax.report.export import export_runs
from graphmind_jax.report.frame import write_solution
from graphmind_jax.report.page import write_report

__all__ = ["export_runs", "write_report", "write_solution"]
