"""The selectors that come with the package, and which problems each is the default for."""

from collections.abc import Sequence
from pathlib import Path

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path
from graphmind_jax.core.problem import Problem
from graphmind_jax.data import DataConfig, traits
from graphmind_jax.data.tasks import patterns, selects
from graphmind_jax.selector.overlap import trained_on
from graphmind_jax.system.buckets import local_copy
from graphmind_jax.theorems import domain_names

FOLDER = Path(__file__).resolve().parents[1] / "domains"
SHIPPED = FOLDER / "arithmetic" / "selector"

_MAKE_ONE = """Make one:
  graphmind prepare --dataset={dataset} --data=TRAIN_FILE --library=RULES.json --out=prepared/mine
  graphmind train --prepared=prepared/mine --out=selectors/mine
and give --selector=selectors/mine. Without rules of your own, prepare takes --annotator=llm.
For arithmetic word problems, --selector=shipped will do"""


def folders(as_published: bool = False) -> dict[str, Path]:
    """Each shipped selector, under the names of its benchmarks and of its domain."""
    names = domain_names.benchmarks() | {name: name for name in domain_names.BUILT_IN}
    domains = {name: domain_names.find(domain) for name, domain in names.items()}
    found = {name: d.paper_selector if as_published else d.selector for name, d in domains.items()}
    return {name: folder for name, folder in found.items() if folder}


def choose(
    flag: str | None, dataset: str, problems: Sequence[Problem] = (), as_published: bool = False
) -> Path:
    """The folder that `--selector` means. Without the flag, a shipped one that suits `problems`."""
    word, _, named = (flag or "shipped").partition(":")
    if flag and word != "shipped":
        return local_copy(flag)
    if not flag and (strange := _unknown(dataset, {each.task for each in problems if each.task})):
        what = "your own problems" if strange == ["custom"] else ", ".join(strange)
        raise GraphMindError(
            f"no shipped selector knows {what}. {_MAKE_ONE.format(dataset=dataset)}"
        )
    name, known = (
        named or (dataset if dataset in folders() else "arithmetic"),
        folders(as_published),
    )
    if name not in known:
        raise GraphMindError(
            f"no selector {'with the network of the paper ' * as_published}is shipped for {name}: "
            f"give --selector a folder that you trained, or shipped: and one of {', '.join(known)}"
        )
    return known[name]


def serves(data: DataConfig, as_published: bool = False) -> bool:
    """Whether a shipped selector knows this data, as far as its names tell."""
    found = user_path(data.data).rglob("test.tsv") if data.data else ()
    names = [path.parent.name for path in found] or patterns(data.task)
    tasks = {task for task in names if selects(data.task, task) and "*" not in task}
    return data.dataset in folders(as_published) and not _unknown(data.dataset, tasks)


def check_unseen(folder: Path, dataset: str, problems: Sequence[Problem]) -> None:
    """Refuses to score a default selector on what it was trained on."""
    if seen := trained_on(folder, problems):
        is_resplit = dataset in traits.NEED_RESPLIT
        held_out = "--resplit, with the default --split_seed" if is_resplit else "--split=test"
        raise GraphMindError(
            f"the shipped selector was trained on {seen:,} of these {len(problems):,} problems: "
            f"give {held_out}, or give --selector=shipped to score it anyway"
        )


def _unknown(dataset: str, tasks: set[str]) -> list[str]:
    """The dataset, or those of its tasks, that no shipped selector was trained for."""
    if not (name := domain_names.benchmarks().get(dataset)):
        return [dataset]
    return sorted(task for task in tasks if not domain_names.find(name).knows_task(task))
