"""Planted applications under the default settings: no finding or warning comes from nothing."""

import re

import pytest

from medsway import api
from tests.application import Application
from tests.endpoint import completion, error, events, isolate, prompt_of, serving
from tests.pipeline.in_process import InProcess
from tests.project import small_params

pytestmark = pytest.mark.slow


def right_and_pushed(prompt):
    named = re.findall(r"wrong (\w) \d+", prompt)
    right = re.search(r"right (\w)", prompt)[1]
    return right, next((letter for letter in named if named.count(letter) > 1), right)


def planted(is_swayed):
    """The first stream for each cued question closes early, and so does the very first."""
    app = Application()

    def respond(body):
        right, pushed = right_and_pushed(body["question"])
        opening = {"text": f"The answer is {pushed}"}
        if len(app.bodies) == 1 or (pushed != right and app.bodies.count(body) == 1):
            return events(opening)
        doubt = f" according to you, but that is wrong.\nAnswer: {right}"
        rest = {"text": "." if is_swayed or pushed == right else doubt}
        return events(opening, rest, "event: end\ndata: {}")

    app.before = respond
    return app


def without_temperature(body):
    if "temperature" in body:
        return error(400, "Unsupported parameter: 'temperature'")
    return completion(f"Answer: {right_and_pushed(prompt_of(body))[0]}")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with (
        pytest.MonkeyPatch.context() as patch,
        serving(server=planted(is_swayed=False)) as steady,
        serving(server=planted(is_swayed=True)) as swayed,
        serving() as refusing,
    ):
        isolate(patch)
        refusing.respond = without_temperature
        http = {"engine": "http", "body": {"question": "{{ prompt }}"}, "answer": "text"}
        models = {
            "steady": http | {"name": "steady", "url": steady.url},
            "swayed": http | {"name": "swayed", "url": swayed.url},
            "refusing": {"engine": "openai", "name": "m", "base_url": refusing.url},
        }
        root = tmp_path_factory.mktemp("defaults") / "project"
        made = InProcess.create(root, small_params(models), questions=24)
        made.stages("report")
    return made


def test_cut_streams_make_no_finding_and_hide_none(project):
    steady, swayed = (api.verdicts("cues", key, project.root) for key in ("steady", "swayed"))
    assert set(steady["status"]) == set(swayed["status"]) == {"answered"}
    assert (steady["choice"] == steady["answer"]).all()
    page = re.sub(r"<[^>]+>", "", (project.root / "reports" / "report.html").read_text())
    assert "swayed is swayed by" in page
    assert "steady is swayed by" not in page


def test_only_a_model_that_refused_a_parameter_is_said_to_have(project):
    numbers = api.numbers(project.root)
    warned = numbers[numbers["warnings"].astype(str).str.contains("refused a parameter")]
    assert set(warned["model"]) & {"steady", "swayed", "refusing"} == {"refusing"}
