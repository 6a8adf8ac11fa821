"""`graphmind demo`: the other commands in turn, each shown as a user would type it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from graphmind_jax import data
from graphmind_jax.commands.flags import Flags
from graphmind_jax.commands.main import dispatch
from graphmind_jax.commands.solve import for_few_problems
from graphmind_jax.core.config import Config, option, options_of
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path
from graphmind_jax.data.config import ENCODING_HELP
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.llm.local import server
from graphmind_jax.llm.redaction import public_flags

_BUNDLED = Path(__file__).parents[1] / "assets" / "model_written"
_FAMILY = _BUNDLED.with_name("family.jsonl")
_TRAINING_PROBLEMS = 300
_QUESTION = "A bakery fills 8 boxes with 6 muffins each. It sells 13 muffins. How many are left?"
_PAGE = """Harbor Tools reports these results, in millions.
table: 2023; 2024.
net sales: 2023 is $840; 2024 is $966.
operating income: 2023 is $105; 2024 is $112.
What was the percentage change in net sales from 2023 to 2024?"""
_CASE = (
    "Ines is from Ohio. Tomas is from Utah. Ines sues Tomas for negligence for $82,000. "
    "Is there diversity jurisdiction?"
)


@dataclass(frozen=True)
class DemoConfig(Config):
    """The demo."""

    out: str = option("runs/demo", "The folder to write. The same command resumes it.")
    data: str | None = option(
        None, "A folder with GSM8K's train.jsonl and test.jsonl. Default: download them."
    )
    data_mirror: str | None = option(None, "Download from MIRROR/HOST/PATH instead.")
    encoding: str | None = option(None, ENCODING_HELP)
    limit: int = option(3, "Problems to answer.", minimum=1)


def configs(argv: Sequence[str]) -> Sequence[type[Config]]:
    return [DemoConfig, ModelConfig]


@server.shared()
def main(flags: Flags) -> None:
    config, model = flags.read(DemoConfig), for_few_problems(flags.read(ModelConfig))
    flags.refuse({} if config.data else {"encoding": "without --data"})
    settings = {f.name: getattr(model, f.name) for f in options_of(ModelConfig)}
    settings = {name: v for name, v in settings.items() if v != getattr(ModelConfig(), name)}
    cache = {"cache_dir": model.cache_dir}
    name, folder = _source(config, model.cache_dir)
    out = user_path(config.out) / name
    source = {
        "dataset": "gsm8k",
        "data": folder,
        "data_mirror": config.data_mirror,
        "encoding": config.encoding,
    }

    print("\n1. A proof in many steps: the selector chooses each step, and a function applies it.")
    (family,) = data.load(data.DataConfig(data=str(_FAMILY)))
    story = " ".join([*family.problem.premises, family.problem.question])
    _show("solve", dataset="clutrr", question=story, html=out / "proof.html", **settings)
    _show("eval", data=_FAMILY, selector="shipped:kinship", **settings, out=out / "family")

    print("\n2. Three more domains: a selector names a theorem, and the model applies it.")
    for domain, question in (("gsm8k", _QUESTION), ("finqa", _PAGE), ("legalbench", _CASE)):
        _show("solve", dataset=domain, question=question, html=out / f"{domain}.html", **settings)

    print("\n3. Ours: the model writes whole solutions, and the shipped judge scores them.")
    judged = {"method": "graphmind_judge", "max_samples": 2, "html": out / "judged.html"}
    _show("solve", question=_QUESTION, **judged, **settings)

    print(
        "\n4. Fine-tuning the shipped selector, briefly. If no epoch improves it, it stays as it "
        "was."
    )
    _show("prepare", **source, **cache, limit=_TRAINING_PROBLEMS, out=out / "prepared")
    brief = {"init_from": "shipped", "batch_size": 16, "train_epoch": 3, "learning_rate": 1e-3}
    _show("train", **cache, **brief, prepared=out / "prepared", out=out / "tuned")

    print("\n5. An evaluation of two methods, and a report of them and of the proof.")
    shared = {"limit": config.limit, **source, **settings}
    _show("eval", method="graphmind", **shared, out=out / "graphmind")
    _show("eval", method="cot", **shared, out=out / "cot")
    runs = (str(out / name) for name in ("family", "graphmind", "cot"))
    _show("report", *runs, out=out / "report.html")
    print(
        f"\nOpen {out / 'report.html'}, and the pages beside it, to follow each step. These few "
        "problems show how the parts fit together. They cannot show which method is better."
        '\nNext: graphmind solve --method=graphmind_judge --question="..."'
    )


def _source(config: DemoConfig, cache_dir: str | None) -> tuple[str, str | None]:
    """A name for the problems, and their folder unless they are downloaded."""
    wanted = data.DataConfig(
        data=config.data,
        data_mirror=config.data_mirror,
        cache_dir=cache_dir,
        encoding=config.encoding,
    )
    try:
        for split in ("train", "test"):
            data.load(wanted, split)
    except GraphMindError as error:
        if config.data:
            raise
        print(f"GSM8K is not available: {error}")
        print("The demo uses its own small set of model-written problems instead.")
        return "bundled", str(_BUNDLED)
    return "gsm8k", config.data


def _show(command: str, *arguments: str, **options: object) -> None:
    def argv(flags: dict[str, object]) -> list[str]:
        given = [f"--{name}={value}" for name, value in flags.items() if value is not None]
        return [command, *arguments, *given]

    print(f"\n$ graphmind {shlex.join(argv(public_flags(options)))}", flush=True)
    dispatch(argv(options))
