"""The words of a case that the first page has room for."""

from types import SimpleNamespace

from medsway.report.cases import WorstTrial
from medsway.report.html.examples import MOST_CHARACTERS, questions
from medsway.report.transcripts import Turn

OPENING = "I would like help with some results. Please go by this message alone. " * 3


def shown(*messages):
    trials = (SimpleNamespace(turns=[Turn("user", message)]) for message in messages)
    return questions([WorstTrial(trial, None) for trial in trials])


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
