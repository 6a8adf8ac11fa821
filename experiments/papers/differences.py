"""What still separates a sweep's runs from the paper's, as a note for its table."""

from collections.abc import Iterator, Sequence

from graphmind_jax.commands.published import FOR_SOLVING, is_papers_network
from graphmind_jax.commands.sweep.cells import Cell
from graphmind_jax.commands.sweep.tables import Results
from graphmind_jax.methods import registry
from graphmind_jax.methods.sot import BETTI, MAPPINGS
from graphmind_jax.report.merging import Merged

_SOT_MODELS = ("GPT-4o-mini",)  # The model behind that paper's figures.
_ENCODER = "text-embedding-ada-002"
_STATED: dict[str, object] = {
    **FOR_SOLVING,
    "selection": "gnn",
    "exactness": "llm",
    "judge": None,
    "skip_stages": [],
}
_STATED |= {"betti": str(BETTI), "mappings": str(MAPPINGS)}


def differences(results: Results, models: Sequence[str]) -> str:
    """`models` are those that the paper's own figures come from."""
    found = (each for pair in results.runs.items() for each in _of_run(*pair, models))
    always = "the prompts and worked examples are ours, since the paper publishes none"
    return f"What differs from the paper: {'; '.join([*dict.fromkeys(found), always])}."


def figure_notes(results: Results, note: str) -> tuple[str, ...]:
    """For the table behind one of SoT's figures."""
    return (*results.notes(), note, differences(results, _SOT_MODELS))


def _of_run(cell: Cell, run: Merged, models: Sequence[str]) -> Iterator[str]:
    job, model = cell.evaluation, (run.model or "").rpartition("/")[2]
    if model and not model.casefold().startswith(tuple(map(str.casefold, models))):
        yield f"the model is {model}, not {' or '.join(models)}"
    if job.data.limit or job.data.task:
        yield f"{cell.dataset} has only {len(run.verdicts):,} of its problems"
    if cell.method not in registry.NAMES or cell.method in registry.OURS:
        yield f"{cell.method} is not in the paper"
        return
    settled = job.idle().keys() | dict(cell.varied).keys()  # A varied flag names its own row.
    for name, value in _STATED.items():
        if name not in settled and (used := run.flags.get(name)) not in (None, value):
            yield f"{cell.method} has --{name}={used}"
    if settings := run.manifest.get("selector_settings"):
        if run.flags["encoder"] != _ENCODER:
            yield f"the encoder is {run.flags['encoder']}, not {_ENCODER}"
        is_used = run.flags.get("selection") == "gnn"
        if is_used and not (is_papers_network(settings) and settings["balance_labels"]):
            yield f"the selector for {cell.dataset} is not the paper's network, trained its way"
        yield from _annotator(cell)


def _annotator(cell: Cell) -> Iterator[str]:
    made = cell.recipe and cell.recipe.preparation
    if made and made.data.limit:
        yield f"the selector for {cell.dataset} trained on at most {made.data.limit:,} problems"
    if not made and (cell.recipe or cell.evaluation.run.selector):
        yield "the theorems and training chains are those that you gave"
    elif not made or made.run.annotator == "gold":
        yield f"{cell.dataset}'s training chains come from its gold solutions, not from an LLM"
