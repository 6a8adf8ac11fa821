"""Downloads, from a mirror on loopback. No test reaches a publisher."""

import http.server
import io
import json
import socket
import threading

import pyarrow
import pyarrow.parquet
import pytest

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.data import DATASETS, DataConfig, download, load


def parquet(record):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([record]), file)
    return file.getvalue()


def published(path):
    """A model-written file of one problem, in the format that is published at `path`."""
    question = f"What is at {path}?"
    page = {"pre_text": [question], "post_text": [], "table": []}
    contents = {
        "base_prompt.txt": "A rule.\n\nQ: {{text}}\nA:",
        "scalr/test": "question\tanswer\t"
        + "\t".join(f"choice_{n}" for n in range(5))
        + "\nIs it so?\t3\ta\tb\tc\td\te\n",
        "legalbench": f"text\tanswer\n{question}\tYes\n",
        "ASDiv.xml": "<a><Problem><Question>Q?</Question><Answer>1</Answer></Problem></a>",
        "CLUTRR_": f"story,query,target\n{question},Al Bo,son\n",
        "cais/mmlu": parquet({"question": question, "choices": ["a", "b"], "answer": 0}),
        "hendrycks": parquet({"problem": question, "type": "Algebra", "solution": "\\boxed{1}"}),
        "AQuA": {"question": question, "options": ["A)1", "B)2"], "correct": "A"},
        "BIG-Bench-Hard": {"examples": [{"input": question, "target": "1"}]},
        "Bigbench_Date": {"examples": [{"input": question, "target_scores": {"a": 1, "b": 0}}]},
        "FinQA": page | {"qa": {"question": question, "exe_ans": 1}},
        "": {"question": question, "answer": "1"},
    }
    content = next(content for part, content in contents.items() if part in path)
    content = json.dumps(content) if isinstance(content, dict) else content
    return content.encode() if isinstance(content, str) else content


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        fault, body = self.server.fault, published(self.path)
        if fault == "silent":
            self.rfile.read(1)  # Until the client gives up.
            return
        body = b"<html>Please log in</html>" if fault == "login" else body
        self.send_response(404 if fault == "missing" or "scalr/train" in self.path else 200)
        self.send_header("Content-Length", str(len(body) + (fault == "torn")))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.fault = [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(server, tmp_path):
    def fetch(dataset="gsm8k", port=server.server_port, **flags):
        mirror = f"http://127.0.0.1:{port}"
        return load(DataConfig(dataset, data_mirror=mirror, cache_dir=str(tmp_path), **flags))

    return fetch


@pytest.mark.parametrize("dataset", [name for name in DATASETS if name != "custom"])
def test_each_benchmark_is_downloaded_once(fetch, server, dataset):
    examples = fetch(dataset)
    assert len(examples) == {"bbh": 27, "math": 7, "legalbench": 19}.get(dataset, 1)
    server.paths.clear()
    assert fetch(dataset) == examples
    assert not server.paths


def test_only_what_is_asked_for_is_downloaded_with_progress(fetch, server, capsys):
    (example,) = fetch("legalbench", task="some_new_task", split="train")
    assert "some_new_task/train.tsv" in example.problem.question
    assert example.problem.instruction == "A rule."
    assert len(server.paths) == 3
    assert "100%" in capsys.readouterr().err


def test_legal_tasks_with_odd_names_or_no_train_rows(fetch):
    tasks = ["maud_fls_(mae)_standard", "opp115_user_access,_edit_and_deletion", "scalr"]
    examples = fetch("legalbench", task=",".join(tasks))
    assert [each.problem.task for each in examples] == tasks
    assert (examples[2].problem.choices, examples[2].gold) == (tuple("abcde"), "D")


@pytest.mark.parametrize(
    ("damage", "has_checksum"), [(b'{"question": "Q?", "answer": "2"}\n', True), (b"", False)]
)
def test_a_damaged_file_is_named_and_fetched_again(fetch, tmp_path, caplog, damage, has_checksum):
    examples = fetch()
    path = next(tmp_path.rglob("test.jsonl"))
    path.write_bytes(damage)
    if not has_checksum:
        path.with_name(".test.jsonl.sha256").unlink()
    assert fetch() == examples
    assert f"{path} is cut short or damaged" in caplog.text


def test_the_sot_version_is_cached_beside_the_publisher_s(fetch):
    assert "Syzygy-of-thoughts" in fetch(data_version="sot")[0].problem.question
    assert "grade-school-math" in fetch()[0].problem.question


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("missing", "HTTP 404"),
        ("torn", "broke off"),
        ("login", "not the data"),
        ("silent", "timed"),
    ],
)
def test_a_failure_says_what_to_do_and_caches_nothing(fetch, server, tmp_path, fault, cause):
    server.fault = fault
    with pytest.MonkeyPatch.context() as patch:
        if fault == "silent":
            patch.setattr(download, "TIMEOUT_SECONDS", (5, 0.1))
        with pytest.raises(GraphMindError, match=rf"{cause}.*--data=FILE_OR_FOLDER.*test\.jsonl$"):
            fetch()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    server.fault = None
    assert len(fetch()) == 1


def test_no_connection(fetch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(GraphMindError, match="no connection"):
            fetch(port=unused.getsockname()[1])


def test_nothing_is_fetched_for_what_is_not_published(fetch, server):
    with pytest.raises(GraphMindError, match="no train split: add --resplit"):
        fetch("svamp", split="train")
    with pytest.raises(GraphMindError, match="no version of finqa"):
        fetch("finqa", data_version="sot")
    with pytest.raises(GraphMindError, match="needs --data"):
        fetch("custom")
    assert not server.paths
