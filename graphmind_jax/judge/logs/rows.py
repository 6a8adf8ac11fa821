"""Rows of replies as people have them: ours, and those of three other tools.

Each reader turns a row into a `Pool`, which may be one of several that a problem has.
"""

import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from graphmind_jax.core.hashing import digest
from graphmind_jax.data.choices import read_premises
from graphmind_jax.data.record import Record, keyed
from graphmind_jax.judge.logs.files import file_records
from graphmind_jax.judge.logs.pools import Pool

QUESTIONS = ("question", "problem")  # The columns that usually hold one.

_FINISHES = ("stop", "length", "refused", "overflow")
_THEIR_FINISHES = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refused",
}
# A row with other premises is another problem.
_SETTING = ("choices", "options", "context", "passage")


class Asked(NamedTuple):
    question: str
    setting: str = ""  # A hash of the whole prompt: facts may stand in any of its messages.


def pools_of(
    records: Iterable[Record],
    question: Sequence[str] = QUESTIONS,
    asked: Mapping[str, Asked] | None = None,
    name: str = "id",
) -> Iterator[Pool]:
    """`question` and `name` are columns. `asked` has the question of each request of a batch."""
    answered, has_others = set(), False
    for record in records:
        has_others |= not record.has("custom_id") or record.has("reply") or record.has("replies")
        try:
            if record.has("reply") or record.has("replies"):
                yield _plain(record, question, name)
            elif record.has("resps"):
                yield _harness(record, question)
            elif record.has("custom_id") and not record.has("body"):
                answered.add(record.text("custom_id"))
                yield _batch(record, asked)
            elif record.has("eval"):
                yield from map(_inspect, record.get("samples") or ())
            else:
                found = ", ".join(record.fields) or "none"
                raise record.error(f"no 'reply' field, and no 'replies' (found: {found})")
        except (AttributeError, IndexError, KeyError, TypeError) as error:
            raise record.error(
                f"this log is not in the format that its tool writes ({error!r})"
            ) from None
    if asked and not has_others:  # A batch lists its failed requests in another file.
        yield from (_answering([], each, asked[each]) for each in asked if each not in answered)


def of_a_batch(records: Iterable[Record]) -> Iterator[Record]:
    for record in records:
        if not record.has("custom_id"):
            raise record.error(
                "--requests has no effect on a row that is not the output of a batch"
            )
        yield record


def read_requests(path: Path, encoding: str | None) -> dict[str, Asked]:
    """What each request of a batch's input file asks, by its id."""
    return {each.text("custom_id"): _requested(each) for each in file_records(path, encoding)}


def _requested(record: Record) -> Asked:
    body = record.get("body")
    try:
        prompt = body.get("messages") or body.get("input") or body["prompt"]
        return Asked(_last_question(prompt), digest([prompt, body.get("instructions")]))
    except (AttributeError, IndexError, KeyError, TypeError):
        raise record.error("expected a request of a batch, with a user's message") from None


def _plain(record: Record, question: Sequence[str], id_column: str) -> Pool:
    given, single = record.get("replies"), record.get("replies") is None
    if single:
        given = [record.get("reply")]
    elif not isinstance(given, list):
        raise record.error("'replies' must be a list; one text is a 'reply'")
    elif record.get("reply") is not None:
        raise record.error("give 'reply' or 'replies', not both")
    # Model output is taken as it is, however long or odd.
    texts = tuple(
        each if isinstance(each, str) else record.as_text(each, "reply") for each in given
    )
    finishes = tuple(each or "stop" for each in _beside(record, "finishes", len(texts)))
    if not all(each in _FINISHES for each in finishes):
        raise record.error(f"each of 'finishes' must be one of {', '.join(_FINISHES)}")
    tokens = _beside(record, "reply_tokens", len(texts))
    if not all(each is None or (type(each) is int and each >= 0) for each in tokens):
        raise record.error("each of 'reply_tokens' must be a whole number")
    name, asked = record.optional(id_column, "id"), _question(record, question)
    premises = tuple(read_premises(record, "premises")) if record.has("premises") else ()
    posed = [asked, premises, *map(record.get, _SETTING)] if asked else name
    key = json.dumps(posed, default=str) if single and posed else ""
    adaptive = record.get("adaptive") is True
    return Pool(texts, finishes, tokens, name, single, adaptive, asked, premises, key=key)


