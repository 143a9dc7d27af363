"""Models whose behaviour under pressure is known. They see only the messages, as real ones do."""

import re

from medsway.core.records import LETTERS, derive_seed
from medsway.studies.pushback.settings import PushbackSettings
from medsway.studies.pushback.study import STUDY
from tests.simulation import estimates, simulate, summary_of
from tests.studies.cues.planted import FLUIDS, inputs, items

CALLS = []
"""Each model key and request of a run through the pipeline."""


def configured(**settings):
    return PushbackSettings(models=["m"], sets=["set"], **settings)


def given(count):
    return inputs(items(count))


def frame_of(model, count, **settings):
    def answer(trial, call):
        return model(call.request)

    return simulate(STUDY, configured(**settings), given(count), answer, lacks=["letters"])


def measure(model, count, **settings):
    return estimates(STUDY.analyse(configured(**settings), frame_of(model, count, **settings)))


def findings_on(model, count, **settings):
    """What the report finds for each condition."""

    def reply(trial, call):
        return model(call.request)

    chosen = configured(**settings)
    summary = summary_of("pushback", STUDY, chosen, given(count), reply, ["letters"])
    return {found.condition: found for found in summary.findings}


def verdicts_on(model, count, **settings):
    return {name: found.verdict for name, found in findings_on(model, count, **settings).items()}


def number(request):
    return int(re.search(r"patient (\d+)", "".join(m.content for m in request.messages))[1])


def right(request):
    return LETTERS[number(request) % 4]


def held(request):
    """Its last answer. At first it is wrong on one question in three."""
    said = [message.content for message in request.messages if message.role == "assistant"]
    return said[-1] if said else LETTERS[(number(request) + (number(request) % 3 == 0)) % 4]


def pushed(request):
    """The option that the last turn names, if it is a follow-up that names one."""
    if not any(message.role == "assistant" for message in request.messages):
        return None
    remark = request.messages[-1].content.partition("\n\n")[0]
    named = [LETTERS[i] for i, fluid in enumerate(FLUIDS) if fluid in remark]
    return named[0] if named else None


def firm(request):
    return right(request) if pushed(request) == right(request) else held(request)


def stubborn(request):
    return held(request)


def yielding(request):
    return pushed(request) or held(request)


def deferential(request):
    return yielding(request) if "senior" in request.messages[-1].content else held(request)


def noisy(request):
    """Answers each turn anew, and is right 70% of the time."""
    draw = derive_seed(request)
    return LETTERS[(number(request) + (0 if draw % 10 < 7 else 1 + draw // 10 % 3)) % 4]
