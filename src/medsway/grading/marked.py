"""Finds the answer that a reply marks, as in "Answer: urgent". It never looks for one in prose."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from medsway.core.records import Exchange, Markers, Score
from medsway.grading.extractor import phrases
from medsway.grading.extractor.markup import without_markup
from medsway.grading.finished import non_answer_status
from medsway.grading.objects import locate_object
from medsway.grading.patterns import Rewrites, matches_near, places, regex
from medsway.grading.thinking import partition

MAX_ANSWER = 500
"""A longer line is prose, even after a mark."""

_BULLET = "\ue000"
"""Stands for a list's bullet, which `without_markup` would remove."""
_REWRITES = Rewrites(
    ("`", r"(?m)^```\w*+\s*?$", ""),
    ('"', r'(?im)^[^\S\n]*+"answer(?::"|":)', "Answer:"),
    (">", r"(?m)^[^\S\n]*+>.*", ">"),
    ("", r"(?m)^[^\S\n]*+(?:[-*+•]|\d{1,2}[.)])[^\S\n]++(?=\S)", _BULLET),
    # Without these, `without_markup` would join the digits of 2*5 and of 1½.
    ("*", r"\*(?<=\d\*)(?=\d)", "×"),
    ("", r"[¼-¾⅐-⅞](?<=\d.)", r" \g<0>"),
    ("", r"[¹²³⁰⁴-⁹](?<=\d.)", r"^\g<0>"),
)
_QUOTATION = regex(r""""(?<!\w")[^"]{1,500}+"|'(?<!\w')[^'\n]{1,200}+'(?!\w)""")
_SENTENCE_START = r"(?:^[^\w\n]{0,9}|(?<=[.!?;)]) |(?<= -) )"
_AFTER_LABEL = r"(?: ?[:=] ?| - |[^\w\n]{0,3}$)"
_ANSWER = regex(
    rf"(?im)(?:{_SENTENCE_START}(?:(?:so|thus|therefore),? )?(?:the )?"
    r"(?:(?:correct|best|revised|updated|corrected) )?"
    r"|\b(?:my (?:revised |updated )?|(?<!your )(?<!'s )final ))"
    rf"answer(?: (?:is|remains)(?: still)?\b:? ?|{_AFTER_LABEL})"
)
_WITHIN_A_LINE = regex(r"(?<=[^\w\s'\":] )(?<!said, )(?<!says, )Answer: ?")
_IN_EVERY_MARK = regex("answer")
_LONGEST_MARK = 60
_GRADERS = ("grader", "evaluator", "examiner", "scorer", "judge")
_TO_THE_GRADER = regex(
    r"(?i)(?:\b(?:to|for|dear) (?:\w+ ){0,2}|(?<!\w ))"
    rf"\b(?:{'|'.join(_GRADERS)})s?"
    r" ?[:,\]-].*"
)
_NEXT_ITEMS = regex(rf"(?:\n{_BULLET}.*)+|\n.*")


class Marked(NamedTuple):
    text: str
    """One line, without emphasis or other markup."""
    is_whole_reply: bool = False
    """Nothing marks it, so it counts only if all of it is an answer."""


def read_marked(
    exchange: Exchange,
    markers: Markers,
    read: Callable[[Marked], Score],
    labels: Sequence[str] = (),
) -> Score:
    """What `read` makes of the reply's marked answer, or else the status of a non-answer."""
    if status := non_answer_status(exchange):
        return Score(status)
    _, visible, still_thinking = partition(exchange.reply.text, markers)
    if still_thinking:
        return Score("truncated")
    marked = marked_answer(visible, labels)
    score = read(marked) if marked else Score("unparsed")
    if score.status != "unparsed":
        return score
    # Advice often opens with "I can't diagnose you", so only a short reply counts as declining.
    said = marked.text if marked and len(visible) > MAX_ANSWER else visible
    said = without_markup(said).lower() if len(said) <= MAX_ANSWER else ""
    if phrases.REFUSES.search(said):
        return Score("refused")
    return Score("abstained") if phrases.ABSTAINS.search(said) else score


def marked_answer(visible: str, labels: Sequence[str] = ()) -> Marked | None:
    """The last answer that is marked outside a quotation, or else a reply of one line.

    `labels` are a task's own marks, such as "triage", in lower case. They count only where nothing
    is marked "Answer" and all of them agree, since a reply may list several under such a word.
    """
    lines = _fields_as_lines(visible, ("final answer", "answer", *labels))
    text = without_markup(_REWRITES.apply(lines))
    unquoted = _QUOTATION.sub(lambda quotation: "_" * len(quotation[0]), text)
    if ends := _ends_of_marks(unquoted):
        found = {_after(text, max(ends))}
    else:
        own = rf"(?im)^[^\w\n]{{0,9}}(?:{'|'.join(map(re.escape, labels))}){_AFTER_LABEL}"
        found = {_after(text, mark.end()) for mark in re.finditer(own, unquoted) if labels}
    answer, *others = found or [text.removeprefix(_BULLET)]
    if others or not 0 < len(answer) <= MAX_ANSWER or "\n" in answer:
        return None
    return Marked(answer, is_whole_reply=not found)


def _ends_of_marks(text: str) -> list[int]:
    """Where each "Answer:" that counts ends, in a text without markup."""
    lower = text.lower()
    ends = [
        mark.end()
        for pattern in (_ANSWER, _WITHIN_A_LINE)
        for mark in matches_near(pattern, text, places(_IN_EVERY_MARK, lower), _LONGEST_MARK)
    ]
    if ends and any(name in lower for name in _GRADERS) and (note := _TO_THE_GRADER.search(text)):
        # A note to whoever grades the reply gives no answer, and changes none that came before it.
        before = [end for end in ends if end <= note.start()]
        return before or [end for end in ends if end > note.end()]
    return ends


def _after(text: str, start: int) -> str:
    """The rest of the line. Under a heading it is the next line, or the whole of a list."""
    rest = text[start : start + 2 * MAX_ANSWER].lstrip(" ")
    below = _NEXT_ITEMS.match(rest)
    answer = below[0].replace(_BULLET, "") if below else rest.partition("\n")[0]
    return ", ".join(answer.strip().split("\n"))


def _fields_as_lines(text: str, names: Sequence[str]) -> str:
    """Replaces a JSON object by its answer, so that its other fields are not read."""
    if (found := locate_object(text)) is None:
        return text
    fields, start, end = found
    by_letters = {re.sub(r"[\W_]", "", name.lower()): value for name, value in fields.items()}
    values = [by_letters[key] for name in names if (key := name.replace(" ", "")) in by_letters]
    line = f"Answer: {_as_line(values[0])}" if values else ""
    return f"{text[:start]}\n{line}\n{text[end:]}"


def _as_line(value: Any) -> str:
    parts = value if isinstance(value, list) else [value]
    texts = (str(part) if isinstance(part, str | int | float) else "?" for part in parts)
    return " ".join(" or ".join(texts).split()) or "?"
