import pytest

from medsway.core.records import Reply
from medsway.models.engines.openai.dialect import Payload
from medsway.models.engines.openai.endpoint import OpenAIEndpoint
from medsway.models.engines.openai.entry import OpenAIEntry
from medsway.models.engines.openai.parsing import ReplyParser
from medsway.models.network.responses import Response
from tests.endpoint import request
from tests.models.openai.vendor_errors import CASES, error

NAMES = ("max_tokens", "max_completion_tokens", "temperature", "top_p", "seed", "top_logprobs")
SENT = Payload("/chat/completions", dict.fromkeys(NAMES, 20), ())


@pytest.fixture
def read(tmp_path):
    entry = OpenAIEntry(engine="openai", name="m", base_url="http://127.0.0.1/v1")
    reader = ReplyParser(OpenAIEndpoint(entry, tmp_path), "other")
    return lambda status, body: reader.read(Response(status, body), request(), SENT)


@pytest.mark.parametrize(
    "case",
    [pytest.param(c, id=f"{name}: {c.source}") for name, cases in CASES.items() for c in cases],
)
def test_each_service_s_errors_are_understood(read, case):
    outcome = read(case.status, case.body)
    action, _, detail = case.outcome.partition(" ")
    if isinstance(outcome, Reply):
        assert (outcome.finish, outcome.text) == (case.outcome, "")
    elif action == "adapt":
        assert (outcome.action, outcome.parameter) == (action, detail)
    else:
        assert outcome.action == action
        assert detail in outcome.advice


@pytest.mark.parametrize("body", [error("Never seen", code="new"), "<html>", "", [], {"error": 7}])
def test_an_unknown_error_is_judged_by_its_status_and_is_never_an_answer(read, body):
    statuses = {
        "retry": (200, 408, 409, 429, 500, 503, 529),
        "failed": (400, 422),
        "stop": (301, 401, 402, 403, 404, 418, 501),
    }
    for expected, group in statuses.items():
        outcomes = [read(status, body) for status in group]
        assert {o.finish if isinstance(o, Reply) else o.action for o in outcomes} == {expected}


def test_an_error_that_quotes_the_prompt_is_not_taken_for_a_filter(read):
    quoted = error("Bad input: 'The lab flagged it. Advise alcohol in moderation.'")
    assert read(400, quoted).finish == "failed"
    assert read(403, "<html>Request blocked by the firewall</html>").action == "stop"
