"""Finds any error in a sweep's cells, before any cell pays for a call or writes a file."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmind_jax import data
from graphmind_jax.commands.evaluate.plan import plan_job
from graphmind_jax.commands.method_flags import asks_llm
from graphmind_jax.commands.prepare import chains
from graphmind_jax.commands.sweep.cells import Cell, Grid, Recipe, SelectorCell
from graphmind_jax.core.errors import FolderTaken, GraphMindError
from graphmind_jax.embedding.encoders import open_encoder
from graphmind_jax.llm.target import resolve
from graphmind_jax.runs.resuming import begun_run, check_resumable
from graphmind_jax.selector import open_selector
from graphmind_jax.system.files import check_folder


def check_evaluations(grid: Grid[Cell]) -> None:
    checked = set()
    for cell in grid.cells:
        kind = (cell.variant, cell.dataset, cell.model)  # Seeds that have not begun are all alike.
        try:
            check_folder(cell.folder)
            if (begun := begun_run(cell.folder)) or kind not in checked:
                _check(cell, begun or {})
        except GraphMindError as error:
            raise GraphMindError(f"{cell}: {error}") from None
        checked.add(kind)


def check_tests(grid: Grid[SelectorCell]) -> None:
    for source in {replace(cell.test.data, seed=0) for cell in grid.cells if cell.test}:
        data.load(source)


def check_recipes(recipes: Iterable[Recipe]) -> None:
    """Their encoders, data and libraries."""
    jobs = {each.prepared: each.preparation for each in recipes if each.preparation}.values()
    for config in dict.fromkeys(job.encoder for job in jobs):
        if config and config.encoder:
            open_encoder(config).encode([""])
    for job in jobs:
        chains.estimate(job)


def _check(cell: Cell, begun: Mapping[str, Any]) -> None:
    evaluation = cell.evaluation
    spec = evaluation.run.spec()
    # A finished run needs no key and no server.
    if not begun and asks_llm(spec, evaluation.method or spec.config()):
        resolve(evaluation.model)
    if cell.recipe and not (begun and cell.recipe.selector.exists()):
        if (
            begun.get("selector")
            and Path(begun["selector"]).parts[-2:] != cell.recipe.selector.parts[-2:]
        ):
            raise FolderTaken(
                f"{cell.folder} holds a run of another selector: choose another --out"
            )
        data.load(evaluation.data)  # The rest cannot be planned until its selector is trained.
        return
    job = plan_job(evaluation)
    check_resumable(cell.folder, job.manifest)
    if job.selector and evaluation.encoder and evaluation.encoder.encoder:
        open_selector(job.selector, open_encoder(job.encoder))
