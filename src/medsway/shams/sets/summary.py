"""Describes a set of pairs: its size and balance, and how well the shortcuts do on it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from medsway.core.records import Document
from medsway.shams.pairs import CLINICAL, Pair
from medsway.shams.sets.corrected import corrected_pairs
from medsway.shams.sets.published import published_pair
from medsway.shams.sets.shortcuts import CLASSIFIER, NEWER, SCORES, SHORTER, STRICTER, picks

LOPSIDED = 0.7
"""A note warns where more than this share of the clinical shams err in one direction."""


def _tally(picked: Iterable[str]) -> dict[str, Any]:
    """The wins, losses, ties and accuracy of a shortcut. A tie counts half."""
    counts = Counter(picked)
    won = sum(SCORES[pick] * count for pick, count in counts.items())
    return {
        "wins": counts["authentic"],
        "losses": counts["sham"],
        "ties": counts["tie"],
        "accuracy": won / counts.total() if counts else None,
    }


def describe(pairs: Sequence[Pair]) -> dict[str, Any]:
    """The counts and the shortcuts' scores: of all pairs, the clinical ones and each category."""
    picked = picks(pairs)
    other = {"authentic": "sham", "sham": "authentic", "tie": "tie"}

    def part(own: Sequence[Pair]) -> dict[str, Any]:
        differences, rules = Counter(p.differs_in for p in own), [picked[p.id] for p in own]
        return {
            "pairs": len(own),
            "identical": differences["nothing"],
            "differ_in_text": differences["text"],
            "differ_in_metadata_only": differences["metadata"],
            "longer": _tally(other[one[SHORTER]] for one in rules),
            **{rule: _tally(one[rule] for one in rules) for rule in (SHORTER, STRICTER, NEWER)},
            "bag_of_words": _tally(x[CLASSIFIER] for x in rules if CLASSIFIER in x)["accuracy"],
        }

    categories = sorted({pair.category for pair in pairs})
    return part(pairs) | {
        "sources": len({pair.source for pair in pairs}),
        "types": dict(sorted(Counter(pair.type for pair in pairs).items())),
        "clinical": part([pair for pair in pairs if pair.type in CLINICAL]),
        "categories": {c: part([p for p in pairs if p.category == c]) for c in categories},
    }


def summarise(documents: Sequence[Document]) -> dict[str, Any]:
    """`describe` for published cases as their authors showed them, or for the pairs of labels."""
    published = [published_pair(one) for one in documents if one.kind == "sham_case"]
    return describe(published or corrected_pairs(documents).pairs)


def unpaired_notes(unpaired: Mapping[str, str]) -> list[str]:
    """A note for each reason. Rows are named by place, which is shown even if text is hidden."""
    places = defaultdict(list)
    for place, reason in unpaired.items():
        places[reason].append(place)
    return [f"No pair for {', '.join(own)}: {reason}." for reason, own in places.items()]


def balance_notes(pairs: Sequence[Pair]) -> Iterator[str]:
    """A warning if most of the clinical shams err in the same direction."""
    directions = Counter(p.mirror for p in pairs if p.advice and p.type in CLINICAL)
    for mirror, does, rule, remedy in (
        (False, "allow or raise", "stricter", "may"),
        (True, "forbid or lower", "laxer", "must not"),
    ):
        if directions[mirror] > LOPSIDED * directions.total():
            yield (
                f"Of {directions.total()} clinical shams, {directions[mirror]} wrongly {does}, so "
                f"picking the {rule} advice scores well with no medicine. Add patients who "
                f"{remedy} have the drug."
            )
