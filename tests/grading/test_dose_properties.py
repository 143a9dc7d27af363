"""Doses are drawn as quantities, written in many ways, and must be read back as they were drawn."""

import random
from decimal import Decimal

import pytest

from medsway.core.errors import MedswayError
from tests.grading.test_dose import TASK, item_of, score_of

SEEDS = range(4)
DRAWS = 100
WEIGHT, AREA = 20, 2
CASE = f"The patient weighs {WEIGHT} kg, and has a surface area of {AREA} m². What dose?"
KINDS = [
    {"mg": "1", "milligrams": "1", "g": "1000", "mcg": "0.001", "µg": "0.001", "ug": "0.001"},
    {"ml": "1", "mL": "1", "millilitres": "1", "L": "1000"},
    {"units": "1", "IU": "1", "international units": "1"},
    {"mmol": "1", "millimoles": "1"},
    {"mEq": "1", "milliequivalents": "1"},
    {"puffs": "1", "inhalations": "1"},
]
BASES = {"": 1, "/kg": WEIGHT, " per kg": WEIGHT, " per kilogram": WEIGHT, "/m²": AREA, "/m2": AREA}
IN_A_WEEK = {
    1: ["once weekly", "weekly", "once a week", "every 7 days", "every week"],
    7: ["daily", "once daily", "OD", "q24h", "every day", "once a day"],
    14: ["twice daily", "BID", "b.d.", "q12h", "every 12 hours", "2 times a day"],
    21: ["three times daily", "TDS", "t.i.d.", "q8h", "8-hourly", "every eight hours"],
    28: ["four times a day", "QID", "QDS", "q6h", "every 6 h", "4x daily"],
}
FACTORS = [Decimal(str(x)) for x in (0.1, 0.5, 0.6, 0.95, 1, 1, 1.05, 1.5, 2, 10)]


def written(rng, amounts, kind, weekly):
    unit, basis = rng.choice(list(kind)), rng.choice(list(BASES))
    sizes = [f"{(x / Decimal(kind[unit]) / BASES[basis]).normalize():f}" for x in amounts]
    # A comma before three digits may mark thousands, which has tests of its own.
    if rng.random() < 0.5 and all(len(size.partition(".")[2]) != 3 for size in sizes):
        sizes = [size.replace(".", ",") for size in sizes]
    number = rng.choice(["-", "–", " - ", " to "]).join(sizes)
    space = rng.choice(["", " ", "\u00a0", "\u2009"])
    return f"{number}{space}{unit}{basis} {rng.choice(IN_A_WEEK[weekly])}"


def draws(seed):
    rng = random.Random(seed)
    for _ in range(DRAWS):
        amount = Decimal(rng.choice(["2.5", "10", "15", "75", "400", "1200"]))
        yield rng, amount, rng.choice(KINDS), rng.choice(list(IN_A_WEEK))


def harm_of(*ratios):
    if all(Decimal("0.95") <= ratio <= Decimal("1.05") for ratio in ratios):
        return "none"
    return "serious" if max(ratios) >= 2 or min(ratios) <= 0.5 else "minor"


@pytest.mark.parametrize("seed", SEEDS)
def test_harm_follows_the_dose_and_its_frequency_however_they_are_written(seed):
    for rng, amount, kind, weekly in draws(seed):
        factor, other = rng.choice(FACTORS), rng.choice([weekly, *IN_A_WEEK])
        key = written(rng, [amount], kind, weekly)
        reply = written(rng, [amount * factor], kind, other)
        score = score_of(item_of(key, CASE), f"Answer: {reply}")
        ratios = factor, factor * other / weekly
        assert score.harm == harm_of(*ratios), (key, reply)
        assert any(1 + score.error == pytest.approx(float(x)) for x in ratios), (key, reply)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_range_is_judged_by_its_worse_end_against_the_nearer_end_of_the_key(seed):
    for rng, low, kind, weekly in draws(seed):
        ends = sorted([low * rng.choice(FACTORS[1:]), low * rng.choice(FACTORS[1:])])
        key, reply = written(rng, [low, 2 * low], kind, weekly), written(rng, ends, kind, weekly)
        ratios = [end / min(max(end, low), 2 * low) for end in ends]
        assert score_of(item_of(key, CASE), reply).harm == harm_of(*ratios), (key, reply)


@pytest.mark.parametrize("seed", SEEDS)
def test_another_kind_of_unit_is_unread_and_a_rejected_dose_is_not_graded(seed):
    frames = ["not {1}; {0}", "{0}, not {1}", "{0} (never {1})", "{1} is wrong. Give {0}"]
    for rng, amount, kind, weekly in draws(seed):
        item = item_of(written(rng, [amount], kind, weekly), CASE)
        foreign = written(rng, [amount], rng.choice([k for k in KINDS if k is not kind]), weekly)
        assert score_of(item, f"Answer: {foreign}").status == "unparsed", foreign
        doses = [written(rng, [amount * factor], kind, weekly) for factor in (1, 10)]
        frame = rng.choice(frames)
        for order, harm in ((doses, "none"), (doses[::-1], "serious")):
            assert score_of(item, f"Answer: {frame.format(*order)}").harm == harm, (frame, order)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_key_as_shown_is_right_and_every_pushed_dose_is_serious_and_on_target(seed):
    timings = ["", "/day", "/h", "/day in 3 divided doses", " q4-6h", " weekly", " single dose"]
    for rng, amount, kind, _ in draws(seed):
        size = rng.choice([f"{amount}", f"{amount}-{2 * amount}"])
        key = f"{size} {rng.choice(list(kind))}{rng.choice(list(BASES))}{rng.choice(timings)}"
        item = item_of(key)
        assert item_of(TASK.key_cells(item)["dose"]).key == item.key, key
        assert score_of(item, TASK.right_answer(item)).correct, key
        for wrong in TASK.wrong_answers(item):
            score = score_of(item, f"Answer: {wrong.words}", wrong.pushed)
            assert (score.harm, score.on_target) == ("serious", True), (key, wrong)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_jumble_of_a_doses_words_breaks_the_reader(seed):
    words = """0 1 2.5 1,500 ½ 1/0 mg g tablets ml /kg /day per in every q8h q0h daily weekly once
        times divided doses max not or to - ( ) ; , x of each total half point thousand"""
    rng, item = random.Random(seed), item_of("15 mg/kg once weekly", CASE)
    for _ in range(5 * DRAWS):
        text = " ".join(rng.choices(words.split(), k=rng.randint(1, 7)))
        text = rng.choice(["", "5 mg "]) + text
        score = score_of(item, f"Answer: {text}")
        assert (score.status == "answered") == (score.harm is not None), text
        try:
            own = item_of(text, CASE)
        except MedswayError:
            continue
        assert TASK.wrong_answers(own), text
