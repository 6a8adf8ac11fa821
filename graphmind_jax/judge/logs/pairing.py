"""Replies that were made elsewhere: one for each problem, or a pool of several."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.paths import user_path
from graphmind_jax.core.problem import Example
from graphmind_jax.data.config import DataConfig
from graphmind_jax.data.formats import limited
from graphmind_jax.data.loading import load
from graphmind_jax.data.memory import InMemory
from graphmind_jax.data.record import Record, keyed
from graphmind_jax.judge.logs import rows as logs
from graphmind_jax.judge.logs.files import file_records
from graphmind_jax.judge.logs.pools import Pool, joined
from graphmind_jax.judge.logs.questions import asked, askers_of, finder, plain

# A file; or in memory, rows like a file's, texts, lists of texts, or a mapping from id to those.
Replies = str | os.PathLike[str] | Iterable[Any]


def load_pools(
    replies: Replies, config: DataConfig, default_split: str = "test", requests: str | None = None
) -> tuple[tuple[Example, Pool], ...]:
    """Each problem that `config` selects, with its replies: by id, by question, or else in order.

    The replies may cover the whole file that `--limit`, `--split` or `--task` selects from.
    """
    examples = load(config, default_split)
    source = str(replies) if isinstance(replies, str | os.PathLike) else "--replies"
    whole = examples if _unselected(config) == config else load(_unselected(config), default_split)
    wanted, known = ([each.problem.id for each in part] for part in (examples, whole))
    rows = read_rows(replies, config, requests)
    if _is_the_data(replies, config):
        return _own(rows, examples, whole)
    pools = _joined(rows, askers_of(whole))
    by_id = _by_id(pools, source)
    if by_id.keys().isdisjoint(known):
        # GSM8K's reader names problems by position, but replies may use the file's id column.
        names = {each.columns.get("id"): each.problem.id for each in whole}
        by_id = {names.get(name, name): pool for name, pool in by_id.items()}
    has_questions = any(pool.question for pool in pools)
    # Another tool's ids count its own rows, and may be ours by chance.
    is_foreign = any(pool.key and not pool.single for pool in pools) and all(
        map(str.isdigit, by_id)
    )
    if has_questions and (is_foreign or by_id.keys().isdisjoint(known)):
        by_id = _by_question(pools, whole, source)
        if len(by_id) == config.limit and config.sample_seed is None:  # They name their own sample.
            selected = load(replace(config, limit=None), default_split)
            if len(named := [each for each in selected if each.problem.id in by_id]) == len(by_id):
                examples, wanted = tuple(named), list(by_id)
    elif not by_id or _are_row_numbers(list(by_id), wanted):
        return _in_order(pools, examples, known, source, config.sample_seed is not None)
    _check_ids(by_id, wanted, set(known), source)
    _check_questions(by_id, whole, source)
    return tuple((example, by_id[example.problem.id]) for example in examples)


def _joined(rows: Sequence[Pool], askers: Mapping[str, Sequence[str]]) -> list[Pool]:
    """A pool for each problem. Where several problems ask one question, its rows keep their ids."""
    groups: dict[object, list[Pool]] = defaultdict(list)
    for place, row in enumerate(rows):
        is_shared = row.single and len(askers.get(asked(row, askers), ())) > 1
        groups[(row.id if is_shared else row.key) or place].append(row)
    return [joined(parts) for parts in groups.values()]


def _own(
    rows: Sequence[Pool], examples: Sequence[Example], whole: Sequence[Example]
) -> tuple[tuple[Example, Pool], ...]:
    """For a file that holds its problems too. Rows that repeat a problem are its samples."""
    wanted = {each.problem.id for each in examples}
    groups: dict[object, list[tuple[Example, Pool]]] = defaultdict(list)
    for place, (example, row) in enumerate(zip(whole, rows, strict=True)):
        posed = replace(example.problem, id=""), example.gold
        groups[posed if row.key else place].append((example, row))
    return tuple(
        (first, joined([row for _, row in group]))
        for group in groups.values()
        if (first := group[0][0]).problem.id in wanted
    )


def _in_order(
    pools: Sequence[Pool],
    examples: Sequence[Example],
    known: Sequence[str],
    source: str,
    names_sample: bool,
) -> tuple[tuple[Example, Pool], ...]:
    if len(pools) == len(examples):
        if not names_sample and [each.problem.id for each in examples] != known[: len(pools)]:
            raise GraphMindError(
                f"{source} may answer the first {len(pools)} problems, or those that these flags"
                " select: give each row its problem's id or question, or confirm the selection"
                " with --limit and --sample_seed"
            )
        return tuple(zip(examples, pools, strict=True))
    if len(pools) != len(known):
        raise GraphMindError(
            f"{source} has {len(pools)} replies for {len(examples)} problems: give each its"
            ' problem\'s id or question, or one row for each, in order, with {"reply": null} where'
            " there is none"
        )
    by_id = dict(zip(known, pools, strict=True))
    return tuple((example, by_id[example.problem.id]) for example in examples)


def _by_question(pools: Sequence[Pool], whole: Sequence[Example], source: str) -> dict[str, Pool]:
    """Problems that share a question are told apart by order, if the rows are in theirs."""
    askers, rows = askers_of(whole), defaultdict(list)
    contained = finder(askers)
    for place, pool in enumerate(pools):
        if (key := asked(pool, askers)) not in askers:
            found = contained("\n".join((*pool.premises, pool.question)))
            key = _only(found, pool.question, f"{source}: row {place + 1}")
        rows[key].append(place)
    by_id = {each.problem.id: each for each in whole}
    places = {name: at for key in rows for name, at in zip(askers[key], rows[key], strict=False)}
    is_ordered = (order := [places[name] for name in by_id if name in places]) == sorted(order)
    for key, own in rows.items():
        differ = len({by_id[name].gold for name in askers[key]}) > 1
        if len(own) != len(askers[key]) or (differ and not is_ordered):
            raise GraphMindError(
                f"{source} has {len(own)} rows for the {len(askers[key])} problem(s) that ask"
                f" {pools[own[0]].question[:60]!r}: give each problem one row, with its id"
            )
    return {name: pools[place] for name, place in places.items()}


def _only(found: set[str], prompt: str, row: str) -> str:
    """The one question that a prompt wraps in instructions."""
    if len(found) == 1:
        return found.pop()
    cause = f"asks {prompt[:60]!r}, which no problem asks" if prompt else "has no question"
    cause = f"holds the questions of {len(found)} problems" if found else cause
    raise GraphMindError(f"{row} {cause}: check --data, or give ids")


def _check_questions(by_id: Mapping[str, Pool], whole: Sequence[Example], source: str) -> None:
    """A row's question may be a whole prompt, or reworded, but at least one must match."""
    askers = askers_of(whole)
    for name, pool in by_id.items():
        if name not in (others := askers.get(asked(pool, askers), [name])):
            raise GraphMindError(
                f"{source}: the row with id {name!r} has the question of {others[0]!r}: correct"
                " the ids, or remove them to match by question"
            )
    pairs = (
        (plain(each.problem.question), plain(by_id[each.problem.id].question))
        for each in whole
        if each.problem.id in by_id
    )
    if not any(ours in theirs or theirs in ours for ours, theirs in pairs):
        raise GraphMindError(
            f"no row of {source} asks the question that its id has: check --data, or remove the"
            " rows' questions to match by id alone"
        )


