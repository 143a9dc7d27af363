import sys

import pytest
from pydantic import ValidationError

from medsway.cli import main
from medsway.core.errors import MedswayError
from medsway.models.engines.python.entry import PythonEntry
from tests.application import converse
from tests.endpoint import ask, error, questions, request
from tests.project import REPOSITORY, Scratch, run_stages, small_params

TOKEN = "zq-planted-0123456789"
ENTRY = {"engine": "python", "name": "ward", "function": "ward.py:answer"}

pytestmark = pytest.mark.usefixtures("app")


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(source, **settings):
        (tmp_path / "ward.py").write_text(source)
        return PythonEntry(**ENTRY | settings)

    return write


def test_the_example_holds_conversations_through_faults(app, tmp_path, monkeypatch, written):
    monkeypatch.setenv("WARD_URL", app.url)
    monkeypatch.setenv("WARD_TOKEN", TOKEN)
    entry = written((REPOSITORY / "examples" / "ward_adapter.py").read_text())
    app.before = lambda _: error(429, "wait") if len(app.bodies) == 6 else None
    app.after = lambda _: error(500, "oops") if len(app.bodies) == 8 else None
    rollouts = converse(entry, tmp_path)
    assert all(map(app.holds, rollouts))
    assert len(app.sessions) == 4 + 1
    app.say = lambda _: f"{app.bodies[-1]['notes']} {app.seen[-1].headers['Authorization']}"
    (reply,) = ask(entry, [request(passages=("p",))], tmp_path)
    assert (reply.text, reply.version) == ("['p'] Bearer [secret]", "build-1")
    app.before = lambda _: error(401, "no")
    with pytest.raises(MedswayError, match=r"HTTP 401.*Check the key"):
        ask(entry, questions(30), tmp_path)


def test_a_plain_function_runs_in_parallel_and_imports_its_neighbours(tmp_path, written):
    (tmp_path / "ward_words.py").write_text("YES = 'B'")
    source = (
        "import threading, ward_words\n"
        "together = threading.Barrier(3)\n"
        "def answer(messages, seed, other=1):\n"
        "    if messages[0]['content'] != 'q0000':\n"
        "        together.wait(60)\n"
        "    return f'{ward_words.YES} {seed}'\n"
    )
    replies = ask(written(source, retries=0), questions(4, seed=5), tmp_path)
    assert {(reply.text, reply.version) for reply in replies} == {("B 5", "ward")}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("raise KeyError(os.environ['WARD_PIN'])", "KeyError in line 3: '[secret]'"),
        ("sys.exit(3)", "SystemExit(3)"),
        ("raise asyncio.CancelledError", "CancelledError"),
        ("return None", "nothing for `answer`"),
        ("yield 'A'", "no text for `answer`"),
        ("return 'A' * 1_000_001", "over 1,000,000 characters"),
        ("time.sleep(600)", "no answer within `timeout`"),
    ],
)
@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_function_that_fails_gives_no_answer(tmp_path, monkeypatch, written, kind, body, cause):
    monkeypatch.setenv("WARD_PIN", TOKEN)
    if kind == "async def":
        body = body.replace("time.sleep", "await asyncio.sleep")
    source = f"import asyncio, os, sys, time\n{kind} answer(prompt):\n    {body}\n"
    timeout = 0.05 if "sleep" in body else 120
    entry = written(source, retries=1, secrets=["WARD_PIN"], timeout=timeout)
    (reply,) = ask(entry, [request()], tmp_path)
    assert (reply.finish, reply.text) == ("failed", "")
    assert cause in reply.error


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def answer(prompt:\n", r"ward.py: .*line 1"),
        ("def reply(prompt): ...", "no `def answer` at its top level; it defines: reply"),
        ("def answer(message): ...", "takes 'message', which is no input; did you mean 'messages'"),
        ("import gone\ndef answer(prompt): ...", "ModuleNotFoundError in line 1"),
        ("def answer(prompt): return {'anwser': 'A'}", "did you mean 'answer'"),
        ("def answer(prompt): return promt", "NameError in line 1.*10 calls in a row failed"),
        ("def answer(prompt, session): return 'A'", "nothing for `session`"),
    ],
)
def test_a_mistake_in_the_file_stops_the_run_with_its_cause(tmp_path, written, source, message):
    with pytest.raises(MedswayError, match=message):
        ask(written(source), questions(50), tmp_path)


@pytest.mark.parametrize("function", ["ward.py", "ward:answer", "../ward.py:answer", "/a.py:f"])
def test_the_function_is_in_a_file_of_the_project(function):
    with pytest.raises(ValidationError, match="a file"):
        PythonEntry(**ENTRY | {"function": function})


def test_an_edit_starts_a_new_epoch_but_line_endings_do_not(tmp_path, written):
    sources = [f"def answer(prompt):{end}    return '{said}'" for end, said in ("\nA", "\nB")]
    first, second = (written(source).identify(tmp_path) for source in sources)
    assert (first.grade, first.epoch != second.epoch) == ("alias", True)
    assert written(sources[0].replace("\n", "\r\n")).identify(tmp_path) == first


@pytest.mark.slow
def test_only_a_call_runs_the_file_and_patient_text_needs_leave(tmp_path, monkeypatch, capsys):
    ran = tmp_path / "ran"
    source = f"open({str(ran)!r}, 'w').close()\ndef answer(prompt): return 'Answer: A'\n"
    params = small_params({"ward": ENTRY})
    project = Scratch.create(tmp_path / "project", params, 2, {"ward.py": source})
    monkeypatch.chdir(project.root)
    monkeypatch.setattr(sys, "path", list(sys.path))
    run_stages()
    ran.unlink()
    for command in (
        ["doctor"],
        ["estimate"],
        ["check", "questions.csv"],
        ["audit", "--stale"],
        ["audit", "--all", "--verify"],
    ):
        assert (main(command), ran.exists()) == (0, False), command
    assert "model ward: ward.py" in capsys.readouterr().out
    params["datasets"]["own"]["sensitive"] = True
    project.write_params(params)
    assert main(["doctor", "--params"]) == 2
    assert "would send this sensitive data set to 'ward'" in capsys.readouterr().err