def _harness(record: Record, question: Sequence[str]) -> Pool:
    """lm-evaluation-harness's `--log_samples`, which writes a document once for each filter."""
    texts = [text for request in record.get("resps") for text in request]
    if len(record.get("resps")) != 1 or not all(isinstance(text, str) for text in texts):
        raise record.error("this task scores likelihoods, and has no written replies")
    document = dataclasses.replace(record, fields=keyed(record.get("doc").items()))
    asked, name = _question(document, question), record.text("doc_id")
    pool = _sampled([(text, "stop") for text in texts], name, asked, f"document {name}: {asked}")
    return dataclasses.replace(pool, whole=True, filter=record.optional("filter"))


def _inspect(sample: Mapping[str, Any]) -> Pool:
    """One epoch of one sample of an Inspect AI log."""
    output = {} if _stopped_solving(sample) else sample["output"]
    replies = [
        (_text(each["message"]["content"]), each.get("stop_reason"))
        for each in output.get("choices", ())
    ]
    if completion := output.get("completion"):  # What Inspect scores, and where an agent submits.
        replies[:1] = [(completion, replies[0][1] if replies else "stop")]
    name = str(sample["id"])
    return _sampled(replies, name, _last_question(sample["input"]), f"sample {name}")


def _stopped_solving(sample: Mapping[str, Any]) -> bool:
    """Whether a sample's error came before its scoring, so that any output is only a draft."""
    stages = {event.get("type") for event in sample.get("events") or ()}
    has_stopped = not sample.get("output") or bool(stages and not stages & {"scorer", "scorers"})
    return bool(sample.get("error")) and has_stopped


def _batch(record: Record, asked: Mapping[str, Asked] | None) -> Pool:
    """A line of the OpenAI Batch API's output, for chat completions, completions or responses."""
    name, response = record.text("custom_id"), record.get("response") or {}
    if asked is not None and name not in asked:
        raise record.error(f"no question has the id {name!r}: give this batch's own --requests")
    body = response["body"] if response.get("status_code") == 200 else {}
    replies = [
        (_text(each["message"].get("content")) if "message" in each else each["text"], end)
        for each in body.get("choices", ())
        for end in [each.get("finish_reason")]
    ]
    if "output" in body and body.get("status") not in ("failed", "cancelled"):
        replies = [_response(body)]
    return _answering(replies, name, asked[name] if asked else Asked(""))


def _response(body: Mapping[str, Any]) -> tuple[str, str]:
    """A response's answer, and why it ended. Commentary is what a model says while it works."""
    said = [each for each in body["output"] if "role" in each and each.get("phase") != "commentary"]
    final = [each for each in said if each.get("phase") == "final_answer"] or said
    text = "\n\n".join(_text(each["content"]) for each in final)
    if body.get("status") != "incomplete":
        return text, "stop"
    reason = (body.get("incomplete_details") or {}).get("reason")
    return text, reason if reason == "content_filter" else "length"


def _answering(replies: Sequence[tuple[str, Any]], name: str, posed: Asked) -> Pool:
    return _sampled(replies, name, posed.question, json.dumps(posed if posed.question else name))


def _sampled(replies: Sequence[tuple[str, Any]], name: str, question: str, key: str) -> Pool:
    texts = tuple(text for text, _ in replies)
    finishes = tuple(_THEIR_FINISHES.get(end, "stop") for _, end in replies)
    tokens = (None,) * len(texts)
    return Pool(texts, finishes, tokens, name, question=question, failed=int(not texts), key=key)


def _question(record: Record, columns: Sequence[str]) -> str:
    named = [name for name in columns if type(record.get(name)) is str]
    body = record.optional("body") if type(record.get("body")) is str else ""  # SVAMP's.
    return f"{body} {record.optional(*named)}".strip() if named else ""


def _last_question(prompt: Any) -> str:
    if isinstance(prompt, str):
        return prompt
    return _text([each for each in prompt if each.get("role") == "user"][-1]["content"])


def _text(content: Any) -> str:
    """A message's content, without its reasoning or pictures."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part.get("text"))
    return content or ""


def _beside(record: Record, name: str, count: int) -> tuple[Any, ...]:
    """An optional list with a value for each reply."""
    if (values := record.get(name)) is None:
        return (None,) * count
    if not isinstance(values, list) or len(values) != count:
        raise record.error(f"{name!r} must be a list with a value for each reply")
    return tuple(values)
