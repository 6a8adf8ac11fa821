import pytest

from experiments.grid import read_grid
from experiments.sweep import FLAG_FILES
from graphmind_jax.core.errors import GraphMindError


def cells(*argv, name="sweep"):
    return read_grid(name, [f"--flagfile={FLAG_FILES / name}.flags", *argv]).cells


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("graphmind_table1", 6 * 3 * 3),
        ("graphmind_table2", 2 * 3 * 3),
        ("sot_table1", 5 * 9 * 5),
        ("sot_table2", 2),
        ("sot_cost", (4 + 3) * 9),
        ("sot_betti", 10 * 3),
    ],
)
def test_each_flag_file_gives_the_papers_grid_on_the_free_model(name, size):
    grid = cells(name=name)
    assert len(grid) == size
    assert {cell.evaluation.model.model for cell in grid} == {None}


def test_the_temperature_sweep_runs_from_zero_to_one():
    grid = cells("--dataset=gsm8k", "--seed=0", name="sot_temperature")
    for method in ("cot", "sot"):
        found = [c.evaluation.model.llm_temperature for c in grid if c.method == method]
        assert found == [n / 10 for n in range(11)]


def test_a_varied_flag_multiplies_only_the_methods_that_take_it():
    grid = cells("--method", "cot,sot", "--vary=betti", "--betti=1,4", "--shots=1")
    assert [cell.variant for cell in grid] == ["cot", "sot betti=1", "sot betti=4"]
    assert [cell.evaluation.method.betti for cell in grid[1:]] == ["1", "4"]
    assert {cell.evaluation.method.shots for cell in grid} == {1}


def test_values_that_look_alike_in_a_path_keep_their_own_folders():
    assert len(cells("--model=a/b,a_b,a:b", "--base_url=http://127.0.0.1:1/v1")) == 3


def test_seeds_change_the_sampling_but_not_the_problems():
    grid = cells("--seed=3,4", "--limit=5")
    assert [cell.evaluation.model.seed for cell in grid] == [3, 4]
    assert {(cell.evaluation.data.limit, cell.evaluation.data.sample_seed) for cell in grid} == {
        (5, 0)
    }


def test_a_trial_learns_from_few_problems_too():
    def pool(*argv):
        return cells("--method=active_prompt", *argv)[0].evaluation.method.active_pool

    assert (pool(), pool("--limit=2"), pool("--limit=500")) == (1000, 20, 1000)
    assert pool("--limit=2", "--active_pool=70") == 70
    (cell,) = cells("--method=graphmind", "--dataset=finqa", "--limit=2")
    assert "--limit=20" in cell.training.argv


def test_selectors_are_shipped_shared_or_annotated_by_each_model():
    grid = cells("--model=gpt-a,gpt-b", "--task=hearsay", name="graphmind_table2")
    made = {cell.training and cell.training.folder.name for cell in grid}
    assert made == {None, "finqa", "legalbench-gpt-a", "legalbench-gpt-b"}
    assert len({cell.training for cell in grid}) == 4
    sources = {(c.dataset, c.evaluation.data.task, c.evaluation.data.resplit) for c in grid}
    assert sources == {
        ("gsm8k", None, False),
        ("finqa", None, False),
        ("legalbench", "hearsay", True),
    }
    assert all(cell.training for cell in cells("--retrain", name="graphmind_table2"))
    assert not any(cell.training for cell in cells("--selector=mine", name="graphmind_table2"))


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--method=cot,nope"], "unknown method 'nope'"),
        (["--dataset=gsm8k,nope"], "--dataset must be one of"),
        (["--seed=0,x"], "seed"),
        (["--seed="], "--seed must list one or more"),
        (["--limt=3"], "did you mean --limit"),
        (["--vary=betti"], "--betti must list one or more"),
        (["--vary=limit", "--limit=1"], "--vary cannot name --limit"),
        (["--vary=layers", "--layers=1,2"], "--vary cannot name --layers"),
        (["--shard=0/2"], "takes no --shard"),
        (["--data=x", "--dataset=gsm8k,svamp"], "--data is for one --dataset"),
        (["--method=graphmind", "--dataset=finqa", "--layers=0"], "--layers must be at least 1"),
        (["--method=graphmind", "--dataset=finqa", "--data=FILE"], "give its folder"),
        (["stray"], "unexpected argument"),
    ],
)
def test_slips_are_refused_before_anything_runs(argv, message):
    with pytest.raises(GraphMindError, match=message):
        cells(*(word.replace("FILE", __file__) for word in argv))