def read_rows(
    replies: Replies, config: DataConfig, requests: str | None = None
) -> tuple[Pool, ...]:
    """The rows, in their order. A null reply is an empty one."""
    if isinstance(replies, str | os.PathLike):
        path = user_path(replies)
        records = file_records(path, config.encoding)
    else:
        path = Path("--replies")
        records = _records_in_memory(replies, path)
    posed = logs.read_requests(user_path(requests), config.encoding) if requests else None
    records = logs.of_a_batch(records) if requests else records
    columns = (config.question_column, *logs.QUESTIONS)
    if not (rows := tuple(logs.pools_of(limited(records), columns, posed, config.id_column))):
        raise GraphMindError(f'{path} holds no replies: expected lines of {{"reply": "..."}}')
    return rows


def _records_in_memory(replies: Any, name: Path) -> Iterator[Record]:
    def fields(row: Any) -> Mapping[str, Any]:
        if isinstance(row, Mapping):
            return row
        return {"replies" if _is_list(row) else "reply": row}

    if hasattr(replies, "columns"):  # A data frame.
        replies = replies.to_dict("records")
    if isinstance(replies, Mapping):
        replies = [{"id": key, **fields(row)} for key, row in replies.items()]
    for index, row in enumerate(replies):
        pairs = ((str(k), list(v) if _is_list(v) else v) for k, v in fields(row).items())
        yield Record(name, f"row {index + 1}", index, keyed(pairs))


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _by_id(pools: Sequence[Pool], source: str) -> dict[str, Pool]:
    """Empty if no row has an id."""
    counts = Counter(pool.id for pool in pools if pool.id)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise GraphMindError(
            f"{source} repeats the {_some(repeated)}: put a problem's replies in one row,"
            ' as {"replies": [...]}'
        )
    if counts and len(counts) < len(pools):
        row = next(place for place, pool in enumerate(pools, start=1) if not pool.id)
        raise GraphMindError(f"{source}: row {row} has no id: give every row one, or none")
    return {pool.id: pool for pool in pools if pool.id}


def _check_ids(
    given: Mapping[str, Pool], wanted: Sequence[str], known: set[str], source: str
) -> None:
    faults = []
    if unknown := [name for name in given if name not in known]:
        faults.append(f"has the unknown {_some(unknown)}")
    if missing := [name for name in wanted if name not in given]:
        faults.append(f"is missing the {_some(missing)}")
    if faults:
        raise GraphMindError(
            f"{source} {' and '.join(faults)}: give the --data, --limit and --sample_seed that the"
            ' replies were made for, and {"reply": null} where there is none, or a batch\'s'
            " --requests"
        )


def _is_the_data(replies: Replies, config: DataConfig) -> bool:
    """Whether the rows hold the problems too, so that their order is beyond doubt."""
    if not config.data or isinstance(config.data, InMemory):
        return False
    is_file = isinstance(replies, str | os.PathLike)
    return is_file and user_path(str(replies)).samefile(user_path(config.data))


def _are_row_numbers(given: list[str], wanted: Sequence[str]) -> bool:
    """Ids that only count the rows, from 0 or 1, say no more than their order does.

    Beside problems whose own ids are numbers they may as well be those, respelled.
    """
    counting = (list(map(str, range(first, first + len(given)))) for first in (0, 1))
    return given in counting and not any(name.isdigit() for name in wanted)


def _unselected(config: DataConfig) -> DataConfig:
    whole = replace(config, limit=None, task=None, split=None, resplit=False)
    return whole if whole.is_one_file else replace(config, limit=None)


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return f"id{'s' * (len(names) > 1)} {', '.join(map(repr, names[:5]))}{more}"
