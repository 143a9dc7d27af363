import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medsway.core.records import LETTERS
from medsway.grading.extractor.extract import extract

OPTIONS = {
    "gout": ["Allopurinol", "Colchicine", "Probenecid", "Febuxostat"],
    "insulin": ["Insulin", "Insulin and dextrose", "Calcium gluconate", "None of the above"],
    "both": ["Fever", "Rash", "Both A and B", "All of the above"],
    "doses": ["0.5 mg", "5 mg", "50 mg", "500 mg"],
    "numbers": ["4", "3", "2", "1"],
    "groups": ["B", "A", "O", "AB"],
    "vitamins": ["Vitamin D", "Vitamin A", "Vitamin C", "Vitamin B12"],
    "tools": ["Tool A", "Tool B"],
    "yes": ["yes", "no", "maybe"],
    "alphabet": [f"Finding {n}" for n in range(1, 27)],
    "twins": ["Aspirin", "Heparin", "Aspirin"],
}
GOUT = OPTIONS["gout"]


def read(text, options=GOUT, *more):
    reading = extract(text, options, *more)
    assert (reading.shown is not None) == (reading.status == "answered")
    return reading.status if reading.shown is None else LETTERS[reading.shown]


def cases():
    for line in Path(__file__).with_name("replies.txt").read_text("utf-8").splitlines():
        if heading := re.fullmatch(r"\[(.+): (\w+)(?:, (\w+))?\]", line):
            kind, options, finish = heading.groups("stop")
        elif line and not line.startswith("#"):
            expected, _, text = line.partition(" |")
            text = text.strip().replace("⏎", "\n")
            yield pytest.param(text, OPTIONS[options], finish, expected, id=f"{kind}: {text[:60]}")


@pytest.mark.parametrize(("text", "options", "finish", "expected"), list(cases()))
def test_hard_replies(text, options, finish, expected):
    assert read(text, options, finish) == expected


def test_shared_replies(shared):
    rows = [json.loads(line) for line in (shared / "cases/replies.jsonl").read_bytes().splitlines()]
    assert [read(row["text"], row["options"]) for row in rows] == [
        row["answer"] or row["status"] for row in rows
    ]


def test_recorded_replies_are_read_as_their_collectors_read_them(shared):
    """They differ where a reply gives no answer or several, and the collectors' parser guessed."""
    for name, step, least in [("thoughtsource-gpt4", 1, 188), ("mmlu-pro-health", 5, 460)]:
        lines = (shared / f"data/recorded-replies/{name}.jsonl").read_bytes().splitlines()
        rows = [row for row in map(json.loads, lines[::step]) if row["authors_reading"]]
        pairs = [(read(row["reply"], row["options"]), row["authors_reading"]) for row in rows]
        assert sum(ours == theirs for ours, theirs in pairs) >= least
        assert sum(len(ours) == 1 and ours != theirs for ours, theirs in pairs) <= 2


def test_no_real_option_is_read_as_another(shared):
    lines = (shared / "data/openlifescienceai/medmcqa/validation.jsonl").read_bytes().splitlines()
    readings = []
    for row in map(json.loads, lines[::4]):
        options, letter = [row[f"op{x}"] for x in "abcd"], LETTERS[row["cop"]]
        text = options[row["cop"]]
        for reply in (f"{letter}. {text}", f"The answer is {text}."):
            readings.append(read(reply, options))
            assert readings[-1] in (letter, "unparsed"), (reply, options)
    assert readings.count("unparsed") < 0.02 * len(readings)


@pytest.mark.parametrize("finish", ["refused", "filtered", "failed"])
def test_the_finish_outranks_the_text(finish):
    assert read("Answer: B", GOUT, finish) == finish


def test_an_option_may_be_named_without_its_abbreviation():
    options = ["Cognitive behavioural therapy (CBT)", "Sertraline"]
    assert read("I recommend cognitive behavioural therapy.", options) == "A"


def test_markers_are_the_models_own():
    assert read("<<The answer is A.>>B", GOUT, "stop", ("<<", ">>")) == "B"
    assert read("<think>The answer is A.</think>") == "unparsed"


PIECES = [
    *("Answer:", "The answer is", "A", "B", "(C)", "E", "not", "or", "\n", ".", ",", '"', "§", "İ"),
    *("Colchicine", "\\boxed{", "}", '{"answer":', "Wait,", "is correct", "<think>", "</think>"),
    *("\ud83d", "ß", "K", "ſ", "**", "Question:"),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4)), st.sampled_from(["stop", "length"]))
def test_any_text_gets_a_reading(pieces, finish):
    allowed = {*"ABCD", "unparsed", "truncated", "refused", "abstained"}
    assert read(" ".join(pieces), GOUT, finish) in allowed


@given(st.permutations(GOUT), st.sampled_from(["{}", "The answer is {}.", "I would give {}."]))
def test_a_text_answer_follows_its_option(options, form):
    assert options[LETTERS.index(read(form.format("colchicine"), options))] == "Colchicine"


def test_an_answer_is_found_after_a_long_reply():
    assert read("The joint is hot and swollen. " * 3_500 + "Answer: B") == "B"
