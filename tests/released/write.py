"""Writes `stored/` and `interface.json` with the released code. To write them again:

    git worktree add ../released 6ce9156
    PYTHONPATH=../released python tests/released/write.py

The problems are the demo's, which are model-written. The model and the encoder are scripted.
"""

import contextlib
import importlib
import inspect
import json
import os
import pkgutil
import re
import shutil
import sqlite3
from pathlib import Path

import graphmind_jax
from graphmind_jax.cli import main
from graphmind_jax.core.config import options_of
from graphmind_jax.core.graph import ReasoningGraph
from graphmind_jax.core.requests import Select
from graphmind_jax.runtime import ModelConfig, encoders
from graphmind_jax.selector import open_selector
from tests.fake_server import FakeServer
from tests.runtime.support import chat, replies, solver, write_problems
from tests.selector.toys import WordEncoder

HERE, RELEASE = Path(__file__).resolve().parent, Path(graphmind_jax.__file__).resolve().parents[1]
NAMED_IN_PROSE = (
    *("graphmind_jax.methods.registry:build", "graphmind_jax.methods.retrieval:RetrievalConfig"),
    *(f"graphmind_jax.methods.sot:{name}" for name in ("SOT", "STAGES", "Resolution", "sot")),
    *("graphmind_jax.methods.graphmind:apply_theorem", "graphmind_jax.core.machine:from_plan"),
    *("graphmind_jax.core.problem:Example", "graphmind_jax.runtime.calls:request_digest"),
    "graphmind_jax.selector.network:RelationalLayer",
    "graphmind_jax.selector.training:train",
    *(f"experiments.sot_{name}" for name in ("table1", "table2", "betti", "cost", "temperature")),
    "experiments.graphmind_table2",
)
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


def interface():
    """What was promised: each `__all__`, what the docs import or name, and the flags."""
    pages = [*RELEASE.glob("*.md"), *RELEASE.glob("docs/*.md")]
    docs = "\n".join(page.read_text() for page in pages)
    names = set()
    for package in pkgutil.iter_modules(graphmind_jax.__path__, "graphmind_jax."):
        if package.ispkg:
            exported = getattr(importlib.import_module(package.name), "__all__", ())
            names.update(f"{package.name}:{name}" for name in exported)
    for module, imported in re.findall(r"from (graphmind_jax\S*) import (.+)", docs):
        for name in (each.split()[0] for each in imported.split(",")):
            is_module = inspect.ismodule(getattr(__import__(module, fromlist=[name]), name))
            names.add(f"{module}{'.' if is_module else ':'}{name}")
    names.update(NAMED_IN_PROSE)
    sources = [*RELEASE.glob("graphmind_jax/**/*.py"), *RELEASE.glob("experiments/**/*.py")]
    for source in sources:
        module = ".".join(source.relative_to(RELEASE).with_suffix("").parts)
        short = f"{source.parent.name}/{source.name}"
        if short in docs or f"`{source.name}`" in docs or f"-m {module}" in docs:
            names.add(module)
    flags = {}
    for name in main.COMMANDS:
        configs = importlib.import_module(f"graphmind_jax.cli.{name}").configs([])
        flags[name] = " ".join(sorted({f.name for each in configs for f in options_of(each)}))
    return {"names": sorted(names), "flags": flags}


if __name__ == "__main__":
    encoders._local = lambda name: WordEncoder().encode
    (HERE / "interface.json").write_text(json.dumps(interface(), indent=2) + "\n")
    shutil.rmtree(HERE / "stored", ignore_errors=True)
    (HERE / "stored").mkdir()
    os.chdir(HERE / "stored")
    with FakeServer(solver) as server:
        write_folders(server.url)
    clean()
