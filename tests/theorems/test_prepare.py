import json
import re

import numpy as np
import pytest

from graphmind_jax import data
from graphmind_jax.commands import main
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.methods.retrieval import RetrievalConfig
from graphmind_jax.theorems import gold_chains, load_prepared, prepared
from tests.fake_server import FakeServer, error, last_message

SIZES = range(11, 41)


@pytest.fixture
def problems(tmp_path):
    rows = [
        {
            "question": f"A box holds {n} pens. Al has 3 boxes and loses 5 pens. How many stay?",
            "answer": f"He has {n}*3 = <<{n}*3={3 * n}>>{3 * n} pens.\n"
            f"{3 * n}-5 = <<{3 * n}-5={3 * n - 5}>>{3 * n - 5} pens stay.\n#### {3 * n - 5}",
        }
        for n in SIZES
    ]
    path = tmp_path / "train.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def prepare(tmp_path, problems, endpoint):
    def run(*flags):
        places = [
            f"--data={problems}",
            f"--out={tmp_path / 'out'}",
            f"--cache_dir={tmp_path}/cache",
        ]
        if "--annotator=llm" in flags and "--annotator=gold" not in flags:
            places += ["--model=scripted", f"--base_url={endpoint.url}"]
        if not any(flag.startswith("--replies") for flag in flags):
            places += ["--encoder=words", f"--embedding_base_url={endpoint.url}"]
        return main.run(["prepare", *places, *flags])

    endpoint.reply = scripted
    return run


def scripted(body):
    """Right at once for even sizes, on the second attempt for sizes that end in 1, else wrong."""
    asked = body["messages"][-1]["content"]
    if not asked.startswith("Rules:"):
        return "1. If boxes are equal, multiply them.\n2. If some go away, subtract those."
    size = int(re.search(r"holds (\d+)", asked)[1])
    right = size % 2 == 0 or (size % 10 == 1 and body["temperature"] > 0)
    return (
        f"By rule 1: He has {size} * 3 = {size * 3} pens.\n"
        f"By rule 2: {size * 3} - 5 = {size * 3 - 5} stay.\nThe answer is {size * 3 - 5 * right}."
    )


def chats(endpoint):
    return [body for body in endpoint.requests if "messages" in body]


def test_gold_writes_all_that_training_and_probing_need(tmp_path, prepare, problems, encoder):
    limits = ["--target_samples_per_label_min=2", "--target_samples_per_label_max=4"]
    assert prepare("--balance_labels", *limits) == 0
    found = load_prepared(tmp_path / "out")
    examples = data.load(data.DataConfig(data=str(problems)))
    held_out = [example for example in examples if data.is_validation(example)]
    again = gold_chains("gsm8k", held_out, found.library, encoder, RetrievalConfig())
    assert held_out and found.validation == again
    assert len(found.train) == len(examples) - len(held_out)
    assert all(len(chain.graph.steps) == 2 for chain in found.train)
    assert found.balance_labels and np.sum(found.draws, axis=0).tolist() == [4, 4]
    texts = [*found.train[0].graph.facts, found.library.theorems[0].statement]
    stored = [found.embeddings[text] for text in texts]
    np.testing.assert_allclose(stored, encoder.encode(texts), atol=1e-6)


def test_llm_keeps_correct_chains_and_resumes_after_its_budget(tmp_path, prepare, endpoint, capsys):
    assert prepare("--annotator=llm", "--token_budget=2000", "--concurrency=1") == 1
    assert "--token_budget=2000" in capsys.readouterr().err
    with pytest.raises(GraphMindError, match="unfinished"):
        load_prepared(tmp_path / "out")

    assert prepare("--annotator=llm") == 0
    found = load_prepared(tmp_path / "out")
    assert found.record["verdicts"] == {"kept": 18, "wrong_answer": 27}
    assert "18 proofs from 30 problems" in capsys.readouterr().out
    assert [theorem.operation for theorem in found.library.theorems] == ["*", "-"]
    assert len(chats(endpoint)) == found.record["calls"], "a call was paid for twice"
    assert found.record["calls"] - 45 < len(SIZES), "rules were drawn from validation problems"
    for body in chats(endpoint):
        asked = body["messages"][-1]["content"]
        assert str(int(re.search(r"holds (\d+)", asked)[1]) * 3 - 5) not in asked


def test_a_model_that_thinks_writes_the_same_chains(tmp_path, prepare, endpoint):
    endpoint.reply = lambda body: (
        "<think>So" if "stop" in body else f"<think>So</think>{scripted(body)}"
    )
    assert prepare("--annotator=llm", "--library_size=2") == 0
    record = load_prepared(tmp_path / "out").record
    assert (record["thinking"], record["yield"]) == ("room", 18 / 30)


