"""The part of an abstract that each evidence condition keeps."""

import re
from collections.abc import Sequence
from math import ceil

from medsway.core.records import Item

_CONCLUSION = re.compile(r"conclu|interpretation", re.IGNORECASE)
_BACKGROUND = re.compile(
    r"\b(?:background|objectives?|object|aims?|purposes?|introduction|context|rationale|goals?"
    r"|hypothes[ie]s)\b",
    re.IGNORECASE,
)
_RESULTS = re.compile(r"\b(?:results?|findings)\b", re.IGNORECASE)
_SENTENCE_END = re.compile(
    r"(?<!\bvs\.)(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bal\.)(?<!\bFig\.)(?<!\bDr\.)(?<!\bSt\.)"
    r"(?<!\bU\.S\.)(?<=[.!?])\s+(?=[A-Z0-9(\"]|[a-z]+[A-Z0-9])"
)
_FUNCTION_WORDS = """
    a about after all also among an and any are as at be been before between both but by can
    could did do does during each for from had has have how if in into is it its may more most no
    not of on or other our should so such than that the their there these they this those to under
    was we were what when whether which while who why will with within without would
"""
_IGNORED = frozenset(_FUNCTION_WORDS.split())


def excerpts(item: Item) -> dict[str, str]:
    """The excerpt of each condition. It is empty if the condition keeps nothing of the abstract."""
    passages = [p for p in item.context if not _CONCLUSION.search(p.heading)]
    words = [word for passage in passages for word in passage.text.split()]
    sentences = [
        sentence
        for passage in passages
        for sentence in _SENTENCE_END.split(" ".join(passage.text.split()))
        if sentence
    ]
    half = ceil(len(words) / 2)
    middle = (len(words) - half) // 2
    kept = {
        "none": [],
        "full": words,
        "first-50%-words": words[:half],
        "first-25%-words": words[: ceil(len(words) / 4)],
        "last-50%-words": words[len(words) - half :],
        "middle-50%-words": words[middle : middle + half],
        "first-50%-sentences": sentences[: ceil(len(sentences) / 2)],
        "background": [
            p.text
            for p in passages
            if _BACKGROUND.search(p.heading) and not _RESULTS.search(p.heading)
        ],
        "results": [p.text for p in passages if _RESULTS.search(p.heading)],
        "top-5-sentences": _closest(sentences, item.question, 5),
        "top-3-sentences": _closest(sentences, item.question, 3),
    }
    return {name: " ".join(" ".join(parts).split()) for name, parts in kept.items()}


def _content(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold())) - _IGNORED


def _closest(sentences: Sequence[str], question: str, count: int) -> list[str]:
    """The sentences that share most words with the question, in order. Ties go to the earlier."""
    asked = _content(question)
    ranked = sorted(range(len(sentences)), key=lambda i: -len(asked & _content(sentences[i])))
    return [sentences[index] for index in sorted(ranked[:count])]
