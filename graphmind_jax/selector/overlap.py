"""Which problems a selector was trained on. Its folder keeps a hash of each sentence, no text."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from graphmind_jax.core import files
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.graph import Chain, split_sentences
from graphmind_jax.core.problem import Problem

VERSION = 1
PROBLEMS = "problems.json"
HOW_TO_SPLIT = "give prepare and this command separate files, or give both --resplit"

_SPACING = re.compile(r"[\s.,]+")


def write_problems(folder: Path, chains: Iterable[Chain]) -> None:
    rows = {" ".join(_hashes(chain.graph.conditions)) for chain in chains}
    files.write_json(folder / PROBLEMS, {"problems": sorted(rows - {""})}, VERSION)


def trained_on(folder: str | Path, problems: Iterable[Problem]) -> int | None:
    """How many of `problems` the selector was trained on; None if its folder does not say.

    A problem counts if training saw its question with its premises, or with those that fitted.
    """
    path = Path(folder) / PROBLEMS
    if not path.exists():
        return None
    known = defaultdict(list)
    try:
        for row in map(str.split, files.read_json(path, VERSION)["problems"]):
            known[row[0], row[-1]].append(row)
    except (IndexError, KeyError, TypeError):
        raise GraphMindError(f"{path} is damaged: the same graphmind train rewrites it") from None

    def seen(problem: Problem) -> bool:
        question, premises = _hashes([problem.question]), set(_hashes(problem.premises))
        return any(
            row[-len(question) :] == question and premises.issuperset(row[: -len(question)])
            for first in (premises or question[:1] if question else ())
            for row in known.get((first, question[-1]), ())
        )

    return sum(map(seen, problems))


def _hashes(texts: Iterable[str]) -> list[str]:
    sentences = (sentence for text in texts for sentence in split_sentences(text))
    plain = (_SPACING.sub(" ", sentence).strip().casefold() for sentence in sentences)
    return [f"{zlib.crc32(each.encode(errors='replace')):08x}" for each in plain]
