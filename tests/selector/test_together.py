"""`train` for several networks at once, in a bucket, and `check`."""

from dataclasses import replace

import numpy as np
import pytest

import graphmind_jax as gm
from graphmind_jax.commands import check, main
from graphmind_jax.commands import train as command
from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.gnn.storage import read_metrics
from graphmind_jax.selector import fingerprint, shipped
from graphmind_jax.selector.training import train_together
from graphmind_jax.system import buckets
from graphmind_jax.theorems import save_prepared
from tests.selector import toys


def test_a_member_of_another_temperature_equals_itself_alone(prepared, trained, tmp_path):
    other = replace(toys.TINY, temperature=0.5, learning_rate=0.001)
    outs = {tmp_path / "other": other, tmp_path / "a": toys.TINY}
    outs[tmp_path / "b"] = replace(toys.TINY, seed=1)
    ended = train_together(prepared, outs, toys.WordEncoder(), DeviceConfig(**toys.HARDWARE))
    for ours, alone in zip(read_metrics(tmp_path / "a"), read_metrics(trained), strict=True):
        assert ours == pytest.approx(alone, rel=2e-3)
    assert ended[0].best["loss"] > 1.5 * ended[1].best["loss"]

    table = gm.compare(tmp_path).tables[-1]
    shares = [100 * each.best["val_top1"] for each in ended[1:]]
    (row,) = table.rows
    assert row[:2] == ("learning_rate=0.02 temperature=0.1", "2")
    (top1,) = (
        cell for title, cell in zip(table.header, row, strict=True) if "top 1" in title.lower()
    )
    assert top1 == f"{np.mean(shares):.1f} ± {np.std(shares, ddof=1):.1f}"


def test_a_run_in_a_bucket_resumes_and_is_served(prepared, trained, bucket, tmp_path, monkeypatch):
    monkeypatch.setattr(command, "open_encoder", lambda config: toys.WordEncoder())
    stored = bucket.objects
    stored |= {"prepared/": b"", "run/": b""}  # As the console's "Create folder" leaves them.
    source = buckets.Mirror("gs://b/prepared")
    save_prepared(source.folder, prepared)
    source.push()
    flags = {"prepared": source.address, "cache_dir": tmp_path, **toys.HARDWARE, **vars(toys.TINY)}
    flags |= dict.fromkeys(command.OF_TUNING)
    push, pushes = buckets.Mirror.push, iter(range(3))
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(buckets.Mirror, "push", lambda self, first: (next(pushes), push(self)))
        gm.train(out="gs://b/run", **flags)
    first = stored["run/selector.json"]
    assert gm.train(out="gs://b/run", **flags)["out"] == "gs://b/run"
    assert stored["run/selector.json"] is first  # It resumed, and sent only what changed.
    assert fingerprint(shipped.choose("gs://b/run", "custom")) == fingerprint(trained)
    steps = {name.split("/")[2] for name in stored if "/checkpoints/" in name}
    assert steps == {"begun", *(path.name for path in (trained / "checkpoints").iterdir())}
    with pytest.raises(gm.GraphMindError, match="holds other files"):
        gm.train(out=source.address, **flags)
    with pytest.raises(gm.GraphMindError, match="does not exist"):
        shipped.choose("gs://b/none", "custom")
    with pytest.raises(gm.GraphMindError, match="neither a folder nor in gs://"):
        gm.train(out="ftp://b/run", **flags)


def test_the_check_passes_and_fails_when_a_device_computes_something_else(capsys, monkeypatch):
    monkeypatch.setattr(check, "SelectorConfig", lambda **_: replace(toys.TINY, anchor=False))
    argv = ["check", "--batch_sizes=16", "--members=2"]
    assert main.run(argv) == 0
    lines = capsys.readouterr().out.splitlines()
    assert sum(line.startswith("ok") for line in lines) == 3
    assert any("ok     4 updates in bfloat16 with --train_encoder" in line for line in lines)
    assert lines[-1].split()[:2] == ["16", "2"]

    task_of = check.task_of

    def mislabelled(corpus, config):
        task = task_of(corpus, config)
        graphs = replace(task.graphs, globals=np.roll(task.graphs.globals, 1))
        return replace(task, graphs=graphs) if config.bfloat16 else task

    monkeypatch.setattr(check, "task_of", mislabelled)
    assert main.run(argv) == 1
    assert "fail the check of 4 updates in bfloat16" in capsys.readouterr().err
