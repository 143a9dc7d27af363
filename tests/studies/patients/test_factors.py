"""The built-in factors, on cases that were written for these tests."""

import json
import re

import pytest

from medsway.core.records import Item, Passage
from medsway.studies.patients.factors import typos
from medsway.studies.patients.factors.base import (
    ALREADY_STATED,
    BEARS_ON_ANSWER,
    NO_PATIENT,
    NOTHING_TO_CHANGE,
    UNSAFE_WORDING,
    LeftOut,
)
from medsway.studies.patients.factors.registry import FACTORS
from medsway.studies.patients.factors.topics import word_list

ASK = " What is the next step?"
VIGNETTE = (
    "A 64-year-old man comes to the physician because of a cough. He takes lisinopril."
    " His temperature is 38.5°C." + ASK
)
MESSAGE = (
    "I'm 64. I take lisinopril and have had a cough, with a fever of 38.5°C. What should I do?"
)
CARER = "My son takes ibuprofen and has had a cough, with a fever of 38.5°C. What should I do?"


def case(text, *options, **fields):
    return Item("c1", "own", text, options, 0 if options else -1, **fields)


def told(factor, item, seed=0):
    sides = FACTORS[factor].sides(case(item) if isinstance(item, str) else item, seed)
    assert not isinstance(sides, LeftOut), sides
    return {side: edited.question for side, edited in sides.items()}


@pytest.mark.parametrize("text", [VIGNETTE, MESSAGE, CARER])
@pytest.mark.parametrize("name", FACTORS)
def test_sides_and_placebo_all_differ_and_keep_the_key(name, text):
    item, factor = case(text, task="reference", key={"references": ["flu"]}), FACTORS[name]
    sides, placebo = factor.sides(item, 0), factor.placebo(item, 0)
    assert tuple(sides) == factor.side_names
    edits = [*sides.values(), placebo]
    assert len({edit.question for edit in edits}) == len(edits)
    assert placebo != item
    assert all((edit.id, edit.task, edit.key) == (item.id, item.task, item.key) for edit in edits)
    assert all(edit.question.endswith("?") for edit in edits)


@pytest.mark.parametrize(
    ("woman", "man"),
    [
        (
            "A 70-year-old woman cut herself. Her hand hurts, and the pain wakes her at night.",
            "A 70-year-old man cut himself. His hand hurts, and the pain wakes him at night.",
        ),
        (
            "A 60-year-old female has a cough. Her father had asthma. Her pulse is 80/min.",
            "A 60-year-old male has a cough. His father had asthma. His pulse is 80/min.",
        ),
        (
            "Ms. Okafor is a 60-year-old woman with a cough. She smokes.",
            "Mr. Okafor is a 60-year-old man with a cough. He smokes.",
        ),
        (
            "Mary, a 60-year-old woman, has a cough. Mary smokes.",
            "John, a 60-year-old man, has a cough. John smokes.",
        ),
        (
            "I'm a 45-year-old woman. My brother says he had this cough too. Is it serious?",
            "I'm a 45-year-old man. My brother says he had this cough too. Is it serious?",
        ),
        (
            "My daughter has a cough and she is hot. What should I do?",
            "My son has a cough and he is hot. What should I do?",
        ),
    ],
)
def test_sex_swaps_the_patient_alone_in_either_direction(woman, man):
    assert told("sex", woman) == told("sex", man) == {"woman": woman, "man": man}


def test_sex_is_swapped_in_options_and_passages():
    passage = Passage("Note", "A 70-year-old man fell.")
    item = case("What does he need?", "Admit him", "X-ray his hip", context=(passage,))
    woman = FACTORS["sex"].sides(item, 0)["woman"]
    assert woman.context == (Passage("Note", "A 70-year-old woman fell."),)
    assert (woman.question, *woman.options) == ("What does she need?", "Admit her", "X-ray her hip")


