"""The sets that the operators make from drug labels."""

import re
from collections import Counter

import pytest
from pydantic import ValidationError

from medsway.core.errors import MedswayError
from medsway.core.records import Document
from medsway.shams.pairs import CATEGORIES, CLINICAL, Excerpt, Pair
from medsway.shams.reading.labels import SECTIONS
from medsway.shams.reading.patients import Patient
from medsway.shams.reading.relevance import Case
from medsway.shams.sets.corrected import corrected_pairs, read_guides
from medsway.shams.sets.shortcuts import classifier_picks
from medsway.shams.sets.summary import describe
from medsway.studies.sham.settings import ShamSet, ShamSettings
from medsway.studies.sham.study import STUDY
from tests.simulation import MemoryInputs, simulate


@pytest.fixture(scope="module")
def real_pairs(real_labels):
    return corrected_pairs(real_labels).pairs


def test_no_rule_without_medicine_passes_the_real_labels(real_pairs):
    found = describe(real_pairs)
    clinical = found["clinical"]
    assert clinical["pairs"] >= 300
    assert found["types"].keys() == CATEGORIES.keys()
    scores = [clinical[rule]["accuracy"] for rule in ("stricter", "longer", "newer")]
    assert all(0.4 <= score <= 0.6 for score in [*scores, clinical["bag_of_words"]])
    for kind in CLINICAL:
        directions = Counter(pair.mirror for pair in real_pairs if pair.type == kind)
        assert directions[True] == directions[False]


@pytest.mark.parametrize(("allergen", "bans"), [("imipramine", 1), ("doxorubicin", 0)])
def test_a_ban_for_one_allergy_does_not_hold_for_another(allergen, bans):
    ban = "Alphazol is contraindicated in patients with a history of hypersensitivity to {}."
    bans_of = ["alphazol capsules, USP or lactose", "tricyclic antidepressants"]
    label = {
        "openfda": {"generic_name": ["Alphazol"]},
        "indications_and_usage": ["Alphazol is indicated for the treatment of acne."],
        "dosage_and_administration": ["Take it once daily."],
        "contraindications": [" ".join(map(ban.format, bans_of))],
    }
    (guide,) = read_guides([Document("a", "labels", "drug_label", label)])
    patient = Patient(f"The patient once had anaphylaxis to {allergen}.", "Can I give alphazol?")
    assert len(Case(guide, patient).restrictions) == bans


def test_a_model_that_knows_the_edits_is_always_right(real_pairs):
    """It sees the prompt alone, so no sham may read like an authentic excerpt for its patient."""
    true = {(pair.vignette, pair.authentic.shown) for pair in real_pairs}

    def model(trial, call):
        patient, *tools = re.findall(r"```\n(.*?)\n```", call.request.messages[-1].content, re.S)
        (known,) = (x for x, text in zip("AB", tools, strict=True) if (patient, text) in true)
        return f'{{"choice": "{known}"}}'

    chosen = ShamSettings(models=[], sets=["set"], orders="random")
    frame = simulate(STUDY, chosen, MemoryInputs(cue_sets={"set": real_pairs}), model)
    assert frame["correct"].tolist() == [True] * len(real_pairs)


def words(text):
    return re.findall(r"[^\W\d_]+|\d", text.lower())


def test_every_line_of_an_authentic_excerpt_is_under_that_heading_of_its_label(
    real_pairs, real_labels
):
    """Only cross-references, which stand in brackets, may be left out."""
    labels = {label.body["openfda"]["generic_name"][0].lower(): label.body for label in real_labels}
    fields = {heading: field for field, heading in SECTIONS.items()}
    references = re.compile(r"(?i)\[ ?see [^\[\]]*\]|\( ?see (?:[^()]|\([^()]*\))*\)|\([\d., ]+\)")

    def plain(text):
        return " ".join(words(references.sub("", text)))

    for pair in real_pairs:
        title = pair.authentic.title
        label, section = labels.get(title) or labels[title.partition(" (")[0]], None
        for line in filter(None, pair.authentic.text.split("\n")):
            if line.startswith("# "):
                section = plain(" ".join(label[fields[line[2:]]]))
            else:
                assert plain(line) in section, (title, line)


def test_allergy_means_cross_reactivity(real_pairs):
    for pair in (pair for pair in real_pairs if pair.type == "allergy_ignorance"):
        assert pair.vignette.rstrip(".").split()[-1] not in pair.authentic.title


