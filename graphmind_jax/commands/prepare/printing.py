"""`prepare`'s figures, for a terminal."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from graphmind_jax.commands.prepare.chains import HOW_TO_NAME
from graphmind_jax.theorems import domain_names

_LABELS = {
    "named": "named",
    "matched": "matched by operation",
    "guessed": "guessed by meaning",
    "left_out": "left out as too close to call",
}
FOR_A_JUDGE = """\
problems: {problems:,}, of which {validation_problems:,} are for validation
replies: {right_replies:,} right, {wrong_replies:,} wrong, {unread_replies:,} unanswered or unread
gold solutions, corruptions and changed problems: {made_solutions:,}
next: graphmind train --prepared={out} --out=FOLDER"""


def describe_estimate(most: Mapping[str, Any]) -> str:
    if not most["calls"]:
        return f"{most['problems']:,} problems; --annotator=gold makes no LLM calls"
    return (
        f"{most['problems']:,} problems: at most {most['calls']:,} calls, about "
        f"{most['prompt_tokens']:,} prompt tokens and at most {most['completion_tokens']:,} "
        "completion tokens"
    ) + ("" if most["cost"] is None else f", which would cost {most['cost']:,.2f}")


def describe(record: Mapping[str, Any]) -> str:
    out = Path(record["out"])
    used = sum(count > 0 for count in record["steps_per_theorem"].values())
    # A network of whole steps learns from whole proofs.
    balances = not domain_names.find(record["domain"]).default_preset.CHOOSES_MOVES
    lines = [
        f"domain: {record['domain']}",
        f"yield: {record['train_chains'] + record['validation_chains']:,} proofs from "
        f"{record['problems']:,} problems ({record['yield']:.1%})",
        f"train: {record['train_chains']:,} proofs, {record['train_steps']:,} steps"
        + f" ({record['balanced_steps']:,} with --balance_labels)" * balances,
        f"validation: {record['validation_chains']:,} proofs, {record['validation_steps']:,} steps",
        f"library: {record['theorems']:,} theorems, {used:,} in use: {out / 'library.json'}",
    ]
    labels = record.get("step_labels", {})
    if record.get("own_theorems"):
        lines.append(f"theorems that belong to one problem: {record['own_theorems']:,}")
    if guessed := record["steps_with_guessed_edges"]:
        lines.append(
            f"premises of steps: {record['steps_with_stated_edges']:,} steps state theirs; for "
            f"{guessed:,}, {record['guessed_edges']:,} edges were guessed from the step's text"
        )
    if labels.keys() - {"matched"} and not (labels.keys() == {"named"} and not guessed):
        lines.append(
            "theorems of steps: "
            + ", ".join(f"{labels.get(k, 0):,} {v}" for k, v in _LABELS.items())
        )
    if labels.keys() & {"guessed", "left_out"}:
        lines.append(f"read the guesses in {out / 'train.jsonl'}; {HOW_TO_NAME}")
    if "verdicts" in record:
        verdicts = ", ".join(f"{count:,} {name}" for name, count in record["verdicts"].items())
        counted = record.get("estimate", record)
        tokens = counted["prompt_tokens"] + counted["completion_tokens"]
        lines.append(f"attempts: {verdicts}; {record['calls']:,} calls, {tokens:,} tokens")
    if record.get("rejected_requests"):
        lines.append(
            f"the endpoint rejected {record['rejected_requests']:,} requests"
            f" ({record['first_rejection']})"
        )
    if record.get("refused_problems"):
        lines.append(f"dropped: {record['refused_problems']:,} problems, refused at every attempt")
    if record["premises_cut"]:
        lines.append(f"premises cut to --premise_tokens: {record['premises_cut']:,} problems")
    if shares := record.get("yield_by_answer"):
        lines.append("by answer: " + ", ".join(f"{a} {k} of {n}" for a, (k, n) in shares.items()))
    return "\n".join(lines)
