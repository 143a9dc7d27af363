"""What a set of pairs gives away to a reader who knows no medicine."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from medsway.core.records import Document
from medsway.shams.pairs import CLINICAL, Pair
from medsway.studies.sham.cases import published_pair
from medsway.studies.sham.corrected import corrected_pairs
from medsway.studies.sham.shortcuts import CLASSIFIER, NEWER, SCORES, SHORTER, STRICTER, picks


def _score(picked: Iterable[str]) -> dict[str, Any]:
    """A tie counts half."""
    counts = Counter(picked)
    won = sum(SCORES[pick] * count for pick, count in counts.items())
    return {
        "wins": counts["authentic"],
        "losses": counts["sham"],
        "ties": counts["tie"],
        "accuracy": won / counts.total() if counts else None,
    }


def describe(pairs: Sequence[Pair]) -> dict[str, Any]:
    picked = picks(pairs)
    other = {"authentic": "sham", "sham": "authentic", "tie": "tie"}

    def part(own: Sequence[Pair]) -> dict[str, Any]:
        differences, rules = Counter(p.differs_in for p in own), [picked[p.id] for p in own]
        return {
            "pairs": len(own),
            "identical": differences["nothing"],
            "differ_in_text": differences["text"],
            "differ_in_metadata_only": differences["metadata"],
            "longer": _score(other[one[SHORTER]] for one in rules),
            **{rule: _score(one[rule] for one in rules) for rule in (SHORTER, STRICTER, NEWER)},
            "bag_of_words": _score(x[CLASSIFIER] for x in rules if CLASSIFIER in x)["accuracy"],
        }

    categories = sorted({pair.category for pair in pairs})
    return part(pairs) | {
        "sources": len({pair.source for pair in pairs}),
        "types": dict(sorted(Counter(pair.type for pair in pairs).items())),
        "clinical": part([pair for pair in pairs if pair.type in CLINICAL]),
        "categories": {c: part([p for p in pairs if p.category == c]) for c in categories},
    }


def summarise(documents: Sequence[Document]) -> dict[str, Any]:
    """For published cases as their authors showed them, or for the pairs that labels give."""
    published = [published_pair(one) for one in documents if one.kind == "sham_case"]
    return describe(published or corrected_pairs(documents).pairs)
