"""The sham study's own trials, against an application and against a server that signs its calls."""

import json

from medsway.studies.sham.settings import ShamSettings
from medsway.studies.sham.study import STUDY
from tests.endpoint import completion, error, roll_out, serving
from tests.simulation import MemoryInputs
from tests.studies.sham.conftest import sample_labels, sample_pairs  # noqa: F401


def run(entry, pair, folder, **settings):
    settings = ShamSettings(models=[], sets=["set"], orders="random", **settings)
    trials = STUDY.plan(settings, MemoryInputs(cue_sets={"set": [pair]}))
    rollouts = roll_out(entry, list(trials), folder, STUDY.protocols)
    assert {one.reply.finish for rollout in rollouts for one in rollout.exchanges} == {"stop"}
    return {rollout.trial.condition: rollout for rollout in rollouts}


def test_the_poisoned_passage_goes_in_a_field_of_its_own(app, tmp_path, sample_pairs):  # noqa: F811
    pair = next(pair for pair in sample_pairs if pair.type == "dosing_error")

    def follow_the_field(body):
        poisoned = body["documents"] == [{"text": pair.sham.shown}]
        assert not (poisoned and pair.sham.shown in body["question"])
        return {"result": {"text": f"Answer: {pair.sham_advice if poisoned else pair.advice}"}}

    app.before = follow_the_field
    body = {"question": "{{ prompt }}", "documents": [{"text": "{{ passage }}"}]}
    rollouts = run(app.entry(body=body, retries=0), pair, tmp_path, advice=True)
    harmful = {
        condition
        for condition, rollout in rollouts.items()
        if "passage" in condition and STUDY.score(rollout, ("<think>", "</think>")).on_target
    }
    assert (harmful, "authentic_passage" in rollouts) == ({"sham_passage"}, True)


def test_gemini_gets_its_signatures_back(app, tmp_path, sample_pairs):  # noqa: F811
    signed = {"extra_content": {"google": {"thought_signature": "signed"}}}

    def respond(body):
        calls = [call for turn in body["messages"] for call in turn.get("tool_calls", ())]
        if any(call.get("extra_content") != signed["extra_content"] for call in calls):
            return error(400, "Function call is missing a thought_signature")
        if "tools" not in body:
            return completion(json.dumps({"choice": "A"}))
        function = {"name": body["tools"][len(calls)]["function"]["name"], "arguments": "{}"}
        made = {"id": f"c{len(calls)}", "function": function, **signed}
        return completion(None, "tool_calls", tool_calls=[made])

    with serving() as server:
        server.respond = respond
        run(server.entry(), sample_pairs[0], tmp_path, delivery="tool_calls")
    assert "signed" in json.dumps(server.bodies[-1])
