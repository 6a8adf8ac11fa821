"""What becomes of a flag's value: its ~, and its secrets."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmind_jax.commands import demo
from graphmind_jax.commands.evaluate import EvalConfig
from graphmind_jax.commands.flags import Flags, peek
from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.llm.redaction import public_flag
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


@pytest.mark.parametrize("word", ["--out=~nouser/x", "--flagfile=~nouser/x", "~nouser/x"])
def test_an_unknown_home_is_named(word):
    with pytest.raises(GraphMindError, match="~nouser is not the home folder"):
        Flags([word], [EvalConfig]).read(EvalConfig)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flag_files_nest_and_later_flags_win(tmp_path, encoding):
    outer, inner = tmp_path / "outer", tmp_path / "inner"
    outer.write_text(f"--method=a\r\n# Why.\r\n--flagfile={inner}\r\n", encoding=encoding)
    inner.write_text(f"--out=é\n--selector=b\n--flagfile={outer}\n", encoding=encoding)
    flags = Flags(["--flagfile", str(outer), "--selector=c"], [EvalConfig])
    assert flags.read(EvalConfig) == EvalConfig("a", "é", "c")


@pytest.mark.parametrize(
    "content", [bytes(range(256)), b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"--out=a\0b\n", None]
)
def test_an_unreadable_flag_file_is_named(tmp_path, content):
    path = tmp_path / "bad"
    path.mkdir() if content is None else path.write_bytes(content)
    for read in (lambda argv: Flags(argv, [EvalConfig]), lambda argv: peek(argv, "out")):
        with pytest.raises(GraphMindError, match=r"--flagfile must be text.*bad"):
            read([f"--flagfile={path}"])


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


@given(st.text(max_size=12), st.text(max_size=12))
def test_a_secret_is_hidden_whatever_surrounds_it_and_its_change_shows(before, after):
    secret = f"{before}SECRET{after}"
    assert "SECRET" not in public_flag("data_mirror", f"https://me:{secret}@host/x")
    for body in (secret, json.dumps({"key": [secret]})):
        shown = public_flag("extra_body", body)
        assert "SECRET" not in shown
        assert shown != public_flag("extra_body", body.replace("SECRET", "OTHER"))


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
