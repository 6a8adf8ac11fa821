"""Writes `stored/` with the released code. To write it again:

    git worktree add ../released 6ce9156
    PYTHONPATH=../released python tests/released/write.py

The problems are the demo's, which are model-written. The model and the encoder are scripted.
"""

import contextlib
import json
import os
import shutil
import sqlite3
from pathlib import Path

import graphmind_jax
from graphmind_jax.commands import main
from graphmind_jax.core.graph import ReasoningGraph
from graphmind_jax.core.requests import Select
from graphmind_jax.runtime import ModelConfig, encoders
from graphmind_jax.selector import open_selector
from tests.fake_server import FakeServer
from tests.runtime.support import chat, replies, solver, write_problems
from tests.selector.toys import WordEncoder

HERE, RELEASE = Path(__file__).resolve().parent, Path(graphmind_jax.__file__).resolve().parents[1]
TINY = "--hidden=8 --layers=1 --vocabulary=40 --train_epoch=2 --batch_size=16"


def run(line, status=0):
    assert main.run([*line.split(), "--cache_dir=scratch"]) == status


def write_folders(url):
    write_problems(Path("sums.jsonl"), range(4))
    solved = (RELEASE / "graphmind_jax/assets/demo/train.jsonl").read_text().splitlines(True)
    Path("solved.jsonl").write_text("".join(solved[:16]))
    run("prepare --data=solved.jsonl --encoder=words --out=prepared")
    run(f"train --prepared=prepared --out=selector {TINY}")
    sums = "--dataset=custom --data=sums.jsonl"
    evaluate = f"eval {sums} --model=fake --base_url={url} --concurrency=1 --shots=1"
    run(f"{evaluate} --method=graphmind --selector=selector --out=finished")
    run(f"{evaluate} --method=cot_sc --samples=2 --token_budget=550 --out=unfinished", status=1)
    Path("replies.jsonl").write_text('{"reply": "The answer is 1001."}\n' * 4)
    run(f"score {sums} --replies=replies.jsonl --out=scored")
    assert main.run(["report", "finished", "--export=exported"]) == 0

    model = ModelConfig(model="fake", base_url=url, cache_dir="cache")
    replies(model, chat("What is 1 plus 1000?"), chat("What is 2 plus 1000?", temperature=0.7))
    encoders.open_encoder(encoders.EncoderConfig("words", cache_dir="cache")).encode(["two pens"])
    state = ReasoningGraph(("A crate holds 12 melons.", "How many melons are in 7 crates?"))
    (ranking,) = open_selector("selector", WordEncoder()).rank([Select(state, top_k=3)])
    scores = {t.id: score for t, score in zip(ranking.theorems, ranking.scores, strict=True)}
    expected = {"endpoint": url, "state": state.conditions, "ranking": scores}
    Path("expected.json").write_text(json.dumps(expected, indent=2) + "\n")


def clean():
    shutil.rmtree("scratch")
    for path in Path().rglob("*"):
        if path.name.endswith(".lock") or path.name.startswith(
            "events.out."
        ):  # Named after the host.
            path.unlink()
        elif path.suffix in (".json", ".txt"):
            path.write_text(path.read_text().replace(f"{Path.cwd()}/", ""))
        elif path.suffix == ".sqlite":
            with contextlib.closing(sqlite3.connect(path)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


if __name__ == "__main__":
    encoders._local = lambda name: WordEncoder().encode
    shutil.rmtree(HERE / "stored", ignore_errors=True)
    (HERE / "stored").mkdir()
    os.chdir(HERE / "stored")
    with FakeServer(solver) as server:
        write_folders(server.url)
    clean()
