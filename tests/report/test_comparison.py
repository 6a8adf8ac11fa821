import pytest

from graphmind_jax.report.comparison import compare
from graphmind_jax.report.merging import load_runs
from tests.report.folders import write_run


def benchmarks(folder):
    return compare(load_runs([folder]))


def test_a_smaller_sample_is_paired_on_its_own_problems(tmp_path):
    write_run(tmp_path / "a", "wwwrrrrr")
    write_run(tmp_path / "b", "rrre", "sot")
    ((contrast,),) = (each.contrasts for each in benchmarks(tmp_path))
    assert (contrast.first, contrast.second) == (1, 0)
    assert (contrast.counts.n, contrast.counts.difference, contrast.adjusted_p) == (3, 1.0, 0.25)
    assert not contrast.is_significant


@pytest.mark.parametrize(
    "change",
    [
        {"dataset": "svamp"},
        {"split": "validation", "data_hash": "other"},
        {"selection": {"data": "other.csv"}, "data_hash": "other"},
        {"row": lambda index: {"gold": str(index)}},
    ],
)
def test_equal_ids_of_different_data_are_never_paired(tmp_path, change):
    write_run(tmp_path / "a", "rw")
    write_run(tmp_path / "b", "rw", "sot", **change)
    first, second = benchmarks(tmp_path)
    assert first.name != second.name
    assert first.contrasts == second.contrasts == ()


def test_one_dataset_from_two_places_is_known_by_its_gold_answers(tmp_path):
    write_run(tmp_path / "a", "r" * 12)
    write_run(tmp_path / "b", "w" * 10, "sot", split=None, selection={"data": "test.jsonl"})
    assert len(benchmarks(tmp_path)) == 1


def test_labels_tell_what_sets_a_run_apart(tmp_path):
    flags = {"seed": 0, "llm_temperature": None, "shots": 3}
    write_run(tmp_path / "a", "r", flags=flags)
    write_run(tmp_path / "b", "r", flags=flags)
    write_run(tmp_path / "c", "r", flags=flags | {"llm_temperature": 0.5})
    write_run(tmp_path / "d", "r", "graphmind", flags=flags | {"selection": "random"})
    (found,) = benchmarks(tmp_path)
    expected = ("cot (a)", "cot (b)", "cot llm_temperature=0.5", "graphmind selection=random")
    assert found.labels == expected


def test_labels_name_the_model_when_there_are_several(tmp_path):
    write_run(tmp_path / "a", "r", model="maker/small")
    write_run(tmp_path / "b", "r", "mine.methods:BEST", model="large")
    assert benchmarks(tmp_path)[0].labels == ("cot small", "mine.methods:BEST large")


def test_a_sweep_is_paired_seed_by_seed(tmp_path):
    for method in ("cot", "sot"):
        for seed in (0, 1):
            write_run(tmp_path / f"{method}{seed}", "rw", method, seed=seed)
    (found,) = benchmarks(tmp_path)
    pairs = [(found.labels[c.first], found.labels[c.second]) for c in found.contrasts]
    assert pairs == [("cot seed=0", "sot seed=0"), ("cot seed=1", "sot seed=1")]


def test_labels_leave_out_what_a_domain_or_the_papers_switch_set(tmp_path):
    of_text = {"max_inference_steps": 24, "recompute": False}
    write_run(tmp_path / "a", "r", "graphmind", flags=of_text, domain="text")
    write_run(tmp_path / "b", "r", "graphmind", flags=of_text, as_published={"recompute": False})
    (found,) = benchmarks(tmp_path)
    assert found.labels == ("graphmind", "graphmind as_published max_inference_steps=24")
