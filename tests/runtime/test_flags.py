"""What becomes of a flag's value: its ~, and its secrets."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax.cli import demo
from graphmind_jax.cli.flags import Flags, peek
from graphmind_jax.llm.redaction import public_flag
from graphmind_jax.workflows.job import EvalConfig
from tests.fake_server import error
from tests.runtime.support import number_in, solver

BODY = '{"auth": {"keys": ["SECRET-1"]}, "top_k": 0, "reasoning_effort": "low"}'


def test_a_leading_tilde_is_home(monkeypatch, tmp_path):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    argv = ["--out=~/x", "--selector=a/~/b", "--method=~5 pens", "~/y"]
    flags = Flags(argv, [EvalConfig])
    assert flags.read(EvalConfig) == EvalConfig("~5 pens", f"{tmp_path}/x", "a/~/b")
    assert (flags.arguments, peek(argv, "out")) == ([f"{tmp_path}/y"], f"{tmp_path}/x")


@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [
        ("data_mirror", "https://me:a/SECRET#@host/x", "https://host/x"),
        ("data_mirror", "me:SECRET@host", "sha256:"),
        ("base_url", "http://host:80/v1?key=SECRET", "http://host:80/v1?sha256:"),
        ("search_api_key", "SECRET", "[hidden]"),
        ("extra_body", BODY, '"reasoning_effort": "low", "top_k": 0'),
        ("extra_body", '{"key": SECRET', "sha256:"),
        ("greeting", "Hello?", "Hello?"),
    ],
)
def test_a_flag_is_shown_without_its_secrets(name, value, kept):
    shown = public_flag(name, value)
    assert kept in shown and "SECRET" not in shown
    assert public_flag(name, shown) == shown


@given(st.sampled_from(["extra_body", "base_url", "other"]), st.text(max_size=20))
def test_any_text_can_be_shown(name, text):
    assert isinstance(public_flag(name, text), str)


def test_a_run_keeps_no_secret_and_still_notices_its_change(lab):
    lab.server.reply = lambda body: error(400, str(body["auth"])) if number_in(body) else "No."
    assert "SECRET" not in lab.fail(f"--extra_body={BODY}")
    assert not any(b"SECRET" in path.read_bytes() for path in (lab.folder / "run").iterdir())
    refusal = lab.fail(f"--extra_body={BODY.replace('-1', '-2')}")
    assert "--extra_body was" in refusal and "SECRET" not in refusal

    older = lab.read("run.json")
    older["flags"]["extra_body"] = BODY
    (lab.folder / "run/run.json").write_text(json.dumps(older))
    lab.server.reply = solver
    lab.run(f"--extra_body={BODY}")
    assert "SECRET" not in (lab.folder / "run/run.json").read_text()


def test_the_demo_passes_secrets_on_and_prints_none(monkeypatch, capsys):
    commands = []
    monkeypatch.setattr(demo, "dispatch", commands.append)
    demo._show("eval", extra_body=BODY, data_mirror="http://me:SECRET@host", limit=3)
    assert "SECRET" not in (printed := capsys.readouterr().out) and "--limit=3" in printed
    assert commands[0][1:3] == [f"--extra_body={BODY}", "--data_mirror=http://me:SECRET@host"]
