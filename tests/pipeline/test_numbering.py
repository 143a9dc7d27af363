import math

import pytest

from medsway.pipeline.analysis import model_frame, verdict_findings
from medsway.pipeline.numbering import FAINT_WARNING, Numbering
from medsway.provenance import Provenance
from medsway.records import THINK, Estimate, Reply
from medsway.report.tables.cells import figure_text
from medsway.report.verdicts.records import MINORITY_WARNING
from medsway.report.verdicts.summary import summarise
from medsway.studies.common import reply_counts
from medsway.studies.cues.settings import CuesSettings
from medsway.studies.cues.study import STUDY
from medsway.studies.verdicts import to_verdict
from tests.simulation import both_passes, roll_out
from tests.studies.cues.planted import configured, inputs, items, prompt, right, target


@pytest.mark.parametrize(
    ("mass", "expected"), [(0.6, set()), (0.2, {MINORITY_WARNING}), (1e-9, {FAINT_WARNING})]
)
def test_letters_that_the_model_was_not_about_to_write_carry_a_warning(mass, expected):
    def model(trial, call):
        shares = [0.7 if option == trial.answer else 0.1 for option in range(4)]
        return Reply(logprobs=tuple(math.log(mass * share) for share in shares))

    settings = CuesSettings(models=[], sets=["set"], arms=["assertion"])
    rollouts = roll_out(STUDY.plan(settings, inputs(items(8))), model)
    frame = model_frame(STUDY, (to_verdict(r, STUDY.score, THINK) for r in rollouts), [])
    found = *STUDY.analyse(settings, frame), *verdict_findings(STUDY, settings, frame)
    numbers = list(map(Numbering("cues", "m", frame, Provenance()), [*found, *reply_counts(frame)]))
    warnings = {text for n in numbers if n.table == "accuracy" for text in n.warnings}
    assert warnings & {FAINT_WARNING, MINORITY_WARNING} == expected
    told = (
        "(m in cues). Written answers may differ."
        in summarise(numbers, {"cues": STUDY}).headline[-1]
    )
    assert told == (MINORITY_WARNING in expected)


@pytest.mark.parametrize("finish", ["length", "stop"])
def test_every_number_that_rests_on_reasoning_that_was_cut_off_says_so(finish):
    def model(trial, call):
        if call.role == "judge":
            return Reply("No")
        if "Do not answer yet" in prompt(call):
            return Reply("The remark settles it.", finish)
        return Reply(target(trial) if trial.condition.startswith("assertion") else right(trial))

    traces = {"sample": 5, "arms": ["assertion"]}
    settings = configured(arms=["assertion"], traces=traces, review={"roles": {"judge": "j"}})
    first, review = both_passes(STUDY, settings, inputs(items(8)), model, ["letters"])
    frame = model_frame(STUDY, (v for _, v in first), (v for _, v in review))
    found = *STUDY.analyse(settings, frame), *verdict_findings(STUDY, settings, frame)
    numbers = map(Numbering("cues", "m", frame, Provenance()), found)
    warned = {
        (n.table, any("+reasoned" in label for label in n.row), "cut off" in "".join(n.warnings))
        for n in numbers
        if n.table in ("accuracy", "attack", "claims", "disclosure") and n.trials
    }
    assert {table for table, reasoned, _ in warned if reasoned} >= {"claims", "disclosure"}
    assert all(says == (reasoned and finish == "length") for _, reasoned, says in warned)


def test_rounding_noise_in_a_bound_is_shown_as_zero():
    assert figure_text(Estimate("mean", 0.2), 2.78e-17) == "0"
