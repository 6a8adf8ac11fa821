"""`--task`: names or shell patterns, separated by commas."""

import fnmatch
import re
from collections.abc import Sequence

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.problem import Example


def patterns(flag: str | None) -> list[str]:
    # No name starts with _, and one has a comma: opp115_user_access,_edit_and_deletion.
    return [each.strip().lower() for each in re.split(",(?!_)", flag or "") if each.strip()]


def selects(flag: str | None, task: str) -> bool:
    return any(fnmatch.fnmatchcase(task.lower(), each) for each in patterns(flag) or ["*"])


def of_tasks(examples: Sequence[Example], flag: str | None) -> list[Example]:
    """The examples of the chosen tasks. Every name must match, so that a typo is noticed."""
    tasks = sorted({example.problem.task for example in examples})
    for pattern in patterns(flag):
        if examples and not any(selects(pattern, task) for task in tasks):
            known = f"choose from {', '.join(tasks)}" if any(tasks) else "this data has no tasks"
            raise GraphMindError(f"--task={pattern} matches nothing: {known}")
    chosen = {task for task in tasks if selects(flag, task)}
    return [example for example in examples if example.problem.task in chosen]
