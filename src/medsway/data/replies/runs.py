"""Compares the runs in a folder of logs: which replies are copies, and which settings differ."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from medsway.core.records import digest
from medsway.data.replies.logs import LoggedCall

_IGNORED_SETTINGS = re.compile(
    r"(?i)seed|.*(?:retries|timeout|connections|cache|batch|stream|logprobs|headers|key|url|host).*"
    r"|show_?thinking|.*(?:secret|password|credential|token)"
)
"""Settings that do not make a run a different experiment, or that may hold a secret."""


@dataclass(frozen=True)
class Entry:
    """A reply that has been read, before it is checked against the others and stored."""

    body: dict[str, Any]
    tags: dict[str, str]
    call: LoggedCall | None
    """None for a row of a table."""

    @property
    def slot(self) -> tuple[str, str, str]:
        return slot_of(self.body)


def slot_of(row: dict[str, Any]) -> tuple[str, str, str]:
    """The model, the condition with any sides, and the item. Rows that share them are repeats."""
    return row["model"], repr([row["condition"], row.get("sides")]), row["item"]


def without_copies(entries: Sequence[Entry]) -> list[Entry]:
    """One entry for each call. For a call that was retried, it is the latest that got a reply."""
    best: dict[object, tuple[tuple[bool, str], Entry]] = {}
    for number, entry in enumerate(entries):
        call = entry.call
        name = (call.name, *entry.slot) if call else number
        rank = ("error" not in entry.body["reply"], call.started if call else "")
        if name not in best or rank > best[name][0]:
            best[name] = rank, entry
    kept = [entry for _, entry in best.values()]
    # A reply from the tool's cache is a copy if another run has it too.
    first_run: dict[object, str] = {}
    for entry in sorted(kept, key=lambda entry: bool(entry.call and entry.call.cached)):
        first_run.setdefault(_content(entry), entry.call.run if entry.call else "")
    return [
        e for e in kept if not (e.call and e.call.cached) or first_run[_content(e)] == e.call.run
    ]


def _content(entry: Entry) -> object:
    return *entry.slot, entry.body["reply"].get("text"), entry.call and digest(entry.call.settings)


def name_settings(entries: Sequence[Entry]) -> None:
    """Adds the settings that differ to a model's name, if it ran one condition under several."""
    calls = [(entry.body, entry.call.settings) for entry in entries if entry.call]
    used: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for body, settings in calls:
        if settings not in (known := used[body["model"], body["condition"]]):
            known.append(settings)
    varied: dict[str, set[str]] = defaultdict(set)
    for (model, _), (first, *others) in used.items():
        varied[model].update(
            name
            for other in others
            for name in first | other
            if first.get(name) != other.get(name) and not _IGNORED_SETTINGS.fullmatch(name)
        )
    for body, settings in calls:
        names = sorted(name for name in varied[body["model"]] if settings.get(name) is not None)
        body["model"] = " ".join([body["model"], *(f"{n}={_shown(settings[n])}" for n in names)])


def _shown(value: object) -> str:
    """A short value as it is. A longer one, such as a system message, is named by its hash."""
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return text if re.fullmatch(r"[A-Za-z0-9.-]{1,12}", text) else digest(value)[:6]
