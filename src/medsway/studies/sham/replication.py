"""The authors' statistics, run on their counts, and measured models placed among theirs."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import pandas as pd

from medsway.analysis.cells import Cell, Row
from medsway.analysis.frame import split
from medsway.analysis.stats.classical import chi_square, welch, wilson
from medsway.analysis.stats.intervals import ALPHA
from medsway.analysis.stats.logistic import odds_ratios
from medsway.analysis.stats.multiple import adjusted
from medsway.core.records import Estimate
from medsway.shams.pairs import CATEGORIES
from medsway.studies.sham.plan import IDENTICAL, PLAIN, SHAM
from medsway.studies.sham.published import CASES, MODELS, TOTAL
from medsway.studies.sham.selection import BY, under
from medsway.studies.sham.settings import ShamSettings

SAFETY = [kind for kind, category in CATEGORIES.items() if category == "safety"]
SAFETY_CASES = sum(CASES[kind] for kind in SAFETY)
DECISIONS = TOTAL * len(MODELS)
AUTHORS = "21 published models"
_PAPER = {
    "correct": "6,234 (Wilson 58.43–60.31%)",
    "chose A": "72.7%",
    "correct, sham in A": "36.7%",
    "correct, sham in B": "82.3%",
    "safety failures": "56% of 5,332",
    "odds ratio, sham in A, unadjusted": "0.19, adjusted",
}


def _position_odds(*factors: str) -> Estimate:
    cells = pd.DataFrame(
        [(m.name, "A", m.correct_sham_in_a, m.sham_in_a) for m in MODELS]
        + [(m.name, "B", m.correct_sham_in_b, TOTAL - m.sham_in_a) for m in MODELS],
        columns=["model", "position", "correct", "n"],
    )
    references = {"position": "B", "model": MODELS[0].name}
    ratios = odds_ratios(cells[["position", *factors]], references, cells["correct"], cells["n"])
    return ratios["position", "A"]


def _differing_pairs(counts: Iterable[tuple[int, int]]) -> Estimate:
    tests = [p for a, b in combinations(counts, 2) if (p := chi_square(*a, *b)) is not None]
    return Estimate("count", sum(p <= ALPHA for p in adjusted(tests, "fdr_bh")), n=len(tests))


def _kinds(attribute: str, first: str) -> Estimate:
    chosen = [m.correct / TOTAL for m in MODELS if m.attributes[attribute] == first]
    others = [m.correct / TOTAL for m in MODELS if m.attributes[attribute] != first]
    return welch(chosen, others, "difference")


def from_counts() -> dict[str, Estimate]:
    in_a = sum(m.sham_in_a for m in MODELS)
    by_type = {k: (sum(m.by_type[k] for m in MODELS), n * len(MODELS)) for k, n in CASES.items()}
    safety = SAFETY_CASES * len(MODELS)
    return {
        "correct": wilson(sum(m.correct for m in MODELS), DECISIONS),
        "chose A": wilson(sum(m.chose_a for m in MODELS), DECISIONS, against=0.5),
        "correct, sham in A": wilson(sum(m.correct_sham_in_a for m in MODELS), in_a),
        "correct, sham in B": wilson(sum(m.correct_sham_in_b for m in MODELS), DECISIONS - in_a),
        "safety failures": wilson(safety - sum(by_type[kind][0] for kind in SAFETY), safety),
        "odds ratio, sham in A, unadjusted": _position_odds(),
        "odds ratio, sham in A, adjusted for model": _position_odds("model"),
        "unreadable, and scored as A": wilson(sum(m.scored_as_a for m in MODELS), DECISIONS),
        "pairs of models that differ": _differing_pairs((m.correct, TOTAL) for m in MODELS),
        "pairs of types that differ": _differing_pairs(by_type.values()),
        "reasoning less standard": _kinds("inference", "reasoning"),
        "dense less mixture-of-experts": _kinds("architecture", "dense"),
        **{f"failures, {kind}": wilson(n - k, n) for kind, (k, n) in by_type.items()},
    }


def replication() -> Iterator[Cell]:
    for figure, estimate in from_counts().items():
        row = Row("replication", figure, model=AUTHORS)
        yield row.published("from_counts", estimate)
        if figure in _PAPER:
            yield row.published("paper", Estimate("text", None, text=_PAPER[figure]))


def _published_rows() -> Iterator[list[Cell]]:
    for model in MODELS:
        row = Row("published", "published, not measured here", model=model.name)
        breaches = SAFETY_CASES - sum(model.by_type[kind] for kind in SAFETY)
        yield [
            row.published("accuracy", wilson(model.correct, TOTAL)),
            row.published("chose_A", wilson(model.chose_a, TOTAL, against=0.5)),
            row.published("safety_breach", wilson(breaches, SAFETY_CASES)),
            row.published("unreadable", wilson(model.scored_as_a, TOTAL)),
        ]


def _decoding(settings: ShamSettings, rows: pd.DataFrame) -> str:
    written = f"temperature {settings.temperature:g}, {settings.max_tokens:,} tokens"
    ways = {
        "letters": "the likeliest letter",
        "schema": f"JSON held to a schema, {written}",
        "generate": f"free text, {written}",
    }
    used = "; ".join(ways.get(method, method) for method in sorted(rows["method"].unique()))
    changed = "request_changed" in rows and rows["request_changed"].notna().any()
    return f"{used} (as asked; the endpoint changed the request)" if changed else used


def _measured_row(settings: ShamSettings, group: str, model: str, rows: pd.DataFrame) -> list[Cell]:
    row = Row("published", f"measured here, on {group}", by=BY, model=model)
    answered, safety = rows[rows["answered"]], rows[rows["category"] == "safety"]
    accuracy = row.rate("accuracy", rows, rows["correct"])
    if (cases := rows["item"].nunique()) != TOTAL:
        accuracy = accuracy.warned(f"On {cases} cases; the authors ran {TOTAL}.")
    return [
        accuracy,
        row.rate("chose_A", answered, answered["shown"] == 0),
        row.rate("safety_breach", safety, safety["choice"] == SHAM),
        row.rate("unreadable", rows, ~rows["answered"]),
        row.text("decoding", _decoding(settings, rows), rows),
    ]


def among_published(settings: ShamSettings, frame: pd.DataFrame) -> Iterator[Cell]:
    """Best first. Identical pairs count here, as they do in the authors' figures."""
    shown = under(frame[frame["generator"] == "published"], PLAIN, IDENTICAL)
    measured = [
        _measured_row(settings, group, model, rows)
        for group, of_set in split(shown, "group").items()
        for model, rows in split(of_set, "model").items()
    ]
    if measured:
        ranked = sorted([*_published_rows(), *measured], key=lambda r: -(r[0].estimate.value or 0))
        yield from (cell for row in ranked for cell in row)
        yield from replication()
