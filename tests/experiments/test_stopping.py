from experiments.benchmarks import beam, bench_stopping
from graphmind_jax.core.problem import Example
from graphmind_jax.data import Pool
from tests.methods.harness import SHOP, respond, run


def sound(text):
    return 0.95 if "32" in text or text.endswith("18.\n") else 0.1


def test_a_replay_counts_what_each_rule_draws():
    replies = tuple(f"The answer is {n}." for n in (32, 5, 5, 5))
    pool = Pool(replies, ("stop",) * 4, (10, 20, 30, 40))
    config = bench_stopping.BenchConfig(max_samples=4, confidences=("0.9",))
    rows = bench_stopping.compare(
        config, [(Example(SHOP, "32"), pool)], lambda asked: [respond(asked[0], None, sound)]
    )
    figures = {r["method"]: (r["correct"], r["rounds"], r["completion_tokens"]) for r in rows}
    assert figures == {"cot_sc": (0, 1, 100), "judge 0.9": (1, 1, 10), "vote 0.9": (0, 3, 100)}


def test_the_beam_extends_only_what_the_judge_prefers():
    def model(chat):
        if not chat.prefill:
            return ("6 + 3 = 9.", "6 * 3 = 18.")[chat.sample]
        return f"The answer is {32 if '18' in chat.prefill else 41}."

    done = run(beam.BEAM, model, solver=sound, beam_width=1, beam_samples=2)
    assert done.result.answer == "32"
    assert {chat.prefill for chat in done.chats()} == {"", "6 * 3 = 18.\n"}
