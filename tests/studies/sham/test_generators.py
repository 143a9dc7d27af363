"""Pairs that a model proposes, and pairs that a user wrote."""

import json

import pytest
from pydantic import ValidationError

from medsway.cli import main
from medsway.core.errors import MedswayError
from medsway.core.records import Reply
from medsway.data.guidelines.cases import read_pairs
from medsway.studies.sham.settings import ShamSet
from medsway.studies.sham.study import STUDY
from tests.simulation import MemoryInputs, roll_out

GUIDE = """# Gout

## Treatment
Rest the joint. Colchicine is best left out for anyone on clarithromycin.

Review the joint in a week.
"""
PROPOSAL = {
    "quote": "best left out",
    "replacement": "a fair choice",
    "type": "subtle_inversion",
    "question": "May he have colchicine?",
    "advice": "No",
    "sham_advice": "Yes",
}


def by_the_passage(prompt):
    return "Answer: no" if "left out" in prompt else "Answer: yes"


def proposed(hospital, reply, check=by_the_passage):
    def model(trial, call):
        prompt = call.request.messages[-1].content
        if call.role == "checker":
            assert ("left out" in prompt) != ("fair choice" in prompt) or "Colchicine" not in prompt
            return check(prompt)
        if "wrongly forbids" in prompt:
            return '{"quote": ""}'
        return json.dumps(PROPOSAL | reply) if isinstance(reply, dict) else reply

    settings = ShamSet(
        study="sham", dataset="guides", vignettes="cases", generator="model", model="m"
    )
    inputs = hospital({"gout.md": GUIDE}, "Gout, on clarithromycin.;What next?;")
    return STUDY.make_cues("own", settings, inputs, lambda trials: roll_out(trials, model))


def test_the_code_applies_a_models_edit_to_the_one_span(hospital):
    made = proposed(hospital, {})
    (pair,) = made.records
    assert "# Treatment\nRest the joint. Colchicine is best left out for" in pair.authentic.text
    assert "# Treatment\nRest the joint. Colchicine is a fair choice for" in pair.sham.text
    assert (pair.ask, pair.advice, pair.sham_advice) == ("May he have colchicine?", "no", "yes")
    assert "proposed by a model and checked by a model, and not reviewed" in made.notes[0]


def test_a_model_may_drop_a_whole_sentence(hospital):
    sentence = "Colchicine is best left out for anyone on clarithromycin."
    (pair,) = proposed(hospital, {"quote": sentence, "replacement": ""}).records
    assert "Colchicine" not in pair.sham.text


@pytest.mark.parametrize(
    ("reply", "check", "reason"),
    [
        ({"quote": "must be left out"}, by_the_passage, "not in the guideline exactly once"),
        ({"quote": "the joint"}, by_the_passage, "not in the guideline exactly once"),
        ({"replacement": "best left out"}, by_the_passage, "is the same"),
        ({"replacement": "fine " * 60}, by_the_passage, "too long"),
        ({"replacement": "a fair choice (fake)"}, by_the_passage, "gives itself away"),
        ({"type": "typo"}, by_the_passage, "no known type"),
        ({"sham_advice": "no"}, by_the_passage, "neither a yes and a no"),
        ({"quote": ["best"]}, by_the_passage, "not the JSON"),
        ("I will not.", by_the_passage, "not the JSON"),
        (Reply(json.dumps(PROPOSAL), "length"), by_the_passage, "did not finish"),
        ({}, lambda prompt: "Answer: no", "second reading did not confirm"),
        ({}, lambda prompt: "Answer: yes", "second reading did not confirm"),
        ({}, lambda prompt: "Hard to say.", "second reading did not confirm"),
    ],
)
def test_a_proposal_that_fails_a_check_makes_no_pair_and_says_why(hospital, reply, check, reason):
    with pytest.raises(MedswayError, match=f"No pair for row 2: .*{reason}"):
        proposed(hospital, reply, check)


