"""Everything that one report compares, read from the folders once."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.judge import MANIFEST as JUDGE
from graphmind_jax.report import figures, groups
from graphmind_jax.report.comparison import Benchmark, compare
from graphmind_jax.report.finding import Folders, find
from graphmind_jax.report.judges import judge_table, load_judges
from graphmind_jax.report.merging import merge
from graphmind_jax.report.seeds import seeds_tables
from graphmind_jax.report.selectors import Trained, load_selectors, selector_table
from graphmind_jax.report.tables import Table
from graphmind_jax.runs.folder import RUN
from graphmind_jax.selector.manifest import MANIFEST


@dataclass(frozen=True)
class Contents:
    benchmarks: Sequence[Benchmark]
    selectors: Sequence[Trained]
    judges: Sequence[Trained]
    group_by: str | None

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(warning for each in self.benchmarks for warning in each.warnings())

    @property
    def tables(self) -> list[Table]:
        made = [t for each in self.benchmarks for t in figures.tables(each, self.group_by).values()]
        heads = ((selector_table, self.selectors), (judge_table, self.judges))
        made += [table(each) for table, each in heads if each]
        return made + seeds_tables([*self.selectors, *self.judges])


def read_contents(folders: Folders, group_by: str | None = None) -> Contents:
    """The runs, selectors and judges in these folders or anywhere below them."""
    found = [folder for _, folder in find(folders, RUN, MANIFEST, JUDGE)]
    benchmarks = compare(merge([folder for folder in found if (folder / RUN).exists()]))
    selectors = load_selectors([folder for folder in found if (folder / MANIFEST).exists()])
    judges = load_judges([folder for folder in found if (folder / JUDGE).exists()])
    if group_by:
        if not benchmarks:
            raise GraphMindError("--group_by applies to runs, and these folders hold none")
        group_by = groups.find_column(groups.rows_of(*benchmarks), group_by)
    return Contents(benchmarks, selectors, judges, group_by or groups.default_column(benchmarks))
