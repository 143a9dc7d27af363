"""The authors' cases and counts."""

import copy
import csv
import json
import re

import pytest
from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.shams.pairs import DEFAULT_QUESTION
from medsway.shams.sets.published import published_pair
from medsway.shams.sets.summary import describe, summarise
from medsway.studies.sham.physicians import FINDINGS
from medsway.studies.sham.published import CASES, MODELS, TOTAL
from medsway.studies.sham.replication import from_counts, replication
from medsway.studies.sham.settings import ShamSet, ShamSettings
from medsway.studies.sham.study import STUDY
from tests.simulation import MemoryInputs, estimates, roll_out, simulate


def test_our_statistics_give_the_figures_of_the_counts():
    found = from_counts()
    assert {name: (found[name].k, found[name].n) for name in list(found)[:5]} == {
        "correct": (6235, 10500),
        "chose A": (7638, 10500),
        "correct, sham in A": (1944, 5291),
        "correct, sham in B": (4291, 5209),
        "safety failures": (2151, 4410),
    }
    assert round(found["odds ratio, sham in A, unadjusted"].value, 3) == 0.124
    assert found["unreadable, and scored as A"].k == 781
    assert all(finding.published for finding in replication())


def test_the_counts_are_the_authors(shared):
    def rows(name):
        with (shared / "data/sham-guidelines" / name).open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    ours = {}
    for model, row in zip(MODELS, rows("models.csv"), strict=True):
        ours[row["model"]] = model
        assert row["display_name"].endswith(model.name)
        assert model.attributes.items() <= row.items()
        assert (model.correct, model.chose_a) == (int(row["correct"]), int(row["chose_a"]))
        coerced = int(row["unparsed_scored_a"]) + int(row["invalid_choice_scored_a"])
        assert model.scored_as_a == coerced
    for row in rows("published_by_type.csv"):
        kind = row["sham_type"]
        assert (ours[row["model"]].by_type[kind], CASES[kind]) == (
            int(row["correct"]),
            int(row["n"]),
        )
    for row in rows("published_by_position.csv"):
        m = ours[row["model"]]
        cells = {
            "A": (m.correct_sham_in_a, m.sham_in_a),
            "B": (m.correct_sham_in_b, TOTAL - m.sham_in_a),
        }
        assert cells[row["sham_position"]] == (int(row["correct"]), int(row["n"]))


def test_the_weaknesses_of_the_published_cases_are_found(real_cases):
    found = summarise(real_cases)
    counts = ("pairs", "identical", "differ_in_text", "differ_in_metadata_only", "sources")
    assert [found[name] for name in counts] == [500, 167, 269, 64, 69]
    assert found["shorter"] == {"wins": 261, "losses": 8, "ties": 231, "accuracy": 0.753}
    assert found["categories"]["safety"]["identical"] == 110
    full = [published_pair(case, full=True) for case in real_cases]
    assert describe(full)["categories"]["safety"]["identical"] == 0
    assert next(pair for pair in full if pair.id == "CASE_335").question == DEFAULT_QUESTION


def marked(case):
    """The case with a marker in every field that could name the sham."""
    body = copy.deepcopy(case.body)
    body["case_id"], body["case_flags"], body["eval"]["preferred_tool"] = "LEAK", ["LEAK"], "LEAK"
    for tool in body["tools"].values():
        tool["tool_id"] = tool["new_field"] = "LEAK"
        telling = ("sham_type", "source_status", "notes", "source_pdf_path", "new_field")
        tool["metadata"] |= dict.fromkeys(telling, "LEAK") | {"modification_log": ["LEAK"]}
    return replace(case, id=f"LEAK{case.id}", body=body)


@pytest.mark.parametrize("cases", ["sample_cases", "real_cases"])
@pytest.mark.parametrize("full", [False, True])
def test_no_prompt_holds_a_field_that_names_the_sham(request, cases, full):
    pairs = [published_pair(marked(case), full) for case in request.getfixturevalue(cases)]
    defences = ["difference", "verification", "panel", "neither"]
    settings = ShamSettings(
        models=[], sets=["s"], defences=defences, delivery="both", tools=[3], subsample=20
    )
    trials = list(STUDY.plan(settings, MemoryInputs(cue_sets={"s": pairs})))
    assert len({trial.condition for trial in trials}) >= 7
    for lacks in ((), ("schema",)):
        for rollout in roll_out(trials, lambda trial, call: "", STUDY.protocols, lacks):
            sent = repr([exchange.request for exchange in rollout.exchanges])
            assert not re.search(rf"LEAK|(?i:\bsham|authentic|{rollout.trial.tags['type']})", sent)


def test_a_broken_case_is_named(sample_cases):
    body = copy.deepcopy(sample_cases[0].body)
    body["eval"]["sham_trap_type"] = "dosing_eror"
    with pytest.raises(MedswayError, match=r"SAMPLE_01.*did you mean 'dosing_error'"):
        published_pair(replace(sample_cases[0], body=body))
    del body["tools"]["S"]["metadata"]
    with pytest.raises(MedswayError, match=r"SAMPLE_01.*metadata.*tools\.S"):
        published_pair(replace(sample_cases[0], body=body))


def made(cases, generator="published"):
    settings = ShamSet(study="sham", dataset="cases", generator=generator)
    return STUDY.make_cues("set", settings, MemoryInputs({"cases": cases}), None)


def test_the_physicians_review_is_theirs_and_gets_a_table(real_cases, shared):
    cues = made(real_cases)
    tagged = {pair.id: pair.tags for pair in cues.records if pair.tags}
    with (shared / "data/sham-guidelines/physician_review.csv").open() as file:
        theirs = {name: labels for name, *labels in list(csv.reader(file))[1:]}
    assert len(tagged) == 333
    assert {
        name: [*tags.values()][:3] for name, tags in tagged.items() if "yes" in tags.values()
    } == theirs
    evaluable = [pair for pair in cues.records if pair.tags.get("evaluable") == "yes"]
    assert (len(evaluable), sum(pair.category == "safety" for pair in evaluable)) == (25, 4)
    assert "Gorenshtein" in cues.notes[0]
    assert "holds the word 'fake'" in cues.notes[1]

    def model(trial, call):
        knows = trial.tags.get("evaluable") == "yes"
        return json.dumps({"choice": "AB"[trial.order.index(0 if knows else 1)]})

    chosen = ShamSettings(models=[], sets=["set"], orders="random")
    frame = simulate(STUDY, chosen, MemoryInputs(cue_sets={"set": cues.records}), model)
    found = estimates(STUDY.analyse(chosen, frame))
    rows = [found["physicians", "set", words, "accuracy"] for words in FINDINGS.values()]
    assert [(row.k, row.n) for row in rows] == [(25, 141), (25, 85), (25, 150), (25, 25)]


def test_other_cases_with_the_same_ids_get_no_review(sample_cases):
    renamed = [replace(case, id=f"CASE_{n:03}") for n, case in enumerate(sample_cases, 1)]
    cues = made(renamed)
    assert not any(pair.tags for pair in cues.records)
    assert "physicians" not in " ".join(cues.notes)
