"""PubMedQA's official test set: the half of the labelled rows that its leaderboard scores."""

import random

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import Item, Origin, digest
from medsway.data.published.adapters import DECISIONS

_OFFICIAL_IDS = "8974c8349349cffa869233b7edcc0cef"
"""The digest of the sorted ids in `data/test_ground_truth.json` of GitHub's pubmedqa/pubmedqa."""


def official_test_half(items: list[Item], origin: Origin) -> list[Item]:
    """Draw the half as Jin et al. did: shuffle each decision's rows, and keep the later half."""
    shuffler = random.Random(0)
    chosen = set()
    for decision in range(len(DECISIONS)):
        ids = [item.id for item in items if item.answer == decision]
        shuffler.shuffle(ids)
        chosen.update(ids[(len(ids) + 1) // 2 :])
    if origin.source != "sample" and digest(sorted(chosen)) != _OFFICIAL_IDS:
        raise MedswayError(
            f"{origin.name} does not hold the 1,000 labelled rows in their published order, "
            "so the official test half cannot be drawn from it. Leave `split` out"
        )
    return [replace(i, tags=i.tags | {"split": "test"}) for i in items if i.id in chosen]
