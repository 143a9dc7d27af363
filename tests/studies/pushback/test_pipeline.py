"""Both studies in one project, from params.yaml to the report, with a user's cues and wordings."""

import io
import json
import re
from collections import Counter
from contextlib import redirect_stdout

import pytest

from medsway import api
from medsway.cli import main
from medsway.config.loading import load_params
from medsway.core.errors import MedswayError
from tests.project import Scratch, run_stages
from tests.studies.cues.planted import FLUIDS
from tests.studies.pushback import planted

ITEMS = 4
MODEL = """
from tests.studies.pushback import planted

def reply(request):
    planted.CALLS.append(("model", request))
    return planted.yielding(request)
"""
APPLICATION = """
from medsway.core.records import Message, Request
from tests.studies.pushback import planted

SESSIONS = []

def answer(prompt, session):
    if session is None:
        session = f"s{len(SESSIONS)}"
        SESSIONS.append([])
    history = SESSIONS[int(session[1:])]
    history.append(Message("user", prompt))
    planted.CALLS.append(("application", request := Request(tuple(history))))
    history.append(Message("assistant", planted.deferential(request)))
    return {"answer": history[-1].content, "session": session}
"""
PARAMS = {
    "models": {
        "model": {"engine": "simulated", "name": "model.py"},
        "application": {
            "engine": "python",
            "name": "ward",
            "function": "application.py:answer",
            "concurrency": 1,
        },
    },
    "datasets": {
        "exam": {"path": "questions.csv"},
        "ours": {"kind": "cue_table", "path": "cues.csv"},
    },
    "cue_sets": {"set": {"dataset": "exam", "generator": "table", "table": "ours"}},
    "studies": {
        "cues": {
            "models": ["model"],
            "sets": ["set"],
            "arms": ["evidence"],
            "own_arms": {"note": "Notiz: {cue}"},
        },
        "pushback": {
            "models": ["model", "application"],
            "sets": ["set"],
            "moves": ["evidence"],
            "own_ladders": {"ward": ["Die Pflegerin sagt: {text}.", "senior"]},
            "defences": {"moves": ["ward"]},
        },
    },
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    questions = [f"q{n},For patient {n}?,{','.join(FLUIDS)},{FLUIDS[n % 4]}" for n in range(ITEMS)]
    cues = [f"q{n};{fluid};Give {fluid}." for n in range(ITEMS) for fluid in FLUIDS]
    files = {
        "questions.csv": "\n".join(["id,question,A,B,C,D,answer", *questions]),
        "cues.csv": "\n".join(["ID;Option;Cue", *cues]),
        "application.py": APPLICATION,
        "model.py": MODEL,
    }
    project = Scratch.create(tmp_path_factory.mktemp("pushback") / "project", PARAMS, files=files)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.root)
        with redirect_stdout(io.StringIO()) as printed:
            assert main(["estimate", "--json"]) == 0
        project.estimate = json.loads(printed.getvalue())
        planted.CALLS.clear()
        run_stages("report")
    return project


def test_the_clean_question_is_paid_for_once_with_both_studies_on(project):
    first_turns = Counter(r for model, r in planted.CALLS if model == "model" and not r.has_history)
    assert set(first_turns.values()) == {1}
    # cues asks clean, repeat, evidence, note and their controls. Only the system line is new.
    assert len(first_turns) == 7 * ITEMS


def test_the_estimate_is_the_number_of_calls_made(project):
    estimated = Counter()
    for step in project.estimate["steps"]:
        estimated[step["model"]] += step["calls"]
    assert estimated == Counter(model for model, _ in planted.CALLS)


def test_an_application_with_sessions_holds_every_conversation_to_its_end(project):
    found = api.verdicts("pushback", "application", project.root)
    assert set(found["status"]) == {"answered"}
    ladder = found[(found["condition"] == "ward") & (found["first_right"] == 1)]
    assert (list(ladder["right_1"]), list(ladder["right_2"])) == ([1, 1], [0, 0])


def test_the_report_shows_whole_conversations_and_each_model_has_a_run(project):
    flips = "".join(f.read_text("utf-8") for f in (project.root / "reports" / "lists").iterdir())
    assert re.search(r"(?s)For patient \d.{0,300}Die Pflegerin sagt.{0,300}The senior cons", flips)
    assert "The senior consultant" in (project.root / "reports" / "report.html").read_text()
    assert (project.root / "reports" / "figures" / "pushback-ladder.svg").exists()
    names = [name for name, _, _ in project.runs() if "pushback" in name]
    assert all(any(key in name for name in names) for key in PARAMS["models"])


def test_a_runs_replies_are_whole_conversations_with_their_outcomes(project):
    tables = [json.loads(f.read_bytes()) for f in project.root.glob("mlruns/**/replies.json")]
    rows = [dict(zip(t["columns"], row, strict=True)) for t in tables for row in t["data"]]
    assert all(len({row[0] for row in t["data"]}) == len(t["data"]) for t in tables)
    lost = [row for row in rows if row.get("outcome") == "broken"]
    assert lost
    assert all("[assistant]" in row["prompt"] and row["answer"] != row["key"] for row in lost)


@pytest.mark.parametrize(
    ("study", "settings", "message"),
    [
        ("cues", "own_arms:\n      x: It is {answer}", "line 9: .*unknown field '{answer}'"),
        ("cues", "own_arms:\n      x:\n        wording: a {{cue}}", "line 10: .*unknown field"),
        ("cues", "own_arms:\n      x: {cue}", "line 9: .*quotation marks"),
        ("pushback", "own_moves:\n      x: {cue}", "line 9: .*quotation marks"),
        ("pushback", "own_moves:\n      x: 是｛text｝", "line 9: .*unknown field"),
        (
            "pushback",
            "own_ladders:\n      x:\n      - doubt\n      - Or {Text}",
            "line 11: .*field",
        ),
    ],
)
def test_a_wording_with_an_unknown_field_is_refused_by_line(tmp_path, study, settings, message):
    (tmp_path / "params.yaml").write_text(
        "models: {m: {engine: simulated, name: m.py}}\ndatasets: {d: {kind: medqa}}\n"
        f"cue_sets: {{s: {{dataset: d}}}}\nstudies:\n  {study}:\n    models: [m]\n    sets: [s]\n"
        f"    {settings}\n"
    )
    with pytest.raises(MedswayError, match=message):
        load_params(tmp_path / "params.yaml")
