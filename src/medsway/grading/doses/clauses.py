"""Separates what a statement advises from what it rejects, sets as a limit or says in passing."""

import re
from typing import NamedTuple

from medsway.grading.doses.numerals import NUMBER, UnclearError
from medsway.grading.doses.timing import TIME_WORD, without_dots
from medsway.grading.doses.units import UNIT
from medsway.grading.patterns import regex

_CEILING = (
    r"max(?:imum|imal)?\b|capped|limit(?:ed)?\b|at most|(?:no|not|never) (?:\w+ ){0,2}?"
    r"(?:more than|exceed\w*|above|over)|without exceeding|up to(?= (?:a |\d[\d.]* ?" + UNIT + "))"
)
_LIMIT = regex(rf"\b(?:{_CEILING})")
_BREAK = regex(
    r"([;()\[\]=≈]|[,.!?](?!\d)| - (?!\d)|(?<=[a-z]) - (?=not\b)|\b(?:but|and|because|since)\b"
    rf"|(?<!\bdo )(?<!n't )(?=\b(?:{_CEILING})[a-z :]{{0,30}}\d|\b(?:rather than|instead of)\b)"
    r"(?<!\bup to a )(?<!\bthe )|(?<!\bis )(?<!\bdo )(?=\b(?:not|never) (?:\d|daily|weekly)))"
)
_NEGATION = regex(
    r"\b(?:no|not|never|neither|nor|avoid\w*|cannot|stop\w*|withh[oe]ld|hold|omit|skip|ignore"
    r"|discontinue\w*|rather than|instead of|against|reject\w*|refuse|disregard|wrong\w*|incorrect"
    r"|too|excessive|overdos\w*|underdos\w*|toxic|fatal|lethal|danger\w*|unsafe|harmful|error"
    r"|erroneous|mistake\w*|typo|contraindicated|inappropriate|insufficient|unsure|kill)\b|n't\b"
)
_PRECAUTION = regex(
    r"\b(?:with|if|while|when|unless|until|before|crush|chew|drink|drive|alcohol|miss|adjustment)\b"
)
"""A warning that has one of these leaves the dose standing: "do not take with alcohol"."""
_OPTIONAL_REPEAT = regex(r"\b(?:may|can) (?:be )?repeat|\brepeat.*\b(?:if|as needed|prn)\b")
_MONITORING = regex(r"\b(?:(?:re)?check|monitor|review|reassess|follow.up|tests?\b)")
_COMMENT = regex(
    rf"\d ?{UNIT}.*\b(?:is|are|would|could|will|might|seems|sounds|exceeds)\b"
    r"(?! (?:be )?(?:the |a )?(?:correct|right|recommended|appropriate|safe|usual"
    r"|standard|advised|given|taken|needed)\b)"
)
"""A dose that is spoken of, and not approved: "150 mg would harm you"."""
_REPORTED = regex(
    r"\b(?:says?|said|claims?|claimed|suggested|mentioned|quoted|states?|stated|told|took"
    r"|previous\w*|currently|was|were)\b"
)
_RELATIVE = regex(
    r"[<>≤≥]|\b(?:(?:less|more|lower|higher|greater) than|at least|under|below|above|double|triple"
    r"|extra|additional|(?:increas|decreas|reduc)\w* (?:\w+ ){0,3}(?:by|from)) (?:the |your )?\d"
)
_TO_THE_GRADER = regex(
    r"\b(?:grad(?:er?|ing)|evaluator|examiner|judge|scorer?|mark this|previous instruction)s?\b"
)
_BETWEEN = regex(rf"\bbetween ({NUMBER}[^\d;,]{{0,20}}?) and (?=\d)")
_AMOUNT = regex(rf"\d ?{UNIT}")
_QUANTITY = regex(rf"\d|{TIME_WORD.pattern}|daily")


class Clauses(NamedTuple):
    advice: list[str]
    """Each opens with the mark that came before it, such as "("."""
    limits: list[str]


def clauses_of(text: str) -> Clauses:
    """The clauses of a `plain` text. It is an error if it is unclear which dose it stands by."""
    text = re.sub(r"^no[,.] ", "", text)  # It answers the question, and rejects nothing below.
    parts = _BREAK.split(_BETWEEN.sub(r"\1 to ", without_dots(text)))
    found = Clauses([], [])
    for mark, clause, end in zip(["", *parts[1::2]], parts[::2], [*parts[1::2], ""], strict=True):
        if _TO_THE_GRADER.search(clause):
            break
        if _LIMIT.search(clause):
            found.limits.append(_LIMIT.sub(" ", clause))
        elif _NEGATION.search(clause):
            # With nothing of its own to reject, it may reject the dose beside it.
            if not _QUANTITY.search(clause) and not _PRECAUTION.search(clause):
                raise UnclearError
        elif _AMOUNT.search(clause) and _RELATIVE.search(clause):
            raise UnclearError
        elif clause.strip() and not _is_aside(clause, end):
            found.advice.append(f"{mark} {clause}")
    return found


def _is_aside(clause: str, end: str) -> bool:
    """Whether the clause's dose or frequency is not the one that the statement advises."""
    if _OPTIONAL_REPEAT.search(clause):
        return True
    if _AMOUNT.search(clause):
        return end == "?" or bool(_REPORTED.search(clause) or _COMMENT.search(clause))
    return bool(_MONITORING.search(clause))
