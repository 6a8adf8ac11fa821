"""Ours, on trial: step-level beam search, steered by the judge's score of partial solutions.

PYTHONPATH=. graphmind eval --method=experiments.benchmarks.beam:BEAM --split=validation --out=OUT
"""

from dataclasses import dataclass

from graphmind_jax import answers
from graphmind_jax import methods as gm
from graphmind_jax.core.requests import Assess
from graphmind_jax.methods.calls import SAMPLING, read_path


@dataclass(frozen=True, kw_only=True)
class BeamConfig(gm.JudgedConfig, gm.PromptConfig):
    """Method beam:"""

    judge: str | None = gm.option("shipped", "A trained judge's folder, or `shipped`.")
    beam_width: int = gm.option(2, "Beginnings kept after each step.", minimum=1)
    beam_samples: int = gm.option(4, "Steps drawn at each depth, in all.", minimum=1)
    beam_depth: int = gm.option(12, "The most lines in a solution.", minimum=1)


def beam(config: BeamConfig, problem: gm.Problem) -> gm.Plan[gm.Result]:
    prompt = gm.solution_prompt(config, problem)

    def extend(begun: str, count: int) -> gm.Plan[list[str]]:
        messages = (*prompt, gm.Message("assistant", begun)) if begun else prompt
        reply = yield from gm.ask(gm.Chat("step", messages, 120, SAMPLING, stop=("\n",), n=count))
        return [f"{begun}{each.text.strip()}\n" for each in reply.samples]

    kept, ended = [""], list[str]()
    for _ in range(config.beam_depth):
        # A solution that has ended keeps its share of the samples.
        count = max(1, (config.beam_samples - len(ended)) // len(kept))
        drawn = yield from gm.together(extend(begun, count) for begun in kept)
        texts = [text for group in drawn for text in group]
        ended += filter(answers.states_answer, texts)
        going = tuple(dict.fromkeys(text for text in texts if not answers.states_answer(text)))
        if not going or len(ended) >= config.beam_samples:
            break
        verdicts = yield from gm.ask(Assess(problem, going, partial=True))
        scores = {text: v.score or 0.0 for text, v in zip(going, verdicts.each, strict=True)}
        kept = sorted(going, key=scores.__getitem__, reverse=True)[: config.beam_width]
    if not ended:
        yield from gm.fallback("step_limit")
        return gm.conclude(gm.Attempt(kept[0]))
    solutions = yield from gm.together(read_path(problem, gm.Completion(t)) for t in ended)
    judged = yield from gm.assess(problem, solutions)
    return gm.conclude(solutions[judged.chosen], judged=judged.describe(judged.chosen))


BEAM = gm.MethodSpec(beam, BeamConfig, lambda config: 5 * config.beam_samples)
