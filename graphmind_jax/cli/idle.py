"""The flags that would change no result, each with the reason. A command refuses them by name.

Flags that say only where or how fast work is done, such as --cache_dir, are always accepted.
"""

from collections.abc import Iterable

from graphmind_jax.core.config import Config, options_of
from graphmind_jax.embedding.encoders import EncoderConfig
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.llm.config import ModelConfig
from graphmind_jax.methods import registry
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.runs.code import method_name
from graphmind_jax.theorems.annotator import AnnotatorConfig
from graphmind_jax.theorems.balance import BalanceConfig
from graphmind_jax.workflows.job import Evaluation, uses_selector
from graphmind_jax.workflows.preparation import Preparation

_SHARED = {"seed", "cache_dir", "premise_tokens"}
_SHAPE_REPLIES = ("llm_temperature", "max_tokens", "extra_body", "prefill", "thinking")
_RETRYING = ("sot", "graphmind_sot", "tot", "got", "aot")


def names(*configs: type[Config]) -> set[str]:
    return {field.name for config in configs for field in options_of(config)}


OF_A_HEAD = dict.fromkeys(
    [
        *names(DeviceConfig),
        *("out", "seeds", "train_epoch", "patience", "averaging"),
        *("optimizer", "learning_rate", "weight_decay"),
    ],
    "on a head, whose loop is yours",
)


def of_method(method: str | MethodSpec, config: Config) -> dict[str, str]:
    name, spec = method_name(method), registry.find(method)
    takers = {other: names(registry.find(other).config) for other in registry.NAMES}
    idle = {
        flag: f"on {name}, only on {', '.join(k for k, own in takers.items() if flag in own)}"
        for flag in set().union(*takers.values()) - names(spec.config) - _SHARED
    }
    if name in registry.NAMES and name not in _RETRYING:
        idle["reply_retries"] = f"on {name}, only on {', '.join(_RETRYING)}"
    if name == "selector_only":
        idle |= dict.fromkeys(_SHAPE_REPLIES, f"on {name}, which asks no LLM")
    if not uses_selector(spec, config):
        idle["selector"] = f"here, as {name} asks no selector"
    if not spec.setup:
        idle["train_data"] = f"on {name}, which learns from no problems"
    return idle | config.idle()


def of_evaluation(job: Evaluation) -> dict[str, str]:
    idle = of_method(job.run.method, job.method or job.run.spec().config()) | job.data.idle()
    return idle | job.model.idle()


def of_preparation(job: Preparation) -> dict[str, str]:
    idle = job.data.idle() | (job.model.idle() if job.model else {})
    if job.run.annotator != "llm":
        idle |= _all_of([AnnotatorConfig, ModelConfig], "without --annotator=llm")
    if job.run.library:
        idle["library_size"] = "with --library"
    if job.run.replies is not None:
        idle |= _all_of([BalanceConfig, EncoderConfig], "with --replies")
        idle |= dict.fromkeys([*names(RetrievalConfig), "library_size"], "with --replies")
    return idle


def _all_of(configs: Iterable[type[Config]], reason: str) -> dict[str, str]:
    return dict.fromkeys(names(*configs) - _SHARED, reason)
