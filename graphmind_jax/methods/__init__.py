"""Reasoning methods: pure plans with their prompts. These names are enough to write another."""

from graphmind_jax.core.config import Config, option
from graphmind_jax.core.machine import Plan, ask, together
from graphmind_jax.core.problem import AnswerKind, Outcome, Problem, Result
from graphmind_jax.core.requests import Chat, Completion, Embed, Message, Select
from graphmind_jax.methods.assessing import JudgedConfig, assess
from graphmind_jax.methods.calls import Attempt, attempt, conclude
from graphmind_jax.methods.prompting import PromptConfig, solution_prompt
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import fallback

__all__ = [
    "AnswerKind",
    "Attempt",
    "Chat",
    "Completion",
    "Config",
    "Embed",
    "JudgedConfig",
    "Message",
    "MethodSpec",
    "Outcome",
    "Plan",
    "Problem",
    "PromptConfig",
    "Result",
    "Select",
    "ask",
    "assess",
    "attempt",
    "conclude",
    "fallback",
    "option",
    "solution_prompt",
    "together",
]
