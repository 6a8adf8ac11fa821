"""Replies that were made elsewhere, for `graphmind score`."""

from pathlib import Path

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.data.decoding import read_text
from graphmind_jax.data.formats import limited
from graphmind_jax.data.json_files import json_records
from graphmind_jax.data.record import Record


def read_replies(path: str | Path) -> tuple[str, ...]:
    """The `reply` field of each JSON record, in order. A null reply is an empty one."""
    path = Path(path).expanduser()
    records = limited(json_records(read_text(path), path, ["reply"]))
    replies = tuple(map(_reply, records))
    if not replies:
        raise GraphMindError(f'{path} holds no replies: expected lines of {{"reply": "..."}}')
    return replies


def _reply(record: Record) -> str:
    if not record.has("reply"):
        raise record.error(f"no 'reply' field (found: {', '.join(record.fields) or 'none'})")
    reply = record.get("reply")
    # Model output is taken as it is, however long or odd.
    return reply if isinstance(reply, str) else record.as_text(reply, "reply")
