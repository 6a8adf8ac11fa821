"""Syzygy of Thoughts in one call, as its authors' code runs it."""

from dataclasses import replace
from typing import Any

from graphmind_jax import answers
from graphmind_jax.core.machine import Plan, ask
from graphmind_jax.core.problem import Outcome, Problem, Result
from graphmind_jax.core.requests import Chat, Completion
from graphmind_jax.methods import judging
from graphmind_jax.methods.calls import Attempt, conclude, read_solution, unanswered
from graphmind_jax.methods.prompting import answer_form, dialogue, render
from graphmind_jax.methods.sot import Candidate, Resolution, SyzygyConfig, describe
from graphmind_jax.methods.spec import MethodSpec
from graphmind_jax.methods.tally import count_path, fallback

_DEMO = (
    "Mira buys 4 notebooks at $3 each and a pen for $5. She pays with $20. "
    "How much change does she get?\nConditions: 2. Resolutions: 2.",
    '{"conditions": ["The notebooks cost 4 * 3 = 12 dollars.", "The change is the money paid '
    'minus the total cost."], "resolutions": [{"steps": "She spends 12 + 5 = 17 dollars. Her '
    'change is 20 - 17 = 3 dollars. The answer is 3.", "exact": true}, {"steps": "After the '
    "notebooks she has 20 - 12 = 8 dollars. After the pen she has 8 - 5 = 3 dollars. The answer "
    'is 3.", "exact": true}], "minimal": 1, "answer": "3"}',
)


def sot_single(config: SyzygyConfig, problem: Problem) -> Plan[Result]:
    system = (
        'Reply in JSON. List auxiliary "conditions": facts, constraints and intermediate results. '
        'Use them in different "resolutions", whose "steps" end with '
        f'{answer_form(problem)}; mark each "exact" if it has no gap or mistake. Give the number '
        'of the shortest exact one as "minimal", and its "answer".'
    )
    counts = f"Conditions: {config.betti}. Resolutions: {config.mappings}."
    last = f"{render(problem)}\n{counts.replace('auto', 'as many as needed')}"
    messages = dialogue(system, [_DEMO][: config.shots], last)
    reply = yield from ask(Chat("syzygy", messages, 1000, schema=_schema(config)))
    content = judging.parse_json(reply.text)
    if not isinstance(content, dict) or not isinstance(content.get("resolutions"), list):
        yield from fallback("syzygy_unstructured")
        solution = yield from read_solution(problem, reply)
        state = Resolution(problem, 0, 1, (), (Candidate(solution),), 0, solution)
    else:
        state = yield from _read(problem, reply, content)
    for candidate in state.candidates:
        if candidate.solution.answer is not None:
            yield from count_path()
    return conclude(state.final, sot=describe(state))


def _read(problem: Problem, reply: Completion, content: dict[str, Any]) -> Plan[Resolution]:
    candidates = []
    for row in content["resolutions"]:
        row = row if isinstance(row, dict) else {"steps": row}
        # A resolution that lacks its verdict may have been cut short.
        text = Completion(str(row.get("steps", "")), "stop" if "exact" in row else reply.finish)
        exact = row.get("exact") if isinstance(row.get("exact"), bool) else None
        candidates.append(Candidate((yield from read_solution(problem, text)), exact))
    conditions = content["conditions"] if isinstance(content.get("conditions"), list) else []
    state = Resolution(
        problem, len(conditions), len(candidates), tuple(map(str, conditions)), tuple(candidates)
    )
    number = judging.parse_integer(
        str(content.get("minimal")), "minimal", range(1, len(candidates) + 1)
    )
    answer = answers.extract(f"The answer is {content.get('answer', '')}", problem)
    if answer is not None and "answer" in content and reply.finish == "stop":
        text = candidates[number - 1].solution.text if number else reply.text
        final = Attempt(text, answer, Outcome.ANSWERED)
        return replace(state, chosen=number - 1 if number else None, final=final)
    yield from fallback("syzygy_incomplete")
    chosen = next((k for k, c in enumerate(candidates) if c.solution.answer is not None), None)
    final = unanswered(reply) if chosen is None else candidates[chosen].solution
    return replace(state, chosen=chosen, final=final)


def _schema(config: SyzygyConfig) -> dict[str, Any]:
    def array(items: dict[str, Any], count: str, most: int) -> dict[str, Any]:
        least, most = (1, most) if count == "auto" else (int(count), int(count))
        return {"type": "array", "items": items, "minItems": least, "maxItems": most}

    resolution = judging.object_schema(steps={"type": "string"}, exact={"type": "boolean"})
    resolutions = array(resolution, config.mappings, 5)
    return judging.object_schema(
        conditions=array({"type": "string"}, config.betti, 10),
        resolutions=resolutions,
        minimal=judging.integer_schema(range(1, resolutions["maxItems"] + 1)),
        answer={"type": "string"},
    )


SOT_SINGLE = MethodSpec(sot_single, SyzygyConfig)
