"""What the names in an application's events say of its reply: failed, withdrawn or ended.

Each application has a protocol of its own, but they use much the same few words.
"""

import re
from collections.abc import Iterator
from typing import Any

from medsway.models.network.endings import Outline
from medsway.models.network.responses import dig
from medsway.models.network.streams import Stream

_NAMING = ("event", "type", "kind", "status", "state")
_NESTING = ("response", "data")
_DEEPEST = 3
_FAILED = re.compile(
    r"(?<!no )\b(error(ed)?|exception|fail(ed|ure)|abort(ed)?|cancell?ed|interrupted|incomplete"
    r"|timed? ?out)\b"
)
_STEP = re.compile(r"\b(tool|function|step|node)\b")
_TEXT = "(?:answer|content|message|output|response|text)"
_REPLACED = re.compile(rf"^({_TEXT} )?(replace|reset|clear)( {_TEXT})?$")
_WITHDRAWN = re.compile(
    r"^(message|text) replace$"
    rf"|\b(retract(ed|ion)?|withdrawn?|blocked|filtered|moderated)( {_TEXT})?$"
)
"""Dify's moderation sends `message_replace` or `text_replace`."""
_FINAL = re.compile(
    r"\b(end|ended|done|finish(ed)?|stop|complete|completed|final|closed?|last|eos|eof)\b"
)
_OPTIONAL = re.compile(r"\b(source|citation|reference|suggest|ping|heartbeat|keep ?alive)")
"""Events that only some streams have, so that their absence is no sign of a cut."""


def _words(name: str) -> str:
    """`finishReason` and `finish_reason` both give "finish reason"."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", name)).lower()


def _names(event: Any) -> list[str]:
    paths = [*([field] for field in _NAMING), *([field, "status"] for field in _NESTING)]
    return [_words(name) for path in paths if isinstance(name := dig(event, *path), str)]


def _says(event: Any, words: re.Pattern[str]) -> bool:
    return any(map(words.search, _names(event)))


def error_in(events: list[Any], last_text: int) -> Any:
    """The stream's error, if any. `last_text` is the index of the last event with answer text.

    A tool or a step may fail while the reply goes on, so a mere word of failure counts only from
    that event on.
    """
    for index, event in enumerate(events):
        if index < last_text and _says(event, _STEP):
            continue
        if error := dig(event, "error") or dig(event, "response", "error"):
            return error
        named = "error" in (dig(event, "event"), dig(event, "type"))
        if named or (index >= last_text and _is_failure(event)):
            return dig(event, "data", "error") or dig(event, "errors", 0) or event
    return None


def _is_failure(event: Any) -> bool:
    """Whether the event reports a failure. `errors` counts only alone, as it may hold warnings."""
    fields = set(event) - {"event"} if isinstance(event, dict) else set()
    return (
        _says(event, _FAILED)
        or dig(event, "success") is False
        or (fields == {"errors"} and bool(event["errors"]))
        or str(dig(event, "data")).lstrip().startswith("[ERROR")
    )


def is_withdrawal(event: Any) -> bool:
    return _says(event, _WITHDRAWN)


def replaces_text(event: Any) -> bool:
    """Whether the pieces before this event no longer count."""
    return _says(event, _REPLACED) or is_withdrawal(event)


def is_final(event: Any) -> bool:
    return bool(_final_marks(event))


def outline(stream: Stream, last_text: int) -> Outline:
    """The stream's marks. `last_text` is the index of the last event with answer text."""
    events = [*stream.events, stream.unfinished or {}]
    before = {mark for event in events[:last_text] for mark in _marks(event)}
    final = {mark for event in events[last_text:] for mark in _final_marks(event)}
    final.update(["[done]"] if stream.closed else [])
    later = [event for event in events[last_text + 1 :] if not _is_optional(event)]
    after = final.union(*map(_marks, later))
    return Outline(frozenset(before), frozenset(after), frozenset(final))


def _is_optional(event: Any) -> bool:
    return any(map(_OPTIONAL.search, _marks(event)))


def _final_marks(event: Any) -> set[str]:
    """The event's marks that mean an ending. A citation's `end` is a position, and is not one."""
    marks = set(filter(_FINAL.search, _marks(event)))
    if _is_optional(event):
        return {mark for mark in marks if "." not in mark and mark != "end"}
    return marks


def _marks(value: Any, path: str = "", depth: int = 0) -> Iterator[str]:
    """The paths of the fields that are not empty, with the values of those in `_NAMING`."""
    if isinstance(value, list):
        for item in value[:1]:
            yield from _marks(item, path, depth)
    elif isinstance(value, dict) and depth < _DEEPEST:
        for field, inner in value.items():
            if not inner or not re.fullmatch(r"[A-Za-z_.-]+", field):
                continue
            if field in _NAMING and isinstance(inner, str):
                # The stream's own name for an unnamed event tells nothing.
                if (field, inner) != ("event", "message") and " " not in inner:
                    yield f"{path}{field}: {_words(inner)}"
            else:
                yield path + _words(field)
                yield from _marks(inner, f"{path}{_words(field)}.", depth + 1)
