"""Shares of steps, with intervals that allow for the steps of one problem going together."""

from typing import Any

import numpy as np

from graphmind_jax.core.intervals import wilson

Figures = dict[str, Any]


def share(name: str, bounds_name: str, values: np.ndarray, problems: np.ndarray) -> Figures:
    """The mean of values from 0 to 1, and its interval."""
    return {name: mean_of(values), bounds_name: interval(values, problems)}


def interval(values: np.ndarray, problems: np.ndarray) -> list[float] | None:
    """Wilson's 95% interval for the mean of values from 0 to 1.

    A problem's steps are not independent, so n is the number of independent draws that would vary
    as much: at least the problems, and at most the steps (after Korn and Graubard, 1998).
    """
    if not len(values):
        return None
    mean, least = values.mean(), len(set(problems))
    variance = np.sum(np.bincount(problems, values - mean) ** 2) / len(values) ** 2
    n = np.clip(mean * (1 - mean) / variance if variance > 1e-12 else 0, least, len(values))
    return [round(end, 4) for end in wilson(mean * n, n)]


def difference_interval(gain: np.ndarray, problems: np.ndarray) -> list[float]:
    """Normal, over problems. One added win and loss keep the width above zero if runs agree."""
    spread = np.sum(np.bincount(problems, gain - gain.mean()) ** 2) + 2
    margin = 1.96 * np.sqrt(spread) / len(gain)
    return np.clip(gain.mean() + np.array([-margin, margin]), -1, 1).round(4).tolist()


def mean_of(values: np.ndarray) -> float | None:
    return round(float(values.mean()), 4) if len(values) else None
