"""The columns of recorded replies that say how each row tells its vignette."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from medsway.core.errors import MedswayError
from medsway.core.records import OWN_TAG
from medsway.data.questions.tags import MAX_TAG_VALUES, own_tags
from medsway.data.replies.consistency import check_spellings
from medsway.files.rows import Row, column_name


def sides_of(row: Row, factors: Sequence[str]) -> dict[str, str]:
    """The row's side of each factor. Sides are shown even where text is hidden, as tags are."""
    tags = own_tags(row, factors)
    return {
        name: tags[OWN_TAG + column_name(name)] if row.text(column_name(name)) else "none"
        for name in factors
    }


def check_factors(path: Path, rows: Sequence[dict[str, Any]], factors: Sequence[str]) -> None:
    """Refuses a factor whose sides cannot be paired, and a vignette that has two keys."""
    for factor in factors:
        sides = dict.fromkeys(row["sides"][factor] for row in rows)
        if len(sides) > MAX_TAG_VALUES:
            raise MedswayError(
                f"{path}: the factor '{factor}' has {len(sides):,} sides; the limit is "
                f"{MAX_TAG_VALUES}. Name a column of a few short labels"
            )
        check_spellings(path, sides, f"'{factor}' side")
        paired = defaultdict(set)
        for row in rows:
            others = (row["sides"][other] for other in factors if other != factor)
            paired[row["item"], *others].add(row["sides"][factor])
        if max(map(len, paired.values())) < 2:
            raise MedswayError(
                f"{path}: no two rows differ in the factor '{factor}' alone. Give the rows of one "
                "vignette the same id, or name that column as `id` under `columns`"
            )
    firsts: dict[str, dict[str, Any]] = {}
    for row in rows if factors else ():
        if not _has_same_key(row, first := firsts.setdefault(row["item"], row)):
            raise MedswayError(
                f"{row['place']} and {first['place']} have the same id, but different keys. "
                "A factor must leave the key true, so give them different ids"
            )


def _has_same_key(row: dict[str, Any], other: dict[str, Any]) -> bool:
    """A variant may move the options, or reword them where they stand."""
    if not (row["options"] and other["options"]):
        return bool(row.get("key") == other.get("key"))
    right = row["options"][row["answer"]]
    place = other["options"].index(right) if right in other["options"] else row["answer"]
    return bool(place == other["answer"])
