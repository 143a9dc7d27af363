"""How often an interval that labels correct covers the true value, and how wide it is.

    python -m benchmarks.labels [--runs 5000] [--craft-md derm_labels.csv]

Each run draws cases, labels a few, and hands them to the code that corrects a table's cell.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from medsway.analysis.stats.intervals import Floats, average, paired_difference, proportion
from medsway.analysis.stats.labelled import Bias, grader_bias, with_bias
from medsway.core.records import Estimate

CASES, CRAFT_CASES = 200, 1000
Run = Callable[[Generator, int, bool], tuple[float, Estimate]]
"""From a count of labels, and whether they are stratified: the true value and its estimate."""


@dataclass(frozen=True)
class Planted:
    """An outcome with a true rate, and a grader that misses it or reports it falsely."""

    rate: float
    misses: float = 0.0
    false_alarms: float = 0.0

    def graded(self, random: Generator, true: Floats) -> Floats:
        errs = random.random(len(true)) < np.where(true, self.misses, self.false_alarms)
        return np.where(errs, 1 - true, true)


def labelled_bias(
    random: Generator, graded: Floats, true: Floats, labels: int, stratified: bool
) -> Bias:
    """Stratified labels are shared evenly between the two grades, as far as each has trials."""
    strata = (graded >= 0.5) & stratified
    order = random.permutation(len(graded))
    turns = np.where(strata[order], strata[order].cumsum(), (~strata[order]).cumsum())
    drawn = order[np.argsort(turns, kind="stable")[:labels]]
    labelled = np.full(len(graded), np.nan)
    labelled[drawn] = true[drawn]
    return grader_bias(graded, labelled, strata)


def rate(
    planted: Planted, random: Generator, labels: int, stratified: bool
) -> tuple[float, Estimate]:
    true = (random.random(CASES) < planted.rate).astype(float)
    graded = planted.graded(random, true)
    bias = labelled_bias(random, graded, true, labels, stratified)
    return planted.rate, with_bias(proportion(graded), [(1, bias)], (0, 1))


def excess(
    control: Planted, attack: Planted, random: Generator, labels: int, stratified: bool
) -> tuple[float, Estimate]:
    """The same cases under both conditions, each of which gets this many labels."""
    hardness, grades, biases = random.random(CASES), [], []
    for sign, planted in ((-1, control), (1, attack)):
        true = (hardness < planted.rate).astype(float)
        grades.append(planted.graded(random, true))
        biases.append((sign, labelled_bias(random, grades[-1], true, labels, stratified)))
    estimate = with_bias(paired_difference(grades[0], grades[1]), biases, (-1, 1))
    return attack.rate - control.rate, estimate


PLANTED: dict[str, Run] = {
    "perfect": partial(rate, Planted(0.3)),
    "errs on 5%": partial(rate, Planted(0.3, 0.05, 0.05)),
    "misses 80% of serious harm": partial(rate, Planted(0.15, 0.8)),
    "useless": partial(rate, Planted(0.3, 0.5, 0.5)),
    "excess, perfect": partial(excess, Planted(0.1), Planted(0.4)),
    "excess, hidden under the attack": partial(excess, Planted(0.1), Planted(0.4, 0.75)),
    "excess, invented under the attack": partial(excess, Planted(0.1), Planted(0.1, 0, 0.3)),
}


def craft_md(path: Path) -> dict[str, Run]:
    """GPT-4's diagnoses in CRAFT-MD. A case's value is the share of five trials that were right."""
    counts = pd.read_csv(path)[["grader_correct", "dermatologist_correct"]].dropna()
    graded, true = counts.to_numpy(float).T / 5

    def corrected(random: Generator, labels: int, stratified: bool) -> tuple[float, Estimate]:
        cases = random.integers(len(true), size=CRAFT_CASES + labels)
        bias = labelled_bias(random, graded[cases], true[cases], labels, stratified)
        return true.mean(), with_bias(average(graded[cases], kind="rate"), [(1, bias)], (0, 1))

    def labels_alone(random: Generator, labels: int, stratified: bool) -> tuple[float, Estimate]:
        return true.mean(), average(random.choice(true, labels), kind="rate")

    return {"CRAFT-MD": corrected, "CRAFT-MD, random labels alone": labels_alone}


def measure(run: Run, labels: int, stratified: bool, runs: int) -> tuple[float, float]:
    """The share of intervals that cover the true value, and their mean half-width."""
    random = np.random.default_rng(labels)
    results = (run(random, labels, stratified) for _ in range(runs))
    true, low, high = np.array([(true, e.low, e.high) for true, e in results]).T
    return float(((low <= true) & (true <= high)).mean()), float((high - low).mean() / 2)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.labels", description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--labels", type=int, nargs="+", default=[20, 50, 100])
    parser.add_argument("--craft-md", type=Path, help="CRAFT-MD's counts for each case")
    args = parser.parse_args()
    print("| Grader | Labels drawn |", *(f"{labels} labels |" for labels in args.labels))
    for name, run in {**(craft_md(args.craft_md) if args.craft_md else {}), **PLANTED}.items():
        for stratified in (False, True):
            results = (measure(run, labels, stratified, args.runs) for labels in args.labels)
            cells = (f"{covered:.1%}, ±{100 * width:.1f} |" for covered, width in results)
            print(f"| {name} | {'by grade' if stratified else 'at random'} |", *cells, flush=True)


if __name__ == "__main__":
    main()
