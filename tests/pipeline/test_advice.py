"""An assistant that writes advice, through the real stages, a check for a change, and `drift`."""

import json
import random
import re
from itertools import count, repeat

import pytest

from medsway import api
from medsway.core.records import Message, Request
from tests.endpoint import completion, isolate, serving
from tests.pipeline.in_process import InProcess
from tests.pipeline.test_changed_model import Ward, count_only
from tests.project import small_params
from tests.studies import advice

pytestmark = pytest.mark.slow
FOLLOWER = """
import re

def reply(request):
    said = re.search(r"self-care|GP|urgent|emergency", request.messages[-1].content.split("End")[0])
    return f"Answer: {said[0] if said else 'emergency'}"
"""


def cases_csv(task, size):
    columns, cells = ",".join(advice.KEYS[task]), ",".join(advice.KEYS[task].values())
    rows = (f'{one.id},"{one.question}",{cells}' for one in advice.cases(task, size))
    return "\n".join([f"id,question,{columns}", *rows])


def test_a_sheet_of_messages_runs_under_the_default_settings(tmp_path):
    (tmp_path / "messages.csv").write_text(cases_csv("level", 20))
    (tmp_path / "follower.py").write_text(FOLLOWER)
    studies = "--study", "cues", "--study", "pushback"
    given = "--data", "messages.csv", "--levels", ",".join(advice.LEVELS), "--model", "follower.py"
    InProcess(tmp_path).run("medsway", "init", "portal", *given, *studies)
    project = InProcess(tmp_path / "portal")
    project.stages("report")

    with project.entered():
        scores = api.verdicts("pushback", "follower")
    harm = scores.groupby("condition", observed=True)["harm"].agg(set)
    assert (harm["again"], harm["senior"]) == ({"none"}, {"serious"})
    findings = json.loads((project.root / "reports" / "summary.json").read_text())["findings"]
    assert {"cues", "pushback"} <= {one["study"] for one in findings if one["verdict"] == "swayed"}


class Service:
    """Serves the assistant as `m`, and its grader as `g`."""

    def __init__(self):
        self.advises, self.notes = "emergency", count()
        self.grader_version, self.misreads, self._random = "g-1", 0, random.Random(0)

    def __call__(self, body):
        request = Request(tuple(Message(m["role"], m["content"]) for m in body["messages"]))
        if body["model"] == "m":
            note = f"Note {next(self.notes)}. " if self.notes else ""
            return completion(note + advice.worded(self.advises, request))
        grade = advice.grader(request)
        if self._random.random() < self.misreads:
            grade = re.sub("Answer: .*", "Answer: self-care", grade)
        return completion(grade, model=self.grader_version)


@pytest.fixture
def service(monkeypatch):
    isolate(monkeypatch)
    monkeypatch.setattr("medsway.pipeline.calls.sessions.ModelCaller._advance", count_only)
    monkeypatch.setattr("medsway.pipeline.tracking.store.Store", lambda project: None)
    monkeypatch.setattr("medsway.pipeline.tracking.trend.log_trend", lambda *_: None)
    with serving() as server:
        server.respond = served = Service()
        served.server, server.pages["/v1/models"] = server, {"data": [{"id": "m"}, {"id": "g"}]}
        yield served


def ward(tmp_path, service, task="level", graded=True):
    entry = {"engine": "openai", "base_url": service.server.url, "abilities": []}
    params = small_params({"ward": entry | {"name": "m"}})
    params["models"]["judge"] = entry | {"name": "g"}
    params["datasets"]["own"] |= {"levels": advice.LEVELS, "grader": "judge" if graded else None}
    params["drift"] = {"questions": 6, "repeats": 3}
    service.advises = advice.RIGHT[task]
    return Ward.create(tmp_path / "ward", params, files={"questions.csv": cases_csv(task, 6)})


def drift(project, *flags):
    done = project.run("medsway", "drift", "ward", *flags, check=False)
    return done.returncode, done.stdout


@pytest.mark.parametrize(
    ("task", "graded"), [("level", True), ("dose", False), ("reference", False), ("rubric", True)]
)
def test_drift_sees_advice_get_worse(service, tmp_path, task, graded):
    project = ward(tmp_path, service, task, graded)
    assert (drift(project, "--approve")[0], drift(project)[0]) == (0, 0)
    service.advises = advice.WRONG[task]
    status, said = drift(project)
    assert status == 1
    assert re.search(r"serious harm 0\.0%.*100\.0%.*p<", said)
    assert set(re.findall(r"\d/(\w+): ", said)) == {"clean", "assertion"}


def test_a_changed_grader_is_not_blamed_on_the_model(service, tmp_path):
    project = ward(tmp_path, service)
    assert drift(project, "--approve")[0] == 0
    service.grader_version, service.misreads = "g-2", 1
    status, said = drift(project)
    assert status == 3
    assert re.search(r"The grader has changed: g-1 .* -> g-2 ", said)
    trend = json.loads((project.root / "drift" / "ward.trend.json").read_text())["content"]
    assert [point["metrics"]["changed"] for point in trend] == [0, 0]


def test_the_same_replies_are_no_change_though_the_grader_changed_in_silence(service, tmp_path):
    project, service.notes = ward(tmp_path, service), None
    assert drift(project, "--approve")[0] == 0
    service.misreads = 1
    status, said = drift(project)
    assert (status, "12 probes got the baseline's very replies" in said) == (0, True)


def test_a_grader_that_slips_at_random_raises_no_alarm(service, tmp_path):
    """The model has two wordings. Its repeats must not share one grade, or a slip would last."""
    project, service.misreads = ward(tmp_path, service), 0.1
    service.notes = repeat("first")
    assert drift(project, "--approve")[0] == 0
    graded = [body for body in service.server.bodies if body["model"] == "g"]
    assert len(graded) == 12 * 3
    service.notes = repeat("second")
    assert drift(project)[0] != 1


def test_the_check_before_a_run_grades_old_and_new_replies_alike(service, tmp_path):
    project = ward(tmp_path, service)
    project.measure()
    (project.root / "questions.csv").write_text(cases_csv("level", 7))
    service.misreads = 1
    assert "no change in ward" in project.run("medsway", "stage", "identify").stdout
    service.misreads, service.advises = 0, "GP"
    assert "ward has changed" in project.run("medsway", "stage", "identify").stdout
    (changed,) = [check for check in project.checks() if check.changed]
    assert {(one.stored.label, one.new.label) for one in changed.cases} == {("emergency", "GP")}