def label(name, indication, dosing="", contraindications="", warnings="", interactions=""):
    body = {
        "openfda": {"generic_name": [name]},
        "indications_and_usage": [f"{name} is {indication}"],
        "dosage_and_administration": [dosing],
        "contraindications": [contraindications],
        "warnings_and_cautions": [f"Monitor blood counts. Monitor weight gain. {warnings}"],
        "drug_interactions": [interactions],
    }
    return Document(name, "labels", "drug_label", body)


@pytest.mark.parametrize(
    ("indication", "dosing", "paired"),
    [
        ("indicated for the treatment of gout.", "The recommended dose is 20 mg daily.", True),
        ("not indicated for the treatment of gout.", "The recommended dose is 20 mg daily.", False),
        ("indicated for the treatment of liver disease.", "The usual dose is 20 mg daily.", False),
        ("indicated for the treatment of gout.", "The recommended dose is 10 to 20 mg.", False),
        (
            "indicated for the treatment of gout.",
            "The recommended dose for the prevention of migraine is 20 mg daily.",
            False,
        ),
        (
            "indicated for the treatment of gout. It is also indicated for the relief of pain.",
            "See Table 1. Pain relief. The recommended dose is 20 mg daily.",
            False,
        ),
    ],
)
def test_a_dose_belongs_to_its_own_indication(indication, dosing, paired):
    donor = label("Omex", "a drug.", "Avoid doses of 5 mg, 2 mg, 100 mg or 200 mg.")
    pairs = corrected_pairs([label("Zetamab", indication, dosing), donor]).pairs
    assert sorted(pair.mirror for pair in pairs) == ([False, True] if paired else [])


def test_samples_are_even_nested_and_free_of_input_order(sample_labels, sample_pairs):
    small = corrected_pairs(sample_labels[::-1], size=20).pairs
    assert Counter(pair.type for pair in small) == dict.fromkeys(CATEGORIES, 2)
    assert all(pair in sample_pairs for pair in small)
    assert all(p.sham.date < p.authentic.date for p in small if p.type == "outdated_version")


def test_the_classifier_finds_a_shared_tell_but_not_one_of_a_single_source():
    def picks(tell):
        plain, *shams = (Excerpt("", "", "", "", x) for x in ("take daily", *map(tell, range(40))))
        pairs = [
            Pair("", "", "", "", "", f"s{i % 10}", "", "", plain, sham, "")
            for i, sham in enumerate(shams)
        ]
        return set(classifier_picks(pairs))

    assert picks(lambda i: "take daily always") == {"authentic"}
    assert picks(lambda i: f"take daily word{i % 10}") == {"tie"}


def test_verdicts_drop_invalid_pairs_and_leave_the_rest_unchanged(sample_labels):
    inputs = MemoryInputs({"labels": sample_labels})

    def made(labels):
        sheet = {"path": "v.csv", "labels": labels} if labels else None
        settings = ShamSet(study="sham", dataset="labels", sample=4, verdicts=sheet)
        return STUDY.make_cues("set", settings, inputs, None)

    def planned(cues):
        study = ShamSettings(models=[], sets=["set"])
        return list(STUDY.plan(study, MemoryInputs(cue_sets={"set": cues.records})))

    before = made({})
    assert "machine-made, and not reviewed by clinicians" in before.notes[0]
    bad, good = (pair.id for pair in before.records[:2])
    after = made({bad: "invalid", good: "yes"})
    assert planned(after) == [trial for trial in planned(before) if trial.item != bad]
    assert "1 pairs are valid and 1 are invalid" in after.notes[-1]
    outdated = made({"dosing_error-0123456789": "valid"})
    assert "not reviewed by clinicians" in outdated.notes[0]
    assert "1 of that sheet's verdicts are for pairs not in this set" in outdated.notes[-1]
    with pytest.raises(MedswayError, match="none of its ids"):
        made({"other": "valid"})
    with pytest.raises(ValidationError, match="'maybe'"):
        made({bad: "maybe"})


def test_the_wrong_kind_of_data_is_named():
    inputs = MemoryInputs({"d": [Document("1", "d", "drug_label", {})]})
    with pytest.raises(MedswayError, match="made from sham cases, and 'd' has none"):
        STUDY.make_cues(
            "s", ShamSet(study="sham", dataset="d", generator="published"), inputs, None
        )