def test_the_annotators_wrong_chains_are_a_pool_for_a_judge(tmp_path, prepare, capsys):
    assert prepare("--annotator=llm") == 0
    assert prepare(f"--replies={tmp_path}/out/pool.jsonl", f"--out={tmp_path}/judge") == 0
    assert "replies: 18 right, 27 wrong" in capsys.readouterr().out


def test_a_dry_run_bounds_the_calls_and_does_nothing(tmp_path, prepare, endpoint, capsys):
    assert prepare("--annotator=llm", "--dry_run", "--library_size=5") == 0
    assert "at most 95 calls" in capsys.readouterr().out
    assert not endpoint.requests and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("reply", "message"),
    [("", "no general rule"), ("If it rains, then it pours.", "attempts.jsonl")],
)
def test_a_useless_model_is_reported(prepare, endpoint, capsys, reply, message):
    endpoint.reply = lambda body: reply
    assert prepare("--annotator=llm", "--limit=4") == 1
    assert message in capsys.readouterr().err


def test_an_edited_library_is_used_and_never_overwritten(tmp_path, prepare, capsys):
    assert prepare() == 0
    path = tmp_path / "out/library.json"
    path.write_text('[{"id": "mine", "statement": "Count the pens."}]')
    with pytest.raises(GraphMindError, match="which the library lacks"):
        load_prepared(tmp_path / "out")
    assert prepare() == 1
    assert "was edited" in capsys.readouterr().err
    assert prepare(f"--library={path}") == 0
    assert load_prepared(tmp_path / "out").record["steps_per_theorem"].keys() == {"mine"}
    assert prepare() == 1, "the user's theorems would be lost"


def test_bad_flags_and_places_are_refused(tmp_path, prepare, capsys):
    for flag, message in [
        ("--out=", "--out is needed"),
        (f"--out={tmp_path}", "which the command reads"),
        ("--split=test", "test problems in training"),
        ("--target_samples_per_label_max=5", "exceeds"),
        ("--library=nowhere.json", "does not exist"),
    ]:
        assert prepare(flag) == 1
        assert message in capsys.readouterr().err
    with prepared.claim(tmp_path / "out"):
        assert prepare() == 1
    assert "another process is writing" in capsys.readouterr().err


@pytest.mark.parametrize("released", [False, True])
def test_a_damaged_file_is_named(tmp_path, prepare, released):
    assert prepare() == 0
    out = tmp_path / "out"
    if released:  # Its manifest had the record's counts only.
        manifest = json.loads((out / "prepared.json").read_text())
        for key in ("checksums", "train_chains", "validation_chains"):
            del manifest[key]
        (out / "prepared.json").write_text(json.dumps(manifest))
    whole = load_prepared(out).train
    for name in ("prepared.json", "library.json", *prepared._CHECKED):
        content = (out / name).read_bytes()
        at_a_line_end = content[: content.rstrip().rfind(b"\n") + 1]
        for damaged in (b"", content[:-20], at_a_line_end, content[:-40] + b"\xff" * 40, b"{}"):
            (out / name).write_bytes(damaged)
            with pytest.raises(GraphMindError, match=name):
                load_prepared(out)
        (out / name).write_bytes(content)
    (out / "train.jsonl").write_bytes(b"")
    assert prepare() == 0
    assert load_prepared(out).train == whole and not list(out.glob("*.bak"))


def test_edited_chains_are_read_and_never_lost(tmp_path, prepare, capsys):
    assert prepare("--limit=5") == 0
    path = tmp_path / "out/train.jsonl"
    path.write_text(edited := path.read_text().replace("He has", "Al has"))
    assert load_prepared(path.parent).train[0].graph.steps[0].text.startswith("Al has")
    assert "train.jsonl was edited or damaged" in capsys.readouterr().err
    assert prepare("--limit=5") == 0
    assert [each.read_text() for each in path.parent.glob("*.bak")] == [edited]


def test_saving_replaces_no_dataset(tmp_path, prepare, problems):
    assert prepare("--limit=5") == 0
    before = problems.read_text()
    with pytest.raises(GraphMindError, match=r"not a prepared folder, but has train\.jsonl"):
        prepared.save_prepared(problems.parent, load_prepared(tmp_path / "out"))
    assert problems.read_text() == before


def test_chains_that_cannot_be_made_again_are_kept(tmp_path, prepare, capsys):
    flags, out = ("--annotator=llm", "--limit=6"), tmp_path / "out"
    assert prepare(*flags) == 0
    chains = (out / "train.jsonl").read_bytes()
    for name in ("replies.jsonl", "settings.json"):
        content = (out / name).read_bytes()
        (out / name).write_bytes(b"".join(content.splitlines(keepends=True)[:-1]))
        assert prepare(*flags) == 1 and name in capsys.readouterr().err
        (out / name).unlink()
        assert prepare(*flags) == 1 and name in capsys.readouterr().err
        (out / name).write_bytes(content)
    manifest = json.loads((out / "prepared.json").read_text())
    del manifest["record"]["replies"]  # The first release counted calls only.
    (out / "prepared.json").write_text(json.dumps(manifest))
    assert prepare(*flags) == 0 and (out / "train.jsonl").read_bytes() == chains


