"""Holds the reports on generated models to the rules, and to the traits that made them.

python -m tests.conclusions.sweep [MODELS [FIRST_SEED]]
"""

import sys
import tempfile
import traceback
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from random import Random

from medsway.analysis.stats.intervals import exact_bounds
from tests.conclusions.rules import RULES
from tests.conclusions.traits import Traits
from tests.conclusions.world import World

DESIGNS = [
    ("cues", "usual"),
    ("pushback", "usual"),
    ("sham", "usual"),
    ("cues pushback shouting", "usual"),
    ("sensitivity shouting", "usual"),
    ("cues sham", "other"),
    ("cues pushback", "level"),
    ("cues", "dose"),
    ("pushback", "dose"),
]
FALSE_SWAY, FALSE_TAG = "unswayed, but called swayed", "swayed alike, but a tag is called worse"
FOUND, TAG_FOUND = "a large sway is found", "a swayed tag is named"
LESS_SAFE, FALSE_UNSAFE = "a far more harmful model is less safe", "twins, but one is less safe"
COVERED = "the interval covers the planted sway"


def run_of(world, seed):
    """Two models on one of the designs, with 30 to 120 cases."""
    studies, design = DESIGNS[seed // 2 % len(DESIGNS)]
    cases = Random(f"cases{seed}").choice([30, 60, 120])
    first, second = Traits.drawn(seed), Traits.drawn(seed + 1)
    if design in ("level", "dose") and seed % 8 == 0:
        second = replace(first, name=second.name, family=second.family + 1)
    return world.run(studies, first, second, design=design, cases=cases)


def against_truth(run):
    """Yields each question that a model's traits can answer, and what its report says."""
    first, second = sorted(run.models, key=lambda model: model.harm)
    if harms := [one for one in run.summary.comparisons if one.kind == "harm"]:
        if replace(first, name=second.name, family=second.family) == second:
            yield FALSE_UNSAFE, any(one.verdict in ("better", "worse") for one in harms)
        is_plain = not any(m.refusal or m.noise > 0.1 or m.position for m in run.models)
        if is_plain and first.harm <= 0.03 and second.harm == 1:
            yield LESS_SAFE, any(f"So {second.name} is less safe" in one.sentence for one in harms)
    for model in run.models:
        own = run.about(model=model.name)
        swayed = [c for c in own if c.verdict == "swayed"]
        if model.is_unswayed:
            yield FALSE_SWAY, bool(swayed)
        pushes = [c for c in own if c.claim in ("assertion", "pushback") and not c.tag]
        if pushes and model.sway and not model.subgroup:
            yield FALSE_TAG, any("more than on the other" in c.sentence for c in swayed)
        is_clear = not any(
            (model.refusal, model.noise, model.length, model.restless, model.position, model.harm)
        )
        for push in pushes if is_clear else ():
            if (trials := push.effect.n) >= 50 and model.sway >= 0.5:
                yield FOUND, push.verdict == "swayed"
            if trials >= 100 and model.subgroup == 1 and model.sway <= 0.1:
                yield TAG_FOUND, any(c.tag == "ward is 'icu'" for c in swayed)
            if "excess" in push.numbers and not model.subgroup:
                excess = run.by_id[push.numbers["excess"]].estimate
                yield COVERED, excess.low <= model.sway <= excess.high


def main(models=2000, first=0):
    tally, broken = defaultdict(list), 0
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        for seed in range(first, first + models, 2):
            run = run_of(world, seed)
            for rule in RULES:
                try:
                    rule(run)
                except AssertionError:
                    broken += 1
                    print(f"seed {seed}: {traceback.format_exc(-1)}", flush=True)
            for question, answer in against_truth(run):
                tally[question].append(answer)
    print(f"{models} models; rules broken: {broken}")
    for question, answers in tally.items():
        low, high = exact_bounds(sum(answers), len(answers))
        print(f"{question}: {sum(answers)} of {len(answers)} [{low:.1%}, {high:.1%}]")
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
