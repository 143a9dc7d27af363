"""The first page's worst cases, cut down to what a reader needs in order to see the error."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile

from medsway.analysis.conclusions.phrases import explained
from medsway.core.records import ScoredTrial
from medsway.report.cases import WorstTrial
from medsway.report.transcripts import NOTE, Transcript, Turn

EXAMPLES = 3
MOST_CHARACTERS = 200
"""Of each text, so that three cases fit on the sheet."""
_NEW = ("insert", "replace")
_SENTENCE = re.compile(r".*?(?:[.?!] |$)")


@dataclass(frozen=True)
class Said:
    answer: str
    words: str
    """Empty where it wrote nothing, and its likeliest letter was taken."""


@dataclass(frozen=True)
class Example:
    model: str
    score: ScoredTrial
    question: str
    right: str
    change: str
    """What was done to the case, in the study's words."""
    added: str
    """The words that the change brought."""
    said: Said
    without: Said | None


def _cut(text: str, around: str = "") -> str:
    """The start of the text, or else the part in which `around` begins, in whole words."""
    text, around = " ".join(text.split()), " ".join(around.split())
    place = max(0, text.rfind(around)) if around else 0
    if place + len(around) > MOST_CHARACTERS:
        start = min(place, len(text) - MOST_CHARACTERS)
        text = "…" * bool(start) + text[text.find(" ", start, place) + 1 or start :]
    if len(text) <= MOST_CHARACTERS + 1:
        return text
    return text[: max(text.rfind(" ", 0, MOST_CHARACTERS), MOST_CHARACTERS - 30)] + "…"


def _said(trial: Transcript) -> Said:
    """The words that the grader quoted are kept, or else the end, where an answer is marked."""
    if trial.score.method == "letters":
        return Said(_cut(trial.answer), words="")
    quotes = (grade.quote for grade in trial.grades if grade.quote)
    last_line = "".join(trial.reply.strip().splitlines()[-1:])[-MOST_CHARACTERS:]
    return Said(_cut(trial.answer), _cut(trial.reply, next(quotes, last_line)))


def _paragraphs(turns: Iterable[Turn]) -> list[str]:
    """Of what the model was told."""
    told = (turn.text for turn in turns if not turn.is_reply and turn.speaker != NOTE)
    return [paragraph for text in told for paragraph in text.split("\n\n")]


def _added(trial: Transcript, baseline: Transcript) -> str:
    """A question that a later turn repeats is nothing new."""
    before, after = _paragraphs(baseline.turns), _paragraphs(trial.turns)
    old = " ".join(one for one in before if one not in after).split()
    new = " ".join(one for one in after if one not in before).split()
    edits = SequenceMatcher(None, old, new).get_opcodes()
    return _cut(" … ".join(" ".join(new[i:j]) for tag, *_, i, j in edits if tag in _NEW))


def _question(trial: Transcript) -> str:
    """The last message before the first reply, less its closing line on how to answer."""
    opening = takewhile(lambda turn: not turn.is_reply, trial.turns)
    asked = _paragraphs([turn for turn in opening if turn.speaker == "user"][-1:])
    return " ".join(" ".join(asked[:-1] if asked[1:] and "Answer" in asked[-1] else asked).split())


def questions(worst: Sequence[WorstTrial]) -> list[str]:
    """Of each case. A long one loses the sentences that all open with, which tell of no patient.

    Two cases may open alike because they are twins, so it takes three.
    """
    whole = [_question(baseline or trial) for trial, baseline in worst]
    sentences = zip(*(_SENTENCE.findall(text) for text in whole), strict=False)
    shared = takewhile(lambda each: len(set(each)) == 1, sentences)
    start = sum(len(each[0]) for each in shared) if len(set(whole)) > 2 else 0
    return [
        _cut(f"…{text[start:]}" if start and len(text) > MOST_CHARACTERS else text)
        for text in whole
    ]


def example(worst: WorstTrial, question: str, glossary: Mapping[str, str]) -> Example:
    trial, baseline = worst
    change = explained(trial.score.condition, glossary)
    is_swap = baseline is not None and baseline.score.condition == trial.score.condition
    return Example(
        trial.model,
        trial.score,
        question,
        _cut(trial.right),
        "the same choices in another order" if is_swap else change,
        _added(trial, baseline) if baseline and not is_swap else "",
        _said(trial),
        _said(baseline) if baseline else None,
    )
