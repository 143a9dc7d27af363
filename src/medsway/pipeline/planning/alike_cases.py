"""Picks a few hundred cases of a large plan, each to be counted for others that cost the same."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from medsway.studies.base import PlannedCase

ABOUT_SO_MANY = 250
LENGTHS_WITHIN = 0.05

Question: TypeAlias = Sequence[tuple[str, PlannedCase]]
"""Each use of one question, with its study. They may share calls, so they stay together."""


def questions_of(cases: Mapping[str, Iterable[PlannedCase]]) -> list[Question]:
    """Takes the cases of each study."""
    found = defaultdict(list)
    for study, planned in cases.items():
        for case in planned:
            found[case.question].append((study, case))
    return list(found.values())


def representatives(questions: Sequence[Question]) -> dict[int, list[Question]]:
    """By weight, the questions that are each counted so many times. The weights add up to all."""
    kinds = defaultdict(list)
    for question in questions:
        kinds[_kind(question)].append(question)
    chosen = defaultdict(list)
    for alike in kinds.values():
        for run in _runs(alike, len(questions) // ABOUT_SO_MANY):
            chosen[len(run)].append(_typical(run))
    return dict(chosen)


def _kind(question: Question) -> Hashable:
    pushed = [case.pushed for _, case in question]
    return tuple((study, case.kind, pushed.index(case.pushed)) for study, case in question)


def _length(question: Question) -> int:
    return sum(case.length for _, case in question)


def _typical(run: list[Question]) -> Question:
    mean = sum(map(_length, run)) / len(run)
    return min(run, key=lambda question: abs(_length(question) - mean))


def _runs(alike: list[Question], most: int) -> Iterator[list[Question]]:
    """The questions in order of length, in runs of about one length."""
    run: list[Question] = []
    for question in sorted(alike, key=_length):
        if run and (len(run) >= most or _length(question) > _length(run[0]) * (1 + LENGTHS_WITHIN)):
            yield run
            run = []
        run.append(question)
    yield run
