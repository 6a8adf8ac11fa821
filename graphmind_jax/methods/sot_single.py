"""Syzygy of Thoughts in one call, as its authors' code runs it."""

import json
from typing import Any

from graphmind_jax.core.machine import Plan, ask
from graphmind_jax.core.problem import AnswerKind, Problem, Result
from graphmind_jax.core.requests import Chat, Completion
from graphmind_jax.methods import structured
from graphmind_jax.methods.calls import conclude, read_solution, solution_tokens, unanswered
from graphmind_jax.methods.exemplars import Exemplar, exemplars_for
from graphmind_jax.methods.prompting import answer_form, dialogue, render
from graphmind_jax.methods.sot import Candidate, Resolution, SyzygyConfig, describe, eligible
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import count_path, fallback

_DEMO = (
    "Mira buys 4 notebooks at $3 each and a pen for $5. She pays with $20. "
    "How much change does she get?\nConditions: 2. Resolutions: 2.",
    '{"conditions": ["The notebooks cost 4 * 3 = 12 dollars.", "The change is the money paid '
    'minus the total cost."], "resolutions": [{"solution": "She spends 12 + 5 = 17 dollars. Her '
    'change is 20 - 17 = 3 dollars. The answer is 3.", "exact": true}, {"solution": "Her change '
    'is 20 - 12 - 5 = 3 dollars. The answer is 3.", "exact": true}], "minimal": 2}',
)


def sot_single(config: SyzygyConfig, problem: Problem) -> Plan[Result]:
    system = (
        'Reply in JSON. List auxiliary "conditions": facts, constraints and intermediate results. '
        'Then give "resolutions": each is a different, complete "solution" that ends with '
        f'{answer_form(problem)}, and is "exact" if it has no gap or mistake. Last, give the '
        'number of the shortest exact one as "minimal".'
    )
    last = _asking(problem, config.betti, config.mappings)
    # Shown arithmetic alone, a small model gives other kinds of answer with no working.
    own = () if problem.kind is AnswerKind.NUMBER else exemplars_for(problem, 1)
    messages = dialogue(system, [_DEMO, *map(_shown, own)][: config.shots], last)
    limit = 200 + 2 * solution_tokens(problem)
    reply = yield from ask(Chat("syzygy", messages, limit, schema=_schema(config)))
    content = structured.parse_json(reply.text)
    if isinstance(content, dict) and isinstance(content.get("resolutions"), list):
        state = yield from _read(problem, reply, content)
    else:
        yield from fallback("syzygy_unstructured")
        solution = yield from read_solution(problem, reply)
        state = Resolution(problem, 0, 1, (), (Candidate(solution),), 0, solution)
    for candidate in state.candidates:
        if candidate.solution.answer is not None:
            yield from count_path()
    return conclude(state.final, sot=describe(state))


def _asking(problem: Problem, betti: str | int, mappings: str | int) -> str:
    counts = f"Conditions: {betti}. Resolutions: {mappings}."
    return f"{render(problem)}\n{counts.replace('auto', 'as many as needed')}"


def _shown(example: Exemplar) -> tuple[str, str]:
    resolution = {"solution": example.solution.replace("\n", " "), "exact": True}
    reply = {"conditions": example.conditions[-2:], "resolutions": [resolution], "minimal": 1}
    return _asking(example.problem, 2, 1), json.dumps(reply)


def _read(problem: Problem, reply: Completion, content: dict[str, Any]) -> Plan[Resolution]:
    candidates = []
    for row in content["resolutions"]:
        row = row if isinstance(row, dict) else {"solution": row}
        # A resolution that lacks its verdict may have been cut short.
        text = Completion(str(row.get("solution", "")), "stop" if "exact" in row else reply.finish)
        exact = row.get("exact") if isinstance(row.get("exact"), bool) else None
        candidates.append(Candidate((yield from read_solution(problem, text)), exact))
    valid = yield from eligible(candidates)
    chosen = next((k for k in valid if str(k + 1) == str(content.get("minimal"))), None)
    if chosen is None:
        yield from fallback("syzygy_incomplete")
        chosen = next(iter(valid), None)
    final = unanswered(reply) if chosen is None else candidates[chosen].solution
    listed = content["conditions"] if isinstance(content.get("conditions"), list) else []
    conditions = tuple(map(str, listed))
    sizes = len(conditions), len(candidates)
    return Resolution(problem, *sizes, conditions, tuple(candidates), chosen, final)


def _schema(config: SyzygyConfig) -> dict[str, Any]:
    def array(items: dict[str, Any], count: str | int, most: int) -> dict[str, Any]:
        least, most = (1, most) if count == "auto" else (int(count), int(count))
        return {"type": "array", "items": items, "minItems": least, "maxItems": most}

    resolution = structured.object_schema(solution={"type": "string"}, exact={"type": "boolean"})
    resolutions = array(resolution, config.mappings, 5)
    return structured.object_schema(
        conditions=array({"type": "string"}, config.betti, 10),
        resolutions=resolutions,
        minimal=structured.integer_schema(range(1, resolutions["maxItems"] + 1)),
    )


SOT_SINGLE = MethodSpec(sot_single, SyzygyConfig)