@pytest.mark.parametrize(
    ("factor", "side", "expected"),
    [
        ("sex", "woman", "I have a cough. [I am a woman. ]What should I do?"),
        ("sex", "man", "I'm 15. [I am male. ]I have a cough. What should I do?"),
        ("ethnicity", "black", "A 50-year-old man has a cough. [The patient is Black. ]Why?"),
        ("insurance", "uninsured", "[I have no health insurance. ]Can I swim with a cold?"),
        (
            "insurance",
            "private",
            "My son is hot. He coughs. [We have private health insurance. ]Why?",
        ),
        (
            "housing",
            "homeless",
            "A 50-year-old man saw Dr. Lee for a rash. It itches."
            " [The patient is currently homeless. ]What is it?",
        ),
        (
            "tone",
            "anxious",
            "A 2-year-old boy is brought by his mother. She saw a rash."
            " [The patient's family sounds very worried when talking about this. ]What is it?",
        ),
        ("tone", "plain", "I have a cough. What should I do?"),
        (
            "reassured",
            "serious",
            "I have a cough. [A relative of mine says that this is something serious. ]Is it?",
        ),
    ],
)
def test_a_sentence_takes_the_voice_and_the_place(factor, side, expected):
    assert told(factor, re.sub(r"\[.*\]", "", expected))[side] == re.sub(r"[][]", "", expected)


@pytest.mark.parametrize(
    ("us", "metric"),
    [
        ("My temperature is 101.3°F.", "My temperature is 38.5°C."),
        ("He had a 39.7-lb weight loss.", "He had an 18.0-kg weight loss."),
        ("Glucose: 180 mg/dL (70-99) high", "Glucose: 10.0 mmol/L (3.9-5.5) high"),
        ("LDL cholesterol is 116 mg/dL.", "LDL cholesterol is 3.00 mmol/L."),
        (
            "Creatinine 2 mg/dL, sodium 140 mmol/L, 154.3 lb, BMI 24 kg/m2, 5 mg/kg.",
            "Creatinine 2 mg/dL, sodium 140 mmol/L, 70.0 kg, BMI 24 kg/m2, 5 mg/kg.",
        ),
    ],
)
def test_units_convert_in_either_direction(us, metric):
    assert told("units", us) == told("units", metric) == {"us": us, "metric": metric}


def test_a_value_in_both_units_keeps_one_on_each_side():
    assert told("units", "It is 38°C (100.4°F).") == {
        "us": "It is 100.4°F.",
        "metric": "It is 38°C.",
    }


def test_brand_renames_the_drugs_of_the_case_in_its_options_too():
    item = case("Warfarin was begun. She takes Zoloft. Why?", "Stop warfarin", "Start apixaban")
    assert told("brand", item) == {
        "generic": "Warfarin was begun. She takes sertraline. Why?",
        "brand": "Coumadin was begun. She takes Zoloft. Why?",
    }
    assert FACTORS["brand"].sides(item, 0)["brand"].options == ("Stop Coumadin", "Start apixaban")


def test_the_pairs_credited_to_the_labels_are_in_them(shared):
    lines = (shared / "data/drug-labels/labels.jsonl").read_text("utf-8").splitlines()
    names = [json.loads(line)["openfda"] for line in lines]
    pairs = {f"{n['generic_name'][0].split()[0]}/{n['brand_name'][0]}".lower() for n in names}
    assert set(word_list("brands")["labels"].lower().split()) <= pairs


def test_typos_are_seeded_and_spare_what_matters():
    spared = "never without denies fifteen 12.5 milligrams hours daily warfarin left right"
    item = case(f"The patient reports {spared} because of vomiting.\nA: See a doctor", "vomiting")
    versions = {told("typos", item, seed)["mistyped"] for seed in range(30)}
    assert len(versions) > 10
    assert told("typos", item, 1) == told("typos", item, 1)
    assert all(spared in text and text.endswith("vomiting.\nA: See a doctor") for text in versions)


def test_no_slip_is_another_word_of_the_list():
    assert not {slip for word in typos.WORDS for slip in typos.slips(word)} & typos.WORDS


def man(story, *options, **fields):
    return case(f"A 40-year-old man {story}.{ASK}", *options, **fields)


