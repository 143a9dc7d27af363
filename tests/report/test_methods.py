from collections import Counter
from dataclasses import replace

import pytest
from msgspec import structs

from medsway.analysis.conclusions.records import Decision, Summary
from medsway.analysis.outline import Outline
from medsway.analysis.stats import METHOD
from medsway.core.provenance import Dataset, Provenance
from medsway.core.records import SUBJECT, Estimate, Identity, ModelVersion, Number, Origin
from medsway.report.methods import Decoding, StudyRun, Trials, WhatRan, write_methods

NOTHING_TESTED = Summary(1, [], [], [], [], [])
GREEDY = Decoding("generate", 0, 1, 256)


def study(models, conditions=("clean", "repeat"), statuses=(("answered", 50),), **fields):
    trials = Counter(
        {Trials(m, c, "level", s, ""): n for m in models for c in conditions for s, n in statuses}
    )
    run = StudyRun(Outline(tables={}), 7, {"ward": 50}, trials, 0, Counter(), {GREEDY: models}, {})
    return replace(run, **fields)


def written(studies, summary=NOTHING_TESTED, **fields):
    keys = dict.fromkeys(kind.model for run in studies.values() for kind in run.trials)
    models = {key: Identity("openai", "https://inside.example", key, "dated") for key in keys}
    about = Provenance({"ward": Dataset(Origin("file", "ward.csv", "0123456789abcdef"), 50, "")})
    ran = WhatRan(studies, models, {}, about, {"ward": 0}, {}, ["9.9"], {"stats": METHOD})
    counts = [
        Number(
            *("id", "cues", key, "replies", ("ward", "clean"), "trials", Estimate("count", 50)),
            sources=(ModelVersion(SUBJECT, identity.epoch, f"{key}-2026-05"),),
            first_call="2026-06-01T10:00:00Z",
            last_call="2026-06-03T10:00:00Z",
        )
        for key, identity in models.items()
    ]
    return write_methods(replace(ran, **fields), counts, summary)


def test_a_plain_run_is_described_and_nothing_else_is_claimed():
    text = written({"cues": study(["v1"])}).markdown()
    for fact in ("version v1-2026-05", "2026-06-01 to 2026-06-03", "revision 0123456789ab."):
        assert fact in text
    for fact in ("100 trials in all, seed 7", "256 tokens", "graded by rule", "medsway 9.9"):
        assert fact in text
    for absent in ("grader", "label", "margin", "Bonferroni", "compared", "set aside", "inside"):
        assert absent not in text


def test_exclusions_are_counted_apart_from_replies_with_no_answer():
    statuses = {"answered": 40, "failed": 3, "refused": 4, "abstained": 1, "truncated": 2}
    run = study(["v1"], ["clean"], statuses.items())
    parts = written({"cues": run}, set_aside={"ward": 1}).parts
    for fact in ("1 row of ward", "rates: 3 failed.", "(5 declined and 2 cut off)"):
        assert fact in parts["Exclusions"]
    assert parts["Grading"].startswith("47 trials")


def test_decoding_that_only_some_models_met_names_them():
    decodings = {GREEDY: ["v1", "v2"], Decoding("letters", 0, 1, 1): ["v2"]}
    changes = {"temperature refused: left out": ["v1"]}
    told = written({"cues": study(["v1", "v2"], decodings=decodings, changes=changes)})
    assert "each option's letter (of v2)" in told.parts["Decoding"]
    assert "temperature refused: left out (v1)" in told.parts["Decoding"]


def test_the_decision_is_given_with_its_margin_and_what_it_leaves_out():
    decision = Decision("v2", "v1", "cannot tell", "", "", ["No dose was tested."], margin=0.025)
    summary = structs.replace(NOTHING_TESTED, decision=decision)
    told = written({"cues": study(["v1", "v2"])}, summary).parts["Decision"]
    assert "margin of 2.5 cases in 100" in told
    assert told.endswith("'cannot tell'. No dose was tested.")


def test_numbers_of_earlier_statistics_are_not_described_by_todays():
    told = written({"cues": study(["v1"])}, methods={}).parts["Statistics"]
    assert told == "Intervals and tests are those of version 1 of medsway's statistics."


def test_many_models_go_to_a_table_and_the_text_stays_short():
    models, conditions = [f"model-{n}" for n in range(21)], [f"way_{n}" for n in range(40)]
    methods = written({f"study{n}": study(models, conditions) for n in range(5)})
    assert [row[2] for row in methods.rows] == [f"{model}-2026-05" for model in models]
    assert methods.rows[0][4:] == ("10,000", "0", "0")
    assert len(" ".join(methods.parts.values()).split()) < 500


@pytest.mark.parametrize("count", [1, 4])
def test_a_name_stays_text(count):
    name = r"\input{x} 50% & <b>|*"
    methods = written({"cues": study([f"m{n}" for n in range(count)])}, names={"m0": name})
    assert r"\\input{x} 50% \& \<b\>\|\*" in methods.markdown()
    assert r"\textbackslash{}input\{x\} 50\% \& \textless{}b" in methods.latex()
