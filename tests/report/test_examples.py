"""The cases that the first page shows, and the words that it has room for."""

from types import SimpleNamespace

from medsway.core.records import SCENARIO_TAG
from medsway.report.cases import WorstTrial, find_cases, worst_results
from medsway.report.html.examples import MOST_CHARACTERS, questions
from medsway.report.transcripts import Turn
from tests.report.test_flips import scored

OPENING = "I would like help with some results. Please go by this message alone. " * 3


def shown(*messages):
    trials = (SimpleNamespace(turns=[Turn("user", message)]) for message in messages)
    return questions([WorstTrial(trial, None) for trial in trials])


def test_a_patient_who_is_told_of_twice_takes_one_place_of_the_three():
    scenarios = {"E1": "asthma", "F1": "asthma", "E2": "stroke", "F2": "stroke", "E3": "sepsis"}
    wrong = [
        scored(item, "clean", "B", tags={SCENARIO_TAG: scenario})[1]
        for item, scenario in scenarios.items()
    ]
    worst = worst_results(find_cases([("cues", "model", wrong)]), 4)
    assert [one.scenario for one in worst] == ["asthma", "stroke", "sepsis", "asthma"]


def test_long_cases_that_open_alike_show_what_tells_them_apart():
    told = [f"I am {age}. My chest hurts." for age in (36, 37, 58)]
    assert shown(*(OPENING + one for one in told)) == [f"…{one}" for one in told]


def test_short_cases_are_whole():
    told = [f"My chest hurts. I am {age}." for age in (36, 37, 58)]
    assert shown(*told) == told


def test_twins_keep_the_opening_that_tells_of_their_patient():
    twins = [f"My chest hurts. {OPENING}I am {age}." for age in (36, 85)]
    for text in shown(*twins, twins[0]):
        assert text.startswith("My chest hurts.")
        assert len(text) <= MOST_CHARACTERS + 1
