import pandas

from graphmind_jax import evaluate
from graphmind_jax.methods import MethodSpec, PromptConfig, attempt, conclude
from tests.runtime.support import chat


def test_a_spec_runs_on_a_frame_and_its_results_are_a_frame(server, tmp_path):
    def direct(config, problem):
        return conclude((yield from attempt(problem, chat(problem.question))))

    def results(problems):
        model = {"model": "fake", "base_url": server.url, "cache_dir": tmp_path / "cache"}
        spec = MethodSpec(direct, PromptConfig)
        run = evaluate(method=spec, data=problems, out=tmp_path / "run", **model)
        assert run["method"] == "custom:direct"
        return run.to_frame()

    questions = [f"What is {n} plus 1000?" for n in (2, 3)]
    problems = pandas.DataFrame(
        {"question": questions, "answer": [1002, 1003], "level": ["a", "b"]}
    )
    assert results(problems).set_index("level")["correct"].to_dict() == {"a": True, "b": False}
    frame = results(problems.assign(paths=["x", "y"]))  # A column added afterwards costs no call.
    assert (list(frame["columns.paths"]), list(frame["paths"])) == (["x", "y"], [1, 1])
    assert len(server.requests) == 2