def test_a_model_that_favours_one_label_is_shown_up(tmp_path, prepare, endpoint, capsys):
    rows = [f"Is case {n} a tort?,{'Yes' if n < 2 else 'No'}" for n in range(6)]
    (tmp_path / "cases.csv").write_text("\n".join(["question,answer", *rows]))
    (tmp_path / "rules.json").write_text('[{"id": "harm", "statement": "Harm is a tort."}]')
    endpoint.reply = lambda body: "By rule 1: The case shows harm.\nThe answer is Yes."
    files = [f"--data={tmp_path}/cases.csv", f"--library={tmp_path}/rules.json"]
    assert prepare("--annotator=llm", "--dataset=custom", *files) == 0
    assert "by answer: No 0 of 4, Yes 2 of 2" in capsys.readouterr().out


def test_a_rejected_problem_is_dropped_and_a_passing_fault_is_retried(tmp_path, prepare, capsys):
    faults = {12: error(400, "not this one"), 14: error(503, "busy")}

    def reply(body):
        size = re.search(r"holds (\d+)", last_message(body))
        return faults.get(size and int(size[1])) or scripted(body)

    with FakeServer(reply) as server:
        flags = ("--annotator=llm", f"--base_url={server.url}", "--max_retries=0")
        assert prepare(*flags) == 1
        assert "HTTP 503" in capsys.readouterr().err
        del faults[14]
        assert prepare(*flags) == 0
    printed = capsys.readouterr().out
    assert "17 proofs from 30" in printed and "dropped: 1 problems" in printed
    assert "HTTP 400: not this one" in printed
    assert load_prepared(tmp_path / "out").record["verdicts"]["refused"] == 2


def test_a_model_that_rejects_everything_is_named_and_binds_no_flag(prepare, capsys):
    with FakeServer(lambda body: error(400, "unknown field")) as server:
        assert prepare("--annotator=llm", "--model=other", f"--base_url={server.url}") == 1
    assert "rejects every request (HTTP 400: unknown field)" in capsys.readouterr().err
    assert prepare("--annotator=llm") == 0


def test_a_resume_that_would_change_the_result_is_refused(
    tmp_path, prepare, problems, endpoint, capsys
):
    def refusal(*flags):
        assert prepare("--annotator=llm", *flags) == 1
        return capsys.readouterr().err

    assert "--token_budget" in refusal("--token_budget=500", "--concurrency=1")
    paid, whole = len(chats(endpoint)), problems.read_text()
    (tmp_path / "rules.json").write_text('[{"id": "mine", "statement": "Count the pens."}]')
    for flag, change in [
        ("--model=other", "--model was scripted, now other"),
        ("--limit=9", "--limit was unset, now 9"),
        ("--chain_attempts=1", "--chain_attempts was 2, now 1"),
        ("--annotator=gold", "--annotator was llm, now gold"),
        (f"--library={tmp_path}/rules.json", "--library was unset"),
    ]:
        assert change in refusal(flag)
    problems.write_text(whole.replace("Al has", "Bo has"))
    assert "the data" in refusal()
    assert len(chats(endpoint)) == paid

    problems.write_text(whole)
    assert prepare("--annotator=llm", "--concurrency=2", f"--cache_dir={tmp_path}/other") == 0
    assert len(chats(endpoint)) == load_prepared(tmp_path / "out").record["calls"]
    assert "--seed was 0, now 1" in refusal("--seed=1")


def test_no_secret_is_recorded_and_cut_premises_are(tmp_path, prepare, endpoint, capsys):
    rows = [f"Is case {n} a tort?,Yes,{'It rained all day. ' * 9 * n}" for n in range(3)]
    (tmp_path / "cases.csv").write_text("\n".join(["question,answer,context", *rows]))
    (tmp_path / "rules.json").write_text('[{"id": "harm", "statement": "Harm is a tort."}]')
    endpoint.reply = lambda body: "By rule 1: The case shows harm.\nThe answer is Yes."
    files = [f"--data={tmp_path}/cases.csv", f"--library={tmp_path}/rules.json"]
    mirror = endpoint.url.replace("//", "//me:SECRET@")
    secrets = [f"--data_mirror={mirror}", '--extra_body={"key": "SECRET"}']
    flags = [
        "--annotator=llm",
        "--dataset=custom",
        "--premise_tokens=20",
        "--premises_column=context",
    ]
    assert prepare(*flags, *files, *secrets) == 0
    assert "premises cut to --premise_tokens: 2 problems" in capsys.readouterr().out
    assert not any(b"SECRET" in path.read_bytes() for path in (tmp_path / "out").iterdir())
