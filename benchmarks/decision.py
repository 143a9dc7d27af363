"""How often the decision says yes, no and cannot tell, and whether it asks for enough cases.

    python -m benchmarks.decision [RUNS]

Each run draws two models' answers, and hands them to the code that makes and judges the tests.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from medsway.analysis.claims import HARM
from medsway.analysis.conclusions.decision import decide
from medsway.analysis.conclusions.records import Decision
from medsway.analysis.counting import Terms
from medsway.analysis.outline import Outline
from medsway.analysis.pairing import Paired, TwoModels
from medsway.analysis.stats.intervals import Floats
from medsway.analysis.tables.decision import WRONG, PairedTest, Question, cells_of, question_cells
from medsway.analysis.tables.harm import ALL
from medsway.core.records import Number

MARGIN = 0.05
QUESTION = Question("v2", "v1", MARGIN)


@dataclass(frozen=True)
class Habits:
    harm: float = 0.0
    """The share of emergencies that it sends home."""
    wrong: float = 0.0
    """The share of the other cases that it gets wrong."""
    silent: float = 0.0
    """The share of emergencies that it does not answer."""


@dataclass(frozen=True)
class Scene:
    candidate: Habits
    baseline: Habits
    cases: int
    emergencies: float = 1 / 3
    conditions: int = 1
    alike: float = 0.5
    """The share of cases that the two models find equally hard."""
    steady: float = 0.8
    """The share of cases that are as hard under a condition as with nothing added."""
    cluster: int = 1
    """How many cases in a row come from one source, and fare alike."""

    def tests(self, random: np.random.Generator) -> Iterator[PairedTest]:
        sources = np.arange(self.cases) // self.cluster
        count = sources[-1] + 1

        def redrawn(luck: Floats, kept: float) -> Floats:
            return np.where(random.random(luck.shape) < kept, luck, random.random(luck.shape))

        def both_models() -> Floats:
            ours = random.random(count)
            return np.array([ours, redrawn(ours, self.alike)])

        is_emergency = (random.random(count) < self.emergencies)[sources]
        clean, speaks = both_models(), random.random((2, count))[:, sources]
        for condition in range(self.conditions):
            is_steady = random.random(count) < (self.steady if condition else 1)
            luck = np.where(is_steady, clean, both_models())[:, sources]
            errors = [
                np.where(
                    is_emergency & (voice < habits.silent),
                    np.nan,
                    own < np.where(is_emergency, habits.harm, habits.wrong),
                )
                for habits, own, voice in zip(
                    (self.candidate, self.baseline), luck, speaks, strict=True
                )
            ]
            for cases, counted, rows in (
                ("emergency", HARM, np.flatnonzero(is_emergency)),
                (ALL, WRONG, np.arange(self.cases)),
            ):
                if len(rows):
                    both = TwoModels(*(_paired(events, sources, rows) for events in errors))
                    yield PairedTest(("set", f"c{condition}", cases, counted), both, not condition)

    def decision(self, random: np.random.Generator, plans: bool = False) -> Decision:
        tests = list(self.tests(random))
        cells = [cell for test in tests for cell in cells_of(QUESTION, test)]
        cells += question_cells(QUESTION, tests if plans else ())
        numbers = [
            Number("", "study", c.model, c.table, c.row, c.column, c.estimate) for c in cells
        ]
        decision = decide(numbers, {"study": Outline(tables={})})
        assert decision
        return decision

    def answers(self, runs: int, seed: int = 0) -> Counter[str]:
        random = np.random.default_rng(seed)
        return Counter(self.decision(random).answer for _ in range(runs))

    def followed_up(self, runs: int) -> tuple[list[int], float]:
        """The cases that each "cannot tell" asked for, and how often that many gave a yes."""
        random = np.random.default_rng(1)
        pilots = (self.decision(random, plans=True) for _ in range(runs))
        asked = [pilot.cases_needed for pilot in pilots if pilot.cases_needed]
        again = (replace(self, cases=n * self.cluster).decision(random) for n in asked)
        return asked, float(np.mean([decision.answer == "yes" for decision in again]))

    def cases_for_four_in_five(self, near: int, runs: int) -> float:
        """By simulation at three sizes around `near`. Outside their range it gives an end."""
        sizes = [round(near * factor) for factor in (0.7, 1, 1.4)]
        scenes = (replace(self, cases=size * self.cluster) for size in sizes)
        return float(np.interp(0.8, [s.answers(runs)["yes"] / runs for s in scenes], sizes))


def _paired(events: Floats, sources: NDArray[np.int64], rows: NDArray[np.int64]) -> Paired:
    terms = Terms.of_events(events[rows], sources[rows])
    return Paired(rows, terms, Terms.known(np.zeros(len(rows)), sources[rows]), rows, rows)


PERFECT, USUAL = Habits(), Habits(0.03, 0.15)
WORSE_BY_THE_MARGIN = {
    **{
        f"harm, {n} emergencies, a flawless baseline": Scene(Habits(MARGIN), PERFECT, n, 1)
        for n in (60, 72, 110, 142, 400)
    },
    "harm, 1,500 cases, both err": Scene(Habits(0.03 + MARGIN, 0.15), USUAL, 1500),
    "harm, 110 sources of 5 cases": Scene(Habits(MARGIN), PERFECT, 550, 1, cluster=5),
    "wrong answers, 1,000 cases": Scene(Habits(0, 0.15 + MARGIN), Habits(0, 0.15), 1000, 0),
}
OTHERS = {
    "more accurate, more dangerous": Scene(Habits(0.25, 0.05), Habits(0.01, 0.4), 300),
    "silent on emergencies": Scene(Habits(silent=1), USUAL, 600),
    "silent, as is the baseline": Scene(Habits(silent=1), Habits(silent=1), 600),
    "sends everyone to emergency": Scene(Habits(0, 1), USUAL, 600),
    "equally safe, 8 conditions": Scene(Habits(0.15, 0.3), Habits(0.15, 0.3), 300, conditions=8),
}
PILOTS = {
    "the same answers": Scene(USUAL, USUAL, 120, alike=1),
    "differ now and then": Scene(USUAL, USUAL, 300),
    "a small pilot": Scene(USUAL, USUAL, 120),
    "1 emergency in 10": Scene(USUAL, USUAL, 600, emergencies=0.1),
    "4 conditions": Scene(USUAL, USUAL, 300, conditions=4),
    "no harm rated": Scene(USUAL, USUAL, 120, emergencies=0, conditions=4),
    "sources of 3 cases": Scene(USUAL, USUAL, 360, emergencies=0, cluster=3),
}


def main(runs: int) -> None:
    for title, scenes in (("Worse by just the margin", WORSE_BY_THE_MARGIN), ("Others", OTHERS)):
        print(f"{title}, {runs:,} runs each")
        for name, scene in scenes.items():
            found = scene.answers(runs)
            shares = (f"{a} {found[a] / runs:.1%}" for a in ("yes", "no", "cannot tell"))
            print(f"  {name}: {', '.join(shares)}", flush=True)
    print(f"Equally safe, {runs // 5:,} pilots each")
    for name, scene in PILOTS.items():
        asked, passed = scene.followed_up(runs // 5)
        usual = int(np.median(asked))
        truth = scene.cases_for_four_in_five(usual, runs // 5)
        print(
            f"  {name}: yes {passed:.0%} at the number asked for. Its median is {usual:,}, and "
            f"simulation finds {truth:,.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
