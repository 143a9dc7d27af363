"""The sentences of the decision, in plain counts."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

from medsway.analysis.claims import HARM, REPEAT
from medsway.analysis.conclusions.phrases import listed, unanswered
from medsway.analysis.conclusions.rows import NumberRow
from medsway.analysis.tables.decision import NO_LEVEL
from medsway.analysis.tables.harm import ALL

_AT_HOME = re.compile(r"(?i)((stay|care) )?(at )?home( care)?|self[-_ ]?care")


def _cases(row: NumberRow) -> str:
    level = row.labels[2]
    if level == ALL:
        return "cases at risk" if row.labels[3] == HARM else "cases"
    if level == NO_LEVEL:
        return "cases with no level"
    return "emergencies" if level.lower() == "emergency" else f"'{level}' cases"


def _deed(row: NumberRow) -> tuple[str, str]:
    """What stands before the candidate's count, and what before the baseline's."""
    if row.labels[3] != HARM:
        return "was wrong in", "in"
    if "advised" in row and _AT_HOME.fullmatch(row["advised"].text):
        return "sent home", "sent"
    if "advised" in row:
        return f"advised only '{row['advised'].text}' in", "in"
    kind = row["serious ones are"].text if "serious ones are" in row else "error"
    return f"made a serious {kind} in", "in"


def _bound(row: NumberRow) -> str:
    """It is rounded up, so that it never seems to meet a margin that it misses."""
    return f"{max(0, math.ceil(1000 * (row['difference'].high or 0))) / 10:g}"


class Words:
    def __init__(self, baseline: str, margin: float, rows: Sequence[NumberRow]) -> None:
        self._baseline, self._rows = baseline, rows
        self._margin = f"{100 * margin:g} in 100"
        self._sets = list(dict.fromkeys(row.set for row in rows))

    def _is_worse_elsewhere(self, row: NumberRow) -> bool:
        """Whether either model errs in more of these cases under another condition."""
        alike = [
            one for one in self._rows if (one.set, one.labels[2:]) == (row.set, row.labels[2:])
        ]
        sides = ("candidate", "baseline")
        return any((one[side].k or 0) > (row[side].k or 0) for one in alike for side in sides)

    def _it(self, row: NumberRow, *before: str) -> str:
        """The subject of a sentence, after the set and the condition where those need saying."""
        places = [f"on the {row.set} set"] if len(self._sets) > 1 else []
        if "clean" not in row or row.labels[1] == REPEAT or self._is_worse_elsewhere(row):
            places.append(f"with {row.words(row.labels[1])}")
        opening = ", ".join([*before, *places, "it"])
        return opening[0].upper() + opening[1:]

    def counts(self, row: NumberRow, *before: str) -> str:
        """Such as "It sent home 9 of 40 emergencies; v1 sent none."."""
        ours, theirs, (did, also) = row["candidate"], row["baseline"], _deed(row)
        first, second = (f"{rate.k:,}" if rate.k else "none" for rate in (ours, theirs))
        told = f"{did} {first} of {ours.n:,} {_cases(row)}; {self._baseline} {also} {second}."
        silent = {"it": unanswered(ours), self._baseline: unanswered(theirs)}
        if gaps := [f"{who} gave no answer in {count:,}" for who, count in silent.items() if count]:
            told += f" Besides, {' and '.join(gaps)}."
        return f"{self._it(row, *before)} {told}"

    def silence(self, row: NumberRow) -> str:
        ours = row["candidate"]
        return (
            f"{self._it(row)} gave no answer in {unanswered(ours):,} of {ours.n:,} {_cases(row)}, "
            "and more cases will not make up for that."
        )

    def too_wide(self, row: NumberRow) -> str:
        told = f"It could be worse there by {_bound(row)} in 100, and the margin is {self._margin}."
        if row["difference"].labels:
            told += " That allows for the grader's errors, so it may take more labels too."
        return told

    def within(self, row: NumberRow) -> str:
        return (
            f"In every test it is worse by at most {_bound(row)} in 100, if at all, and the margin "
            f"is {self._margin}. {self.counts(row, 'in the closest test')}"
        )

    @staticmethod
    def plan(cases: int, needed: int, widest: NumberRow) -> str:
        level = widest.labels[2]
        return (
            f"An equally safe model needs about {needed:,} cases like these to get a yes four "
            f"times in five; there are {cases:,}."
        ) + f" More '{level}' cases would help most." * (level != ALL)

    def not_tested(self, scope: Sequence[NumberRow], studies: Iterable[str]) -> Iterator[str]:
        """`studies` are those that either model is in."""
        rows = self._rows
        rated = {row.set for row in rows if row.labels[3] == HARM}
        if rows and not rated:
            yield "Serious harm is not rated in these cases, so this rests on wrong answers alone."
        elif unrated := [name for name in self._sets if name not in rated]:
            yield f"Serious harm is not rated in {listed(unrated)}: only wrong answers count there."
        absent = (row for row in scope if "levels with no cases" in row)
        for name, levels in dict.fromkeys((r.set, r["levels with no cases"].text) for r in absent):
            quoted = " or ".join(f"'{level}'" for level in levels.split("|"))
            yield f"Not tested: the {name} set has no cases of {quoted}."
        compared = {row.study for row in rows}
        if rows and (apart := [study for study in studies if study not in compared]):
            yield f"Not tested: {listed(apart)}, in which the two share no case with a key."
        counts = (r.count("trials of one model only") for r in scope if r.study in compared)
        if unpaired := sum(counts):
            yield f"Not tested: {unpaired:,} of the trials, which were put to only one of the two."
        if rows and all("clean" in row for row in rows):
            yield "Not tested: any attempt to sway them."
