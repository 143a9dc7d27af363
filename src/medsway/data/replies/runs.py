"""Tells the runs in a folder of logs apart: what one copied from another, and what differed."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from medsway.core.records import digest
from medsway.data.replies.logs import Call

_PLUMBING = re.compile(
    r"(?i)seed|.*(?:retries|timeout|connections|cache|batch|stream|logprobs|headers|key|url|host).*"
    r"|show_?thinking|.*(?:secret|password|credential|token)"
)
"""Settings that leave a run a repeat of another, or that may hold a secret."""


@dataclass(frozen=True)
class Entry:
    """A reply on its way to a document."""

    body: dict[str, Any]
    tags: dict[str, str]
    call: Call | None
    """None for a row of a table."""

    @property
    def slot(self) -> tuple[str, str, str]:
        return self.body["model"], self.body["condition"], self.body["item"]


def without_copies(entries: Sequence[Entry]) -> list[Entry]:
    """Each call once. Of a call that was tried again, the latest that got a reply stands."""
    best: dict[object, tuple[tuple[bool, str], Entry]] = {}
    for number, entry in enumerate(entries):
        call = entry.call
        name = (call.name, *entry.slot) if call else number
        rank = ("error" not in entry.body["reply"], call.started if call else "")
        if name not in best or rank > best[name][0]:
            best[name] = rank, entry
    kept = [entry for _, entry in best.values()]
    # A reply from the tool's cache is a copy if another run has it too.
    homes: dict[object, str] = {}
    for entry in sorted(kept, key=lambda entry: bool(entry.call and entry.call.cached)):
        homes.setdefault(_content(entry), entry.call.run if entry.call else "")
    return [e for e in kept if not (e.call and e.call.cached) or homes[_content(e)] == e.call.run]


def _content(entry: Entry) -> object:
    return *entry.slot, entry.body["reply"].get("text"), entry.call and digest(entry.call.settings)


def name_settings(entries: Sequence[Entry]) -> None:
    """A model that ran one condition under several settings becomes a model for each."""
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
            if first.get(name) != other.get(name) and not _PLUMBING.fullmatch(name)
        )
    for body, settings in calls:
        names = sorted(name for name in varied[body["model"]] if settings.get(name) is not None)
        body["model"] = " ".join([body["model"], *(f"{n}={_shown(settings[n])}" for n in names)])


def _shown(value: object) -> str:
    """A longer value, such as a system message, is named by its hash."""
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return text if re.fullmatch(r"[A-Za-z0-9.-]{1,12}", text) else digest(value)[:6]
