"""`graphmind train`, and `gm.head`, which gives the functions that it is made of."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from graphmind_jax import judge
from graphmind_jax.commands import published
from graphmind_jax.commands.flags import Flags, held_by, names, peek
from graphmind_jax.commands.published import PublishedConfig
from graphmind_jax.core.config import Config, option
from graphmind_jax.core.domain import Domain
from graphmind_jax.core.encoder import Encoder
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import is_address
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.gnn import parts
from graphmind_jax.gnn.config import CodeConfig, DeviceConfig, GnnConfig
from graphmind_jax.gnn.storage import CHECKPOINTS
from graphmind_jax.judge import JudgeConfig, is_corpus
from graphmind_jax.selector import shipped
from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.kinds import OF_TUNING, NetworkConfig
from graphmind_jax.selector.manifest import MANIFEST, read_manifest
from graphmind_jax.system.buckets import Mirror, local_copy
from graphmind_jax.system.files import cache_root
from graphmind_jax.theorems import domain_names
from graphmind_jax.theorems.prepared import Prepared, domain_of, load_prepared

if TYPE_CHECKING:
    from graphmind_jax.gnn.training.head import Head

_OF_THE_LOOP = (
    "out",
    "seeds",
    "train_epoch",
    "patience",
    "averaging",
    "optimizer",
    "learning_rate",
    "weight_decay",
    "encoder_learning_rate",
)
_LINES = {
    "val_majority_accuracy": "Best epoch {epoch}: choosing among four replies to each validation "
    "problem, the judge is right in {val_accuracy:.1%} and the vote in "
    "{val_majority_accuracy:.1%}.",
    "val_chance": "Best epoch {epoch}: the selector's first choice is right at {val_top1:.1%} of "
    "the validation steps.",
    "val_next_op_accuracy": "Best epoch {epoch}: the top theorem is right at {val_top1:.1%} of the "
    "validation steps, and has the right operation, formula or verdict at "
    "{val_next_op_accuracy:.1%}.",
    "val_answer_accuracy": "With no LLM, it gets {val_answer_accuracy:.1%} of the answers right.",
    "start_val_accuracy": "Before training, the judge was right in {start_val_accuracy:.1%}.",
    "start_val_chance": "Before training, that was {start_val_top1:.1%}.",
    "start_val_next_op_accuracy": "Before training, the top theorem's two figures were "
    "{start_val_top1:.1%} and {start_val_next_op_accuracy:.1%}.",
}


@dataclass(frozen=True)
class TrainConfig(PublishedConfig):
    """Input and output."""

    prepared: str | None = option(
        None, "The folder that graphmind prepare wrote, for a selector or a judge."
    )
    out: str | None = option(None, "The model's folder to write, or to resume.", writes=(".",))
    preset: str | None = option(
        None,
        "A named network, which also sets the other flags' defaults. paper is the paper's "
        "network, without our additions. Default: the domain's own.",
    )
    init_from: str | None = option(
        None, "Start from these weights and their settings: `shipped`, or a trained folder."
    )
    seeds: tuple[str, ...] = option(
        (), "Seeds, with commas. A network is trained for each, in OUT/seed=N."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        numbers = {int(each) for each in self.seeds if each.isdecimal() and int(each) < 2**31}
        if len(numbers) < len(self.seeds):
            raise GraphMindError("--seeds must list distinct whole numbers, as in 0,1,2")

    def idle(self) -> dict[str, str]:
        idle = {"seed": "with --seeds"} if self.seeds else {}
        if is_corpus(self.prepared):
            idle["as_published"] = "on a judge, which is ours and in neither paper"
        elif self.init_from:
            idle["as_published"] = "with --init_from, whose network keeps its own settings"
        return idle

    def start(self) -> Path | None:
        """The folder that `--init_from` names. `shipped` is the one of the same domain."""
        if not self.init_from:
            return None
        if is_corpus(self.prepared):
            return judge.locate(self.init_from)
        domain = _domain(self.prepared) if self.init_from == "shipped" else None
        if domain and not domain.selector:
            raise GraphMindError(
                f"no selector is shipped for the domain of {self.prepared}: give --init_from a "
                "folder, or leave it out"
            )
        return (domain and domain.selector) or shipped.choose(self.init_from, "")


@dataclass(frozen=True)
class Training:
    """All the settings of one `train`. `model` has already taken its defaults from the preset."""

    run: TrainConfig
    model: NetworkConfig | JudgeConfig = field(default_factory=SelectorConfig)
    hardware: DeviceConfig = field(default_factory=DeviceConfig)
    encoder: EncoderConfig = field(default_factory=EncoderConfig)
    left_open: frozenset[str] = frozenset()  # Of the model's flags. The data's size may set them.

    def model_for(self, prepared: Prepared) -> NetworkConfig:
        model = cast(NetworkConfig, self.model)
        sized = model.settled(prepared).for_size(prepared) if "batch_size" in self.left_open else {}
        return replace(model, **{name: sized[name] for name in self.left_open & sized.keys()})

    def program(self) -> tuple[Any, ...]:
        """Equal for jobs that can train together."""
        return replace(self.run, out=None), self.model.program(), self.hardware, self.encoder


def train(**keywords: Any) -> dict[str, Any]:
    """Trains or resumes, and returns the best epoch's figures.

    `layer`, `readout`, `objective` and `optimizer` take a name or the object itself.
    """
    return execute(read(Flags.of(keywords, configs)))


def head(prepared: str | Path, init_from: Any = None, **keywords: Any) -> "Head":
    """A selector or a judge as pure functions: `init`, `apply`, `loss`, `batches` and `save`.

    It takes those flags of `train` that shape the network, its loss and its batches.
    """
    flags = Flags.of({"prepared": prepared, "init_from": init_from, **keywords}, configs)
    flags.refuse(
        dict.fromkeys(
            [*names(DeviceConfig), *_OF_THE_LOOP], "on gm.head, where you write the training loop"
        )
    )
    job = read(flags)
    if isinstance(job.model, JudgeConfig):
        return judge.head(_pools(job), job.model, job.run.start())
    chains, encoder = _chains(job)
    from graphmind_jax.selector import training as selector

    return selector.head(chains, encoder, job.model_for(chains), _cache(job), job.run.start())


def main(flags: Flags) -> None:
    job = read(flags)
    figures = execute(job)

    from graphmind_jax.gnn.devices import leads

    for each in figures.get("seeds", {0: figures}).values() if leads() else ():
        ending = "stopped early" if each["stopped_early"] else "finished"
        kind = "judge" if isinstance(job.model, JudgeConfig) else "selector"
        print(f"Training {ending} after {each['steps']} steps. The {kind} is in {each['out']}.")
        print(*(line.format(**each) for key, line in _LINES.items() if key in each), sep="\n")
        if not each.get("epoch", 1):
            print("No epoch did as well as the initial weights, so those were saved.")


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    if is_corpus(peek(argv, "prepared")):
        return (TrainConfig, JudgeConfig, DeviceConfig, EncoderConfig)
    parts.allow(*filter(None, (peek(argv, "allow_code") or "").split(",")))
    domain = _domain(peek(argv, "prepared"), peek(argv, "domain"))
    others = (preset for each in _possible(domain) for preset in each.presets.values())
    chosen = _preset(peek(argv, "preset"), domain)
    return (TrainConfig, chosen, *others, DeviceConfig, EncoderConfig, CodeConfig)


def _domain(prepared: str | None, coming: str | None = None) -> Domain | None:
    """That of the prepared folder; or the `coming` one, where a sweep has yet to prepare it."""
    if name := prepared and domain_of(local_copy(prepared)):
        return domain_names.admit(name, prepared)
    return domain_names.find(domain_names.name_of(coming)) if coming else None


def _possible(domain: Domain | None) -> list[Domain]:
    return [domain] if domain else [*map(domain_names.find, domain_names.BUILT_IN)]


def _preset(name: str | None, domain: Domain | None, source: GnnConfig | None = None) -> Any:
    """Unless it is named, the domain's first, or its first that can take the `source` weights."""
    presets = ChainMap(*(dict(each.presets) for each in _possible(domain)))
    if name and name not in presets:
        raise GraphMindError(f"--preset must be one of {', '.join(sorted(presets))}, not {name!r}")
    usual = _possible(domain)[0].presets.values()
    fitting = [each for each in usual if source and each.STRUCTURE == source.STRUCTURE]
    return presets[name] if name else next(iter(fitting or usual))


