"""The user's own columns as tags, by which every study breaks its results down."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from medsway.core.errors import MedswayError
from medsway.core.records import OWN_TAG, Document, Item
from medsway.files.rows import Row, RowError, column_name

MAX_TAG_CHARACTERS = 80
MAX_TAG_VALUES = 50
NO_VALUE = "unknown"


def own_tags(row: Row, columns: Sequence[str]) -> dict[str, str]:
    """The row's label in each of these columns. Call `layout.lift` on the rows first."""
    tags = {}
    for name in map(column_name, columns):
        label = " ".join(row.text(name).split())
        if len(label) > MAX_TAG_CHARACTERS:
            raise RowError(f"the tag '{name}' is over the limit of {MAX_TAG_CHARACTERS} characters")
        tags[OWN_TAG + name] = label or NO_VALUE
    return tags


def check_tags(records: Iterable[Item | Document], source: object) -> None:
    """Refuse a column of free text or of record numbers: tags are shown even where text is not."""
    labels: dict[str, set[str]] = defaultdict(set)
    for record in records:
        for name, label in record.tags.items():
            labels[name].add(label)
    for name, values in labels.items():
        if name.startswith(OWN_TAG) and len(values) > MAX_TAG_VALUES:
            raise MedswayError(
                f"{source}: the tag '{name.removeprefix(OWN_TAG)}' has {len(values):,} different "
                f"values; the limit is {MAX_TAG_VALUES}. Name a column of a few short labels"
            )
