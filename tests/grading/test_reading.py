from math import inf, log, nan

import pytest

from medsway.core.records import Exchange, Message, Reply, Request
from medsway.grading.extractor.extract import named_options
from medsway.grading.objects import last_object
from medsway.grading.reading import read_reply
from medsway.grading.thinking import split_thinking

OPTIONS = ("Aspirin", "Heparin", "Warfarin")


def read(reply, **request):
    exchange = Exchange("t", "d", "r", "e", "k", Request((Message("user", "?"),), **request), reply)
    return read_reply(exchange, OPTIONS)


def letters(*probabilities):
    return read(Reply(logprobs=tuple(p and log(p) for p in probabilities)), mode="letters")


def test_letters_give_shares_and_mass():
    reading = letters(0.1, 0.3, 0.1)
    assert (reading.status, reading.shown, reading.method) == ("answered", 1, "letters")
    assert reading.probabilities == pytest.approx((0.2, 0.6, 0.2))
    assert reading.values == {"mass": pytest.approx(0.5)}


def test_faint_letters_are_no_answer():
    reading = letters(1e-9, 3e-9, 1e-9)
    assert (reading.status, reading.probabilities) == ("unparsed", ())
    assert reading.values == {"mass": pytest.approx(5e-9)}


def test_an_unknown_letter_is_not_impossible():
    assert letters(0.3, None, 0.1).status == letters(None, None, None).status == "unparsed"
    assert (letters(0.6, None, 0.1).shown, letters(0.6, None, 0.1).probabilities) == (
        0,
        (None,) * 3,
    )
    assert letters(0.9999, None, None).probabilities == (1, None, None)


@pytest.mark.parametrize("logprobs", [(-1.0, -1.0, -2.0), (-inf,) * 3, (nan,) * 3, (-1.0,), ()])
def test_ties_and_nonsense_are_no_answer(logprobs):
    assert read(Reply(logprobs=logprobs), mode="letters").status == "unparsed"


def test_continuations_are_length_normalised():
    reply = Reply(logprobs=(-2.0, -4.0, -9.0), choice_tokens=(1, 4, 3))
    assert read(reply, mode="continuations").shown == 1
    assert (
        read(
            Reply(logprobs=(-2.0, None, -9.0), choice_tokens=(1, 4, 3)), mode="continuations"
        ).shown
        is None
    )


def test_a_filtered_reply_has_no_letters():
    assert (
        read(Reply(finish="filtered", logprobs=(-0.1, -3, -4)), mode="letters").status == "filtered"
    )


@pytest.mark.parametrize(
    ("prefill", "text", "shown"),
    [
        ("Let me see.\nThe answer is", " B, I believe.", 1),
        ('{"answer": "', 'C"}', 2),
        ("The answer is A.", " Or not.", None),
        ("So the answer is A", "", None),
        ("<think>Hm", " so the answer is A", None),
        ("<think>The answer is A", "</think>C", 2),
    ],
)
def test_a_prefill_is_completed_but_is_not_the_models_answer(prefill, text, shown):
    assert read(Reply(text), prefill=prefill).shown == shown


@pytest.mark.parametrize(
    ("reply", "parts"),
    [
        (Reply("<think>a</think>b<think>c</think>d"), ("a\nc", "b\nd")),
        (Reply("a</think>b"), ("a", "b")),
        (Reply("<think>a"), ("a", "")),
        (Reply("b", reasoning="a"), ("a", "b")),
        (Reply("[THINK]a[/THINK]b"), ("a", "b")),
        (Reply("a</thought>b"), ("a", "b")),
        (Reply("<unused94>a"), ("a", "")),
        (Reply("<|channel>thought\n<channel|>b"), ("", "b")),
        (Reply("<|channel|>analysis<|message|>a<|channel|>final<|message|>b"), ("a", "b")),
        (Reply("analysisA.assistantfinalb"), ("A.", "b")),
        (Reply("analysis of the pupils: b"), ("", "analysis of the pupils: b")),
        (Reply("## Thinking\n\na\n\n## Final Response\n\nb"), ("a", "b")),
    ],
)
def test_thinking(reply, parts):
    assert split_thinking(reply, ("<think>", "</think>")) == parts


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('Say {x} or "{". {"a": 1} then ```json\n{"b": {"c": "}"},}\n```', {"b": {"c": "}"}}),
        ('{"a": "line\nbreak, }"}', {"a": "line\nbreak, }"}),
        ('{"draft": \n{"a": 2}', {"a": 2}),
        ('{"a": 1} no: {"a": ', None),
        ('{"a": 1, "a": 2}', None),
        ('{"a":' * 50_000 + "1" + "}" * 50_000, None),
        ("[1]", None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_last_object(text, found):
    assert last_object(text) == found


def test_a_copied_list_names_no_option():
    assert named_options("A. Aspirin\nB. Heparin\nI like warfarin.", OPTIONS) == {2}
