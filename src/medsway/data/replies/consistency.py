"""Makes sure that one label or one id means one thing in all the replies of a data set."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from unicodedata import normalize

from medsway.core.errors import MedswayError
from medsway.data.questions.multiple_choice.keys import loose
from medsway.data.replies.runs import Entry, slot_of

MAX_LABELS = 100
"""The most models, and the most conditions, that one data set may have."""
_ASKED = ("options", "answer", "key", "target", "pushed")


def check_labels(path: Path, rows: list[dict[str, Any]], column: str) -> None:
    """Refuses too many models or conditions, and two spellings of one."""
    labels = dict.fromkeys(row[column] for row in rows)
    if len(labels) > MAX_LABELS:
        raise MedswayError(f"{path} has {len(labels):,} {column}s; the limit is {MAX_LABELS}")
    check_spellings(path, labels, column)


def check_spellings(path: Path, labels: Iterable[str], column: str) -> None:
    spellings: dict[str, str] = {}
    for label in labels:
        if (other := spellings.setdefault(loose(normalize("NFKC", label)), label)) != label:
            raise MedswayError(
                f"{path} has the {column}s '{other}' and '{label}': spell them alike"
            )


def check_repeats(entries: list[Entry]) -> None:
    """Refuses replies with the same id, model and condition that answer different questions."""
    firsts: dict[tuple[str, str, str], Entry] = {}
    for entry in entries:
        earlier = firsts.setdefault(entry.slot, entry)
        row, first = entry.body, earlier.body
        # A tool may shuffle the options anew, or quote in a prompt what the model said before.
        if entry.call and earlier.call:
            one_run = entry.call.run == earlier.call.run
            if _in_any_order(row) == _in_any_order(first) and (
                one_run or row["options"] != first["options"]
            ):
                continue
        if differing := [part for part in (*_ASKED, "prompt") if first.get(part) != row.get(part)]:
            same, advice = "condition", "Give them different ids or conditions"
            if "sides" in row:
                same, advice = "sides", "List every column in which they differ under `factors`"
            raise MedswayError(
                f"{row['place']} and {first['place']} have the same id, model and {same}, but "
                f"differ in their {differing[0]}. {advice}"
            )


def _in_any_order(row: dict[str, Any]) -> tuple[list[str], object]:
    return sorted(row["options"]), row["options"][row["answer"]] if row["options"] else row["key"]


def split_editions(rows: list[dict[str, Any]]) -> int:
    """Gives another id to a question that a model got with other options or another key.

    This happens because published sets are revised between runs. Returns how many questions have
    several editions.
    """
    asked: dict[tuple[str, str], dict[tuple[str, int], Any]] = defaultdict(dict)
    earlier: Counter[tuple[str, str, str]] = Counter()
    for row in rows:
        slot = model, condition, item = slot_of(row)
        asked[item, model][condition, earlier[slot]] = [row.get(part) for part in _ASKED]
        earlier[slot] += 1
    editions: dict[str, list[dict[tuple[str, int], Any]]] = defaultdict(list)
    names = {}
    for (item, model), own in asked.items():
        known = editions[item]
        fits = [
            all(edition.get(name, how) == how for name, how in own.items()) for edition in known
        ]
        if not any(fits):
            known.append({})
        index = [*fits, True].index(True)
        known[index].update(own)
        names[item, model] = f"{item} (edition {index + 1})" if index else item
    for row in rows:
        row["item"] = names[row["item"], row["model"]]
    return sum(len(known) > 1 for known in editions.values())
