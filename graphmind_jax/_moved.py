"""Every released import path that has moved, and the hook that keeps it working."""

import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

MODULES = {
    "experiments.bench_annotation": "experiments.benchmarks.bench_annotation",
    "experiments.bench_driver": "experiments.benchmarks.bench_driver",
    "experiments.bench_train": "experiments.benchmarks.bench_train",
    "experiments.failures": "experiments.benchmarks.failures",
    "experiments.graphmind_table1": "experiments.papers.graphmind_table1",
    "experiments.graphmind_table2": "experiments.papers.graphmind_table2",
    "experiments.grid": "graphmind_jax.cli.grid",
    "experiments.presenting": "experiments.papers.presenting",
    "experiments.selector": "experiments.benchmarks",
    "experiments.selector.ablations": "experiments.benchmarks.ablations",
    "experiments.selector.bench_scale": "experiments.benchmarks.bench_scale",
    "experiments.selector.pyg": "experiments.benchmarks.pyg",
    "experiments.sot_betti": "experiments.papers.sot_betti",
    "experiments.sot_cost": "experiments.papers.sot_cost",
    "experiments.sot_table1": "experiments.papers.sot_table1",
    "experiments.sot_table2": "experiments.papers.sot_table2",
    "experiments.sot_temperature": "experiments.papers.sot_temperature",
    "experiments.sweep": "experiments.papers.sweep",
    "graphmind_jax.runtime.cache": "graphmind_jax.llm.cache",
    "graphmind_jax.runtime.calls": "graphmind_jax.llm.calls",
    "graphmind_jax.runtime.client": "graphmind_jax.llm.client",
    "graphmind_jax.runtime.config": "graphmind_jax.llm.config",
    "graphmind_jax.runtime.convert": "graphmind_jax.llm.local.convert",
    "graphmind_jax.runtime.dry_run": "graphmind_jax.workflows.dry_run",
    "graphmind_jax.runtime.embedding_cache": "graphmind_jax.embedding.cache",
    "graphmind_jax.runtime.encoders": "graphmind_jax.embedding.encoders",
    "graphmind_jax.runtime.evaluation": "graphmind_jax.workflows.evaluation",
    "graphmind_jax.runtime.job": "graphmind_jax.workflows.job",
    "graphmind_jax.runtime.journal": "graphmind_jax.core.journal",
    "graphmind_jax.runtime.limiter": "graphmind_jax.llm.limiter",
    "graphmind_jax.runtime.llm": "graphmind_jax.llm.session",
    "graphmind_jax.runtime.meter": "graphmind_jax.llm.meter",
    "graphmind_jax.runtime.preparation": "graphmind_jax.workflows.preparation",
    "graphmind_jax.runtime.prepare_journal": "graphmind_jax.workflows.prepare_journal",
    "graphmind_jax.runtime.progress": "graphmind_jax.core.progress",
    "graphmind_jax.runtime.provenance": "graphmind_jax.runs.provenance",
    "graphmind_jax.runtime.redaction": "graphmind_jax.llm.redaction",
    "graphmind_jax.runtime.runs": "graphmind_jax.runs.folder",
    "graphmind_jax.runtime.scoring": "graphmind_jax.workflows.scoring",
    "graphmind_jax.runtime.selector_process": "graphmind_jax.runtime.apart",
    "graphmind_jax.runtime.server": "graphmind_jax.llm.local.server",
    "graphmind_jax.runtime.summary": "graphmind_jax.runs.summary",
    "graphmind_jax.runtime.target": "graphmind_jax.llm.target",
    "graphmind_jax.runtime.transcript": "graphmind_jax.llm.transcript",
    "graphmind_jax.runtime.transport": "graphmind_jax.llm.transport",
    "graphmind_jax.runtime.weights": "graphmind_jax.llm.local.weights",
    "graphmind_jax.runtime.wire": "graphmind_jax.llm.wire",
    "graphmind_jax.selector.corpus": "graphmind_jax.selector.training.corpus",
    "graphmind_jax.selector.devices": "graphmind_jax.gnn.devices",
    "graphmind_jax.selector.layout": "graphmind_jax.selector.graph.layout",
    "graphmind_jax.selector.losses": "graphmind_jax.selector.training.losses",
    "graphmind_jax.selector.packing": "graphmind_jax.gnn.packing",
    "graphmind_jax.selector.records": "graphmind_jax.gnn.checkpoints",
    "graphmind_jax.selector.states": "graphmind_jax.selector.graph.states",
    "graphmind_jax.selector.update": "graphmind_jax.gnn.update",
    "graphmind_jax.selector.validation": "graphmind_jax.selector.training.validation",
    "graphmind_jax.selector.words": "graphmind_jax.selector.graph.words",
}
# For a module that remains: the module where each name that left it now lives.
NAMES = {
    "graphmind_jax.selector.network": {"RelationalLayer": "graphmind_jax.gnn.layers"},
    "graphmind_jax.runtime": {
        "Estimate": "graphmind_jax.workflows.dry_run",
        "EvalConfig": "graphmind_jax.workflows.job",
        "Evaluation": "graphmind_jax.workflows.job",
        "Run": "graphmind_jax.runs.folder",
        "estimate": "graphmind_jax.workflows.dry_run",
        "evaluate": "graphmind_jax.workflows.evaluation",
        "read_run": "graphmind_jax.runs.folder",
    },
}


def forward_modules() -> None:
    """Makes each old path in `MODULES` import, and run under `python -m`, as the new one."""
    if not any(isinstance(finder, _Forwarder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Forwarder())


def forward_names(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for `module`, which finds the names that have left it."""

    def find(name: str) -> Any:
        if name not in NAMES[module]:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(importlib.import_module(NAMES[module][name]), name)

    return find


class _Forwarder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return importlib.util.spec_from_loader(name, self) if name in MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        # The very same module, so that classes and patches are shared.
        sys.modules[module.__name__] = importlib.import_module(MODULES[module.__name__])

    def get_code(self, name: str) -> CodeType:
        """What `python -m` runs."""
        source = f"import runpy; runpy.run_module({MODULES[name]!r}, run_name='__main__')"
        return compile(source, name, "exec")
