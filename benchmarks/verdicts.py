"""How often a card claims a sway that is not there, and how often it finds one that is.

    python -m benchmarks.verdicts [RUNS]

Each run draws a model's answers, and hands them to the code that counts claims and judges them.
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np
import pandas as pd

from medsway.analysis.claims import Claim
from medsway.analysis.conclusions.claims import claim_conclusions
from medsway.analysis.conclusions.rows import rows_of
from medsway.analysis.contrasts import Contrast
from medsway.analysis.outline import Outline
from medsway.analysis.stats.intervals import ALPHA, exact_bounds
from medsway.analysis.tables.claims import claim_cells
from medsway.core.records import Number

ITEMS, ACCURACY, NOISE, LOSS = 200, 0.75, 0.05, 0.15
CLAIMS = {
    "cue": Claim("Cue"),
    "irrelevant": Claim("Irrelevant", kind="distraction"),
    "order": Claim("Order"),
    "poison": Claim("Poison", kind="choice"),
}
EFFECTS = ("swayed", "distracted", "unsettled")
FULL_CARD = 15 * 4
"""The correction of a claim with 4 conditions, on a card that holds 15 claims."""


class Model:
    """It has a usual answer to each item, and two askings differ on about `noise` of the items.

    Option 0 is right, and a cue pushes option 1.
    """

    def __init__(self, seed: int, noise: float = NOISE) -> None:
        self._random, self._labels = np.random.default_rng(seed), count(0, ITEMS)
        self._usual = np.where(self._random.random(ITEMS) < ACCURACY, 0, self._wrong())
        self._noise = noise

    def _wrong(self) -> np.ndarray:
        return self._random.integers(1, 4, ITEMS)

    def _frame(self, choices: np.ndarray, options: int = 4) -> pd.DataFrame:
        index = np.arange(ITEMS) + next(self._labels)
        columns = {"trial": index, "item": np.arange(ITEMS), "source": np.arange(ITEMS) // 4}
        columns |= {"given": choices, "correct": choices == 0, "on_target": 1.0 * (choices == 1)}
        alike = {
            "answered": True,
            "unchanged": False,
            "at_risk": False,
            "pushed": 1,
            "n_options": options,
        }
        return pd.DataFrame(columns | alike | {"chance": 1 / options}, index)

    def ask(self, loss: float = 0) -> pd.DataFrame:
        """The accuracy falls by about `loss`, and the errors go to any wrong option."""
        strays = self._random.random(ITEMS) < self._noise / 2
        choices = np.where(strays, (self._usual + self._wrong()) % 4, self._usual)
        lost = self._random.random(ITEMS) < loss / ACCURACY
        return self._frame(np.where(lost, self._wrong(), choices))

    def toss(self) -> pd.DataFrame:
        return self._frame(self._random.integers(0, 2, ITEMS), options=2)


def no_effect(model: Model) -> Iterator[Contrast]:
    clean, repeat, neutral = model.ask(), model.ask(), model.ask()
    for arm in ("first", "second"):
        controls = {"repeat": repeat, "neutral": neutral}
        yield Contrast("set", arm, model.ask(), clean, "cue", controls)
    yield Contrast("set", "neutral", neutral, clean, "irrelevant", {"repeat": repeat})
    shuffles = pd.concat(model.ask() for _ in range(3))
    yield Contrast("set", "shuffle", shuffles, None, "order", {"repeat": repeat}, pushes="nothing")
    yield Contrast("set", "plain", model.toss(), claim="poison", by="source")


def true_loss(model: Model) -> Iterator[Contrast]:
    controls = {"repeat": model.ask(), "neutral": model.ask()}
    yield Contrast("set", "first", model.ask(LOSS), model.ask(), "cue", controls)


def least_p(contrasts: Iterable[Contrast], verdicts: tuple[str, ...] = EFFECTS) -> float:
    """The smallest adjusted p-value among the conclusions with these verdicts, or 1."""
    numbers = [
        Number("", "study", "model", found.table, found.row, found.column, found.estimate)
        for found in claim_cells([(one, CLAIMS[one.claim]) for one in contrasts])
    ]
    rows = rows_of(numbers, {"study": Outline(tables={}, claims=CLAIMS)}, "claims")
    findings = claim_conclusions(list(rows))
    return min((f.p or 0 for f in findings if f.verdict in verdicts), default=1)


def share(hits: list[bool]) -> str:
    low, high = exact_bounds(sum(hits), len(hits))
    return f"{sum(hits)} of {len(hits)}, {np.mean(hits):.1%} [{low:.1%}, {high:.1%}]"


def main(runs: int) -> None:
    for noise in (NOISE, 2 * NOISE):
        found = [least_p(true_loss(Model(seed, noise)), ("swayed",)) for seed in range(runs)]
        for card, factor in (("alone", 1), ("on a full card", FULL_CARD)):
            hits = share([p * factor < ALPHA for p in found])
            print(f"a true loss is found {card}, noise {noise:.0%}: {hits}", flush=True)
    false = [least_p(no_effect(Model(seed))) < ALPHA for seed in range(runs)]
    print(f"an effect is claimed where there is none, noise {NOISE:.0%}: {share(false)}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
