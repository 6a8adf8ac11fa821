"""The built-in optimizers. Like optax's, each takes a learning rate, here a schedule."""

import inspect
from typing import Any

import jax
import optax

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn import parts
from graphmind_jax.gnn.config import ENCODER, GnnConfig


def adamw(learning_rate: optax.Schedule, weight_decay: float) -> optax.GradientTransformation:
    """With clipping, and no decay of biases and norms."""
    return optax.chain(
        optax.stateless(_clip),
        optax.adamw(
            learning_rate,
            b2=0.99,
            weight_decay=weight_decay,
            mask=lambda params: jax.tree.map(lambda leaf: leaf.ndim > 1, params),
        ),
    )


def sgd(learning_rate: optax.Schedule) -> optax.GradientTransformation:
    """With clipping and Nesterov's momentum."""
    return optax.chain(optax.stateless(_clip), optax.sgd(learning_rate, 0.9, nesterov=True))


def learning_rates(peak: Any, steps: int) -> optax.Schedule:
    if isinstance(peak, jax.Array):  # optax's schedule would read its value.
        return lambda step: peak * learning_rates(1.0, steps)(step)
    warmup = steps // 20
    return optax.warmup_cosine_decay_schedule(peak / 20, peak, warmup, steps, peak / 20)


def build(config: GnnConfig, steps: int, **traced: Any) -> optax.GradientTransformation:
    """The configured optimizer for a run of `steps`. A finished transformation is used as it is.

    `traced` replaces the config's learning rates or `weight_decay`. A text encoder that is trained
    too always takes AdamW, at its own rate: a rate that suits a fresh network would ruin it.
    """
    settings = vars(config) | traced
    network = _configured(config, steps, settings)
    if not settings.get("train_encoder"):
        return network
    rates = learning_rates(settings["encoder_learning_rate"], steps)
    return optax.partition(
        {"network": network, ENCODER: adamw(rates, settings["weight_decay"])},
        lambda params: {name: ENCODER if name == ENCODER else "network" for name in params},
    )


def _configured(
    config: GnnConfig, steps: int, settings: dict[str, Any]
) -> optax.GradientTransformation:
    part = parts.find("optimizer", config.optimizer)
    if callable(part):
        decay = inspect.signature(part).parameters.get("weight_decay")
        takes_decay = decay and "weight_decay" not in getattr(part, "keywords", ())
        keywords = {"weight_decay": settings["weight_decay"]} if takes_decay else {}
        part = part(learning_rates(settings["learning_rate"], steps), **keywords)
    if not isinstance(part, optax.GradientTransformation):
        raise GraphMindError(
            f"the optimizer {config.optimizer} must be an optax transformation, "
            "or a function from a learning rate to one"
        )
    return part


def _clip(grads: optax.Updates, _: optax.Params | None) -> optax.Updates:
    """To a global norm of 1. optax's own divides each gradient, in a pass that XLA cannot fuse."""
    scale = 1 / jax.numpy.maximum(optax.tree.norm(grads), 1)
    return jax.tree.map(lambda leaf: leaf * scale, grads)
