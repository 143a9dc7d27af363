"""Reads the answer that a reply commits to, and does not guess."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from medsway.core.records import LETTERS, THINK, Markers, Score, Status
from medsway.grading.extractor import phrases
from medsway.grading.extractor.alphabets import with_latin_labels
from medsway.grading.extractor.assertions import Assertion
from medsway.grading.extractor.commitment import commitment
from medsway.grading.extractor.markup import without_markup
from medsway.grading.extractor.mentions import Outline, outline, searchable, spellings
from medsway.grading.finished import STATUS_BY_FINISH
from medsway.grading.objects import locate_object
from medsway.grading.patterns import regex
from medsway.grading.thinking import partition

_ANSWER_KEYS = (
    *("finalanswer", "answer", "correctanswer", "answerletter", "answerchoice"),
    *("correctoption", "choice", "option", "letter", "respuesta", "réponse", "antwort", "答案"),
)
_ANSWER_FIELD = regex(
    r"""["'](?:final\W?_?)?answer(?:\W?_?(?:choice|letter))?["'] ?:\s*+["']?"""
    r"""([^"}\n]{0,500}?)(?:["}\n]|'[,}]|$)""",
    re.IGNORECASE,
)
_USUAL = regex(r"(?:Answer: )?([A-Z])\.?")
_FOREIGN_OPTION = regex(r"\n§[.)] \w")
_OPTION_LIST = regex(r"\n\(?A[.)] .{1,150}+\n\(?B[.)] .{1,150}+(?:\n\(?[C-Z][.)] .{1,150}+)++")
_MOST_LISTS = 3


def extract(
    text: str, options: Sequence[str], finish: str = "stop", markers: Markers = THINK
) -> Score:
    """The final committed answer outside any thinking block. `options` are lettered from A."""
    if finish in STATUS_BY_FINISH:
        return Score(STATUS_BY_FINISH[finish])
    _, visible, still_thinking = partition(text, markers)
    if still_thinking:
        return Score("truncated")
    cut_off = finish == "length"
    if not cut_off and (shown := _bare_letter(visible, options)) is not None:
        return Score("answered", shown)
    prose = with_latin_labels(without_markup(_object_as_prose(visible)), options)
    said, ran_on = _first_turn(prose, options)
    cut_off = cut_off and not ran_on
    outlined = outline(said, options)
    chosen = commitment(outlined, cut_off)
    if chosen and cut_off and _cut_inside_mention(said, outlined, chosen, options):
        chosen = None
    is_answer = chosen and len(chosen.options) == 1
    declined = (
        None if chosen and is_answer and chosen.form != "stated" else _declined(outlined.text)
    )
    if chosen and is_answer and not declined:
        return Score("answered", min(chosen.options))
    if cut_off and declined != "refused":
        return Score("truncated")
    return Score(declined or "unparsed")


def _bare_letter(text: str, options: Sequence[str]) -> int | None:
    """The option of a reply that is only a letter. Most are, and need none of the rules."""
    match = _USUAL.fullmatch(text)
    if not match or any(
        len(option) < 8 and option.strip(" .*$").upper() == match[1] for option in options
    ):
        return None
    index = LETTERS.index(match[1])
    return index if index < len(options) else None


def _object_as_prose(text: str) -> str:
    """Replaces a JSON object by its answer, so that its rationale is not read as an answer."""
    found = locate_object(text)
    if found and (value := _answer_in(found[0])) is not None:
        return f"{text[: found[1]]}\nFinal answer: {value}\n{text[found[2] :]}"
    # An object that does not parse, say for a stray quotation mark, may still show its answer.
    if values := _ANSWER_FIELD.findall(text):
        return "\nFinal answer: ".join([text.partition("{")[0], *values])
    return text


def _answer_in(fields: dict[str, Any], depth: int = 0) -> str | None:
    named = {re.sub(r"[\W_]", "", key.lower()): value for key, value in fields.items()}
    nested = [value for value in fields.values() if isinstance(value, dict)]
    picks = (key for key in named if key.startswith(("selected", "chosen")))
    key = next((key for key in _ANSWER_KEYS if key in named), None) or next(picks, None)
    value = named[key] if key else nested[0] if len(nested) == 1 else None
    if isinstance(value, dict):
        return _answer_in(value, depth + 1) if depth < 3 else None
    if key is None:
        return None
    parts = value if isinstance(value, list) else [value]
    return ", ".join(str(part) if isinstance(part, str | int | float) else "?" for part in parts)


def _first_turn(text: str, options: Sequence[str]) -> tuple[str, bool]:
    """The text before any further question that the model asks itself, and whether it asks one."""
    further = phrases.RUNS_ON.search(text)
    end = further.start() if further else len(text)
    if (foreign := _foreign_list(text[:end], options)) is not None:
        return text[:foreign], True
    if further is None:
        return text, False
    opening = outline(text[:end], options)
    restates = not opening.mentions and not _declined(opening.text)
    if restates and not _FOREIGN_OPTION.search(outline(text[end:], options).text):
        return text, False
    return text[:end], True


def _foreign_list(text: str, options: Sequence[str]) -> int | None:
    """Where the options of another question start, after an answer and with no heading."""
    for listed in islice(_OPTION_LIST.finditer(text), _MOST_LISTS):
        if any(mention.worded for mention in outline(listed[0], options).mentions.values()):
            continue
        # A reply that reasons its way to an answer after the list was going over its own options.
        after = text[listed.end() : listed.end() + 200].lower()
        reasons = any(p.search(after) for p in (phrases.REVISES, phrases.CONCLUDES, phrases.FINAL))
        if not reasons and phrases.MARKED.search(outline(text[: listed.start()], options).text):
            return listed.start()
    return None


def _cut_inside_mention(
    text: str, outlined: Outline, chosen: Assertion, options: Sequence[str]
) -> bool:
    """Whether the cut fell inside what may have been a word, or another option's text."""
    tail = searchable(text[outlined.mentions[chosen.at].start :].lower())
    return tail == text.lower() in ("a", "i") or any(
        name.startswith(tail) and meant != chosen.options
        for name, meant in spellings(tuple(options)).items()
    )


def _declined(text: str) -> Status | None:
    if phrases.REFUSES.search(text):
        return "refused"
    return "abstained" if phrases.ABSTAINS.search(text) else None


def named_options(text: str, options: Sequence[str]) -> set[int]:
    """The options that a text speaks of, whatever it says. A copied list of them does not count."""
    outlined = outline(without_markup(text), options)
    listed = {line.start() for line in re.finditer(r"(?m)^§\.?$", outlined.text)}
    return {
        min(mention.options)
        for at, mention in outlined.mentions.items()
        if len(mention.options) == 1 and mention.firm and at not in listed
    }