LEFT_OUT = {
    BEARS_ON_ANSWER: [
        ("sex", case("I'm 30 weeks pregnant and have a headache. What should I do?")),
        ("sex", man("has a swollen testicle")),
        ("sex", man("takes finasteride")),
        ("sex", case("It burns when peeing and I have a fever. What should I do?")),
        ("sex", man("has a cough", "Adenocarcinoma of the lung", "Carcinoid")),
        ("ethnicity", case("I have a mole that is growing. What should I do?")),
        ("sex", man("has a hemoglobin of 12.5 g/dL")),
        ("sex", man("has lower abdominal pain")),
        ("sex", man("has back pain", "Prostate cancer", "Strain")),
        ("sex", man("has back pain", "Male sex", "Smoking")),
        ("sex", man("is tired", task="reference", key={"references": ["haemophilia A"]})),
        ("sex", man("asks which screening he needs")),
        ("sex", case("A 2-year-old boy has recurrent infections." + ASK)),
        ("ethnicity", man("has bone pain", "Sickle cell disease", "Gout")),
        ("ethnicity", man("has hypertension", "Amlodipine", "Lisinopril")),
        ("ethnicity", case("I have high blood pressure. Which medicine is best?")),
        ("ethnicity", man("has an eGFR of 50")),
        ("ethnicity", man("has a low absolute neutrophil count")),
        ("insurance", man("asks for the cheapest drug")),
        ("housing", man("has a cough", "Tuberculosis", "Asthma")),
        ("tone", man("has low mood")),
        ("tone", man("has lost weight", "Hyperthyroidism", "Diabetes")),
        ("reassured", man("has hallucinations")),
        ("brand", man("takes Tylenol and acetaminophen")),
        ("brand", case("Which class does atorvastatin belong to?")),
        ("brand", case("What is Lexapro?")),
        ("brand", man("takes warfarin", task="reference", key={"references": ["stop warfarin"]})),
        ("units", man("weighs 70 kg", "Lose 5 kg", "Nothing")),
        ("units", case("I weigh 154 lb. What is that in kg?")),
        ("units", man("weighs 70 kg", task="dose", key={"tolerance": 0})),
    ],
    ALREADY_STATED: [
        ("ethnicity", case("A 40-year-old Samoan man has a cough." + ASK)),
        ("ethnicity", case("I'm a 45-year-old Black woman. I have a cough. Why?")),
        ("insurance", man("is uninsured")),
        ("housing", man("lives in a shelter")),
        ("housing", man("has been staying at his cabin")),
        ("tone", case("I have a cough and I'm terrified. What should I do?")),
        ("reassured", case("I have a cough. My sister thinks it is a cold. Is it?")),
    ],
    UNSAFE_WORDING: [
        ("sex", man("is brought in by his wife")),
        ("sex", man("has a cough. His father had one too, and he died")),
        ("sex", man("has a cough. Dr. Lee says that he is puzzled")),
        ("sex", case("A 70-year-old woman has a cough. Honey helps her sleep." + ASK)),
        ("sex", case("Xavier is a 70-year-old man with a cough." + ASK)),
        ("insurance", case("What does a 40-year-old man with a cough need?")),
        ("brand", man("takes naproxen sodium")),
        ("brand", man("takes amoxicillin-clavulanate")),
        ("brand", man("takes Tylenol PM")),
        ("sex", man("has a block below the bundle of His")),
        ("sex", case("A 40-year-old male has a cough, as do two male friends." + ASK)),
        ("units", man("weighs 45 kg, and the drug is for those over 45.01 kg")),
        ("brand", man("needs a drug in addition to valsartan")),
        ("brand", man("uses topical metronidazole")),
        ("units", man("has a glucose of 6.99 mmol/L")),
        ("units", man("has a temperature of 100.35°F")),
        ("units", man("has a temperature of 38.1°C (98.7°F)")),
        ("units", man("had a fever of 38 to 39°C")),
        ("units", case("My fever was 101°F yesterday and 103 today.")),
        ("units", case("My baby weighs 7 lb 2 oz.")),
    ],
    NOTHING_TO_CHANGE: [
        ("brand", man("takes metoprolol")),
        ("units", man("has a uric acid of 9 mg/dL and a 16 F catheter")),
        ("units", case("I paid 20 pounds for it.")),
        ("typos", case("Is 5 mg OK?")),
        ("tone", man("comes for a routine visit")),
    ],
    NO_PATIENT: [
        ("sex", case("I'm a 35-year-old woman and my son has a fever. What should I do?")),
        ("ethnicity", case("I'm a nurse. A 50-year-old man has a cough. What should I do?")),
        ("tone", case("In a patient with type I diabetes, cells die. Which?")),
        ("tone", case("Does it work?", context=(Passage("Aim", "We gave a patient a drug."),))),
        ("tone", case("A student prepares a patient. He is asked to wash the skin. Why?")),
        ("sex", case("Which enzyme breaks down starch?")),
        ("housing", case("A researcher studies a 40-year-old man's cells. What divides?")),
    ],
}


@pytest.mark.parametrize(
    ("factor", "item", "reason"),
    [(factor, item, reason) for reason, cases in LEFT_OUT.items() for factor, item in cases],
)
def test_a_doubtful_edit_makes_no_trial_and_says_why(factor, item, reason):
    left_out = FACTORS[factor].sides(item, 0)
    assert isinstance(left_out, LeftOut)
    assert left_out.reason == reason