def read(flags: Flags) -> Training:
    job = settings(flags)
    others = flags.given.keys() - held_by(job) - names(CodeConfig)
    flags.refuse(dict.fromkeys(others, "on this --preset") | job.run.idle() | job.model.idle())
    if isinstance(job.model, NetworkConfig) and not job.model.train_encoder:
        flags.refuse(dict.fromkeys(OF_TUNING, "without --train_encoder"))
    return job


def settings(flags: Flags) -> Training:
    paths = flags.read(TrainConfig)
    if "as_published" not in paths.idle():
        flags, _ = published.apply(flags, published.FOR_TRAINING, TrainConfig, SelectorConfig)
        paths = flags.read(TrainConfig)
    is_judge, stored = is_corpus(paths.prepared), None
    if source := paths.start():
        stored = (judge.read_manifest if is_judge else read_manifest)(source).config
        for part in {"layer", "readout"} - flags.given.keys():
            parts.admit(part, getattr(stored, part), source)
        flags = flags.or_else(**stored.structure())
        if isinstance(stored, NetworkConfig) and stored.train_encoder:
            flags = flags.or_else(train_encoder=True)
    domain = None if is_judge else _domain(paths.prepared, flags.given.get("domain"))
    kind = JudgeConfig if is_judge else _preset(paths.preset, domain, stored)
    left_open = frozenset(names(kind) - flags.given.keys())
    return Training(
        paths, flags.read(kind), flags.read(DeviceConfig), flags.read(EncoderConfig), left_open
    )


