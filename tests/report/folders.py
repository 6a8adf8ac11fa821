"""Small run folders, written by hand in the runtime's format."""

import json

from graphmind_jax.selector.config import SelectorConfig
from graphmind_jax.selector.manifest import Manifest, write_manifest

# A letter for each problem: right, wrong, no answer, error, and not run.
_LETTERS = {
    "r": ("7", True, "answered"),
    "w": ("8", False, "answered"),
    "n": (None, False, "no_answer"),
    "e": (None, None, "error"),
}


def step(number, text, uses):
    names = ["rate", "rest", "sum"]
    ranked = names[number:] + names[:number]
    return {
        "text": text,
        "theorem": ranked[0],
        "statement": f"The {ranked[0]} rule.",
        "uses": uses,
        "expression": "",
        "result": "",
        "candidates": [
            {"id": name, "statement": f"The {name} rule.", "score": 0.875 - rank / 4}
            for rank, name in enumerate(ranked)
        ],
        "prompt": f"Prompt of step {number + 1}",
        "reply": f"Reply of step {number + 1}",
    }


GRAPH = {
    "conditions": ["Li buys 6 pens.", "Each costs $3.", "He pays $25.", "What is his change?"],
    "steps": [step(0, "6 * 3 = 18", [0, 1]), step(1, "25 - 18 = 7", [2, 4])],
}
SOT = {
    "betti": 2,
    "mappings": 2,
    "conditions": ["Pens cost 18.", "Change is paid less cost."],
    "candidates": [
        {"text": "A long way.", "answer": "8", "exact": False, "score": None},
        {"text": "A short way.", "answer": "7", "exact": True, "score": 2},
    ],
    "chosen": 1,
}


def trace(name, details=None, text=None):
    call = {
        "stage": "solve",
        "messages": [{"role": "user", "content": text or f"Solve {name}"}],
        "reply": text or f"Reply to {name}",
        "finish": "stop",
        "prompt_tokens": 100,
        "completion_tokens": 20,
    }
    question = text or f"Question {name}?"
    record = {"id": name, "question": question, "premises": [], "choices": [], "calls": [call]}
    return record | {"details": details or {}}


def write_run(folder, letters, method="cot", *, details=None, text=None, row=None, **manifest):
    """Problem i is called pI. `row(i)` gives fields that replace those of its result."""
    ids = [f"p{index}" for index in range(len(letters))]
    summary = manifest.pop("summary", {})
    manifest = {
        "version": 1,
        "method": method,
        "dataset": "gsm8k",
        "split": "test",
        "model": "fake",
        "model_id": "fake",
        "seed": 0,
        "shard": None,
        "flags": {"seed": manifest.get("seed", 0)},
        "data_hash": f"hash of {len(ids)}",
        "problem_ids": ids,
    } | manifest
    rows = []
    for index, letter in enumerate(letters):
        if letter != ".":
            prediction, correct, outcome = _LETTERS[letter]
            verdict = {"prediction": prediction, "correct": correct, "outcome": outcome}
            cost = {"paths": 1, "calls": 1, "prompt_tokens": 100, "completion_tokens": 20}
            notes = {"fallbacks": ["no_marker"] * (letter == "n"), "reply_events": {}}
            fields = {"id": ids[index], "task": "", "gold": "7"} | verdict | cost | notes
            rows.append(fields | (row(index) if row else {}))
    scored = [each["correct"] for each in rows if each["correct"] is not None]
    figures = {"version": 1, "scored": len(scored)}
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(manifest))
    (folder / "summary.json").write_text(json.dumps(figures | summary))
    traces = [trace(each["id"], details, text) for each in rows]
    for name, lines in (("results", rows), ("traces", traces)):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder


def shard(index, count):
    return {"index": index, "count": count}


def write_selector(folder, accuracy, **config):
    """Only the records of a selector. With no accuracy, it has not been probed."""
    folder.mkdir(parents=True)
    write_manifest(
        folder, Manifest("gsm8k", "arithmetic", "words", 8, "hash", SelectorConfig(**config), {})
    )
    lines = [{"step": 1, "loss": 2.0}, {"step": 2, "loss": 1.0, "val_top1": 0.5}]
    (folder / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    if accuracy is not None:
        scores = {"version": 1, "steps": 400, "top1": accuracy - 0.01, "next_op_accuracy": accuracy}
        interval = {"next_op_ci95": [accuracy - 0.04, accuracy + 0.04]}
        interval["top1_ci95"] = [accuracy - 0.05, accuracy + 0.03]
        (folder / "probe.json").write_text(json.dumps(scores | interval))
    return folder


def samples(digits):
    """The field of a row whose samples gave these answers."""
    return {"samples": [{"answer": digit, "correct": digit == "7"} for digit in digits]}
