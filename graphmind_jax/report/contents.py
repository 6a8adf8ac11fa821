"""Everything that one report compares, read from the folders once."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.report import figures, groups
from graphmind_jax.report.comparison import Benchmark, compare
from graphmind_jax.report.finding import Folders, find
from graphmind_jax.report.merging import merge
from graphmind_jax.report.selectors import Trained, load_selectors, selector_table
from graphmind_jax.report.tables import Table
from graphmind_jax.runs.folder import RUN
from graphmind_jax.selector.folder import MANIFEST


@dataclass(frozen=True)
class Contents:
    benchmarks: Sequence[Benchmark]
    selectors: Sequence[Trained]
    group_by: str | None

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(warning for each in self.benchmarks for warning in each.warnings())

    @property
    def tables(self) -> list[Table]:
        made = [t for each in self.benchmarks for t in figures.tables(each, self.group_by).values()]
        return [*made, selector_table(self.selectors)] if self.selectors else made


def read_contents(folders: Folders, group_by: str | None = None) -> Contents:
    """The runs and selectors in these folders or anywhere below them."""
    found = [folder for _, folder in find(folders, RUN, MANIFEST)]
    benchmarks = compare(merge([folder for folder in found if (folder / RUN).exists()]))
    selectors = load_selectors([folder for folder in found if (folder / MANIFEST).exists()])
    if group_by:
        if not benchmarks:
            raise GraphMindError("--group_by divides runs, and these folders hold only selectors")
        group_by = groups.find_column(benchmarks, group_by)
    return Contents(benchmarks, selectors, group_by)