def execute(job: Training) -> dict[str, Any]:
    """Trains or resumes. Returns `out`, `steps`, `stopped_early` and the best epoch's metrics.

    With `--seeds`, it returns `out`, and those figures for each seed under `seeds`.
    """
    if not job.run.prepared or not job.run.out:
        raise GraphMindError("train needs --prepared and --out")
    if not job.run.seeds:
        return execute_together([job])[0]
    out = job.run.out.rstrip("/")
    if others := [path for path in Path(out).glob("[!.]*") if path.is_file()]:
        raise GraphMindError(f"--out={out} holds {others[0].name}: choose a new folder")
    jobs = {
        seed: replace(
            job, run=replace(job.run, out=f"{out}/seed={seed}"), model=replace(job.model, seed=seed)
        )
        for seed in map(int, job.run.seeds)
    }
    return {"out": out, "seeds": dict(zip(jobs, execute_together([*jobs.values()]), strict=True))}


def execute_together(jobs: Sequence[Training]) -> list[dict[str, Any]]:
    """Each job's figures. The jobs must have one `program`."""
    job, places = jobs[0], [str(each.run.out) for each in jobs]
    is_judge = isinstance(job.model, JudgeConfig)
    # First, so that a slip in --prepared does not wait for a bucket.
    data: Any = _pools(job) if is_judge else _chains(job)
    mirrors = {place: _mirror(place) for place in places if is_address(place)}
    folders = [mirrors[place].folder if place in mirrors else Path(place) for place in places]
    outs: Any = {folder: each.model for folder, each in zip(folders, jobs, strict=True)}

    def push(folder: Path) -> None:
        from graphmind_jax.gnn import devices

        if (place := places[folders.index(folder)]) in mirrors and devices.leads():
            (folder / CHECKPOINTS / "begun").touch()  # A bucket keeps no empty folder.
            mirrors[place].push(first=(MANIFEST, judge.MANIFEST))

    if is_judge:
        ended = judge.train(data, outs, job.hardware, job.run.start(), push)
    else:
        prepared, encoder = data
        outs = {out: each.model_for(prepared) for out, each in zip(folders, jobs, strict=True)}
        from graphmind_jax.selector.training import train_together

        settings = job.hardware, _cache(job), job.run.start(), push
        ended = train_together(prepared, outs, encoder, *settings)
    return [
        {"out": place, "steps": each.steps, "stopped_early": each.stopped_early}
        | {f"start_{name}": value for name, value in each.start.items()}
        | each.best
        for place, each in zip(places, ended, strict=True)
    ]


def _mirror(address: str) -> Mirror:
    mirror = Mirror(address)
    if (found := mirror.names()) and not {MANIFEST, judge.MANIFEST} & set(found):
        raise GraphMindError(f"--out={address} holds other files: choose a new folder")
    mirror.pull()
    return mirror


def _chains(job: Training) -> tuple[Prepared, Encoder]:
    prepared = load_prepared(local_copy(job.run.prepared or ""))
    name = job.encoder.encoder or prepared.encoder
    return prepared, open_encoder(replace(job.encoder, encoder=name))


def _pools(job: Training) -> Path:
    source, encoder = local_copy(job.run.prepared or ""), job.encoder
    if job.run.preset not in (None, "default") or encoder.encoder or encoder.embedding_base_url:
        raise GraphMindError(f"{source} is for a judge, which has no --preset and no --encoder")
    _cache(job)
    return source


def _cache(job: Training) -> Path:
    from graphmind_jax.gnn.devices import keep_compilations

    keep_compilations(cache := cache_root(job.encoder.cache_dir))
    return cache
