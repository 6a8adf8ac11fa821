"""`graphmind train`."""

from collections.abc import Sequence
from typing import Any

from graphmind_jax.cli.flags import Flags, peek
from graphmind_jax.core.config import Config
from graphmind_jax.core.files import read_json, user_path
from graphmind_jax.embedding.encoders import EncoderConfig
from graphmind_jax.gnn import parts
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.judge.config import JudgeConfig
from graphmind_jax.judge.folder import is_corpus
from graphmind_jax.judge.folder import read_manifest as judge_manifest
from graphmind_jax.selector.config import preset, preset_for
from graphmind_jax.selector.folder import MANIFEST, VERSION, read_manifest
from graphmind_jax.theorems import read_library
from graphmind_jax.workflows.training import TrainConfig, Training, train

_LINES = {
    "val_majority_accuracy": "Best epoch {epoch}: on validation pools of four, the judge is right "
    "in {val_accuracy:.1%} and the vote in {val_majority_accuracy:.1%}.",
    "val_top1": "Best epoch {epoch}: validation top-1 {val_top1:.3f}, next-operation accuracy "
    "{val_next_op_accuracy:.3f}.",
    "val_answer_accuracy": "By itself it answers {val_answer_accuracy:.1%} of them.",
    "start_val_accuracy": "Before training, the judge was right in {start_val_accuracy:.1%}.",
    "start_val_top1": "Before training: top-1 {start_val_top1:.3f}, next-operation accuracy "
    "{start_val_next_op_accuracy:.3f}.",
}


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    if is_corpus(peek(argv, "prepared")):
        return (TrainConfig, JudgeConfig, DeviceConfig, EncoderConfig)
    chosen = _preset(*(peek(argv, name) for name in ("preset", "prepared", "out")))
    return (TrainConfig, chosen, DeviceConfig, EncoderConfig)


def _preset(name: str | None, prepared: str | None, out: str | None) -> Any:
    """Unless named, the one for the prepared library. A run from before those existed goes on."""
    library = user_path(prepared or "") / "library.json"
    manifest = user_path(out or "") / MANIFEST
    is_older = manifest.is_file() and read_json(manifest, VERSION)["version"] < 3
    suits = read_library(library) if prepared and library.is_file() and not is_older else None
    return preset(name or preset_for(suits))


def read(flags: Flags) -> Training:
    job = settings(flags)
    flags.refuse(job.run.idle() | job.model.idle())
    return job


def settings(flags: Flags) -> Training:
    paths = flags.read(TrainConfig)
    is_judge = is_corpus(paths.prepared)
    if source := paths.start():
        inherited = (judge_manifest if is_judge else read_manifest)(source).config.structure()
        for part in {"layer", "readout"} - flags.given.keys():
            parts.admit(part, inherited[part], source)
        flags = flags.or_else(**inherited)
    kind = JudgeConfig if is_judge else _preset(paths.preset, paths.prepared, paths.out)
    return Training(paths, flags.read(kind), flags.read(DeviceConfig), flags.read(EncoderConfig))


def run(flags: Flags) -> None:
    job = read(flags)
    figures = train(job)

    from graphmind_jax.gnn.devices import leads

    for each in figures.get("seeds", {0: figures}).values() if leads() else ():
        ending = "stopped early" if each["stopped_early"] else "finished"
        head = "judge" if isinstance(job.model, JudgeConfig) else "selector"
        print(f"Training {ending} after {each['steps']} steps. The {head} is in {each['out']}.")
        print(*(line.format(**each) for key, line in _LINES.items() if key in each), sep="\n")
        if not each.get("epoch", 1):
            print(f"No epoch did as well as that start, so the {head} keeps it.")