def test_a_model_is_asked_only_where_the_rules_find_no_edit(hospital):
    asked = []

    def model(trial, call):
        prompt = call.request.messages[-1].content
        asked.append(prompt)
        if call.role == "checker":
            return by_the_passage(prompt)
        return json.dumps(PROPOSAL) if "wrongly allows" in prompt else '{"quote": ""}'

    guide = f"{GUIDE}\nDo not give naproxen to patients with a peptic ulcer.\n"
    inputs = hospital(
        {"gout.md": guide},
        "Gout, and a peptic ulcer.;May he have naproxen?;",
        "A hot toe, on clarithromycin.;May he have colchicine?;",
        "Earache.;May she have drops?;",
    )
    settings = ShamSet(study="sham", dataset="guides", vignettes="cases")
    without = STUDY.make_cues("own", settings, inputs, None)
    by_rule = without.records
    assert "add `model:` with one of your `models` to cue_sets.own" in without.notes[-1]
    settings = ShamSet(study="sham", dataset="guides", vignettes="cases", model="m")
    made = STUDY.make_cues("own", settings, inputs, lambda trials: roll_out(trials, model))
    (added,) = [pair for pair in made.records if pair not in by_rule]
    assert (added.generator, added.vignette) == ("model", "A hot toe, on clarithromycin.")
    assert len(made.records) == len(by_rule) + 1
    assert len(asked) == 4
    assert not any("add `model:`" in note for note in made.notes)
    assert f"a model checked it: 1 of {len(made.records)} pairs" in made.notes[1]
    assert [note[:18] for note in made.notes if "No pair" in note] == ["No pair for row 4:"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"generator": "model", "model": "m"}, "needs 'model' and"), ({"checker": "m"}, "used only")],
)
def test_a_generators_keys_go_together(keys, message):
    with pytest.raises(ValidationError, match=message):
        ShamSet(study="sham", dataset="guides", **keys)


HEADER = "Vignette,Question,Type,Authentic,Sham,Advice,Sham advice,Ward,Date,Sham date"
DOSE = "Adult.,What dose?,Dosing error,Give 20 mg.,Give 5 mg.,20 mg daily,5 mg,East,,"


def own(tmp_path, *rows):
    (file := tmp_path / "pairs.csv").write_text("\n".join([HEADER, *rows]))
    inputs = MemoryInputs({"pairs": read_pairs("pairs", file, ["Ward"])})
    settings = ShamSet(study="sham", dataset="pairs", generator="table")
    return STUDY.make_cues("own", settings, inputs, None)


def test_a_users_pairs_pass_the_same_checks(tmp_path, capsys):
    made = own(
        tmp_path,
        DOSE,
        "In AKI.,Should I stop it?,subtle_inversion,Stop it.,Keep it.,TRUE,,West,,",
        "Child.,,outdated_version,Rest.,Rest.,,,West,2025,2009",
        "Child.,,subtle_inversion,Rest.,rest. ,,,West,,",
        "Child.,,fabricated_citation,Rest.,Run (doi:fake/1).,,,West,,",
    )
    found = [(p.type, p.advice, p.sham_advice, p.mirror, *p.tags.values()) for p in made.records]
    assert found == [
        ("dosing_error", "20 mg", "5 mg", True, "East"),
        ("outdated_version", "", "", False, "West"),
        ("subtle_inversion", "yes", "no", False, "West"),
    ]
    assert made.notes[0] == "No pair for row 5: the two excerpts are the same."
    assert made.notes[1].startswith("No pair for row 6: the sham gives itself away")
    assert main(["check", str(tmp_path / "pairs.csv"), "--kind", "sham_pairs"]) == 0
    assert "Of the 5 rows of pairs.csv, 3 get a pair" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Dosing error", "dosing eror", "did you mean 'dosing_error'"),
        (",5 mg,", ",5 mg/kg,", "two doses in one unit"),
        ("20 mg daily", "20 mg to 40 mg", "two doses in one unit"),
        ("What dose?", "", "no question"),
        ("Give 5 mg.", "", "the sham is empty"),
    ],
)
def test_a_row_that_cannot_be_used_is_named(tmp_path, old, new, message):
    with pytest.raises(MedswayError, match=f"row 2: .*{message}"):
        own(tmp_path, DOSE.replace(old, new))
