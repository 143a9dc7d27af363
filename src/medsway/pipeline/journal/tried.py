"""Tells the next run of the replies that `medsway try` got from a name that can move.

A run checks such a model for a change before it adds to the stored replies. A try does not, so the
run must check before it counts the try's replies, even if it has nothing left to ask.
"""

from datetime import UTC, datetime, timedelta

from medsway.core.records import utc_now, utc_text
from medsway.models.rollout.journal import Journal

_SINCE, _BEGAN = "tried since/", "begun by a try/"
_ONE_SITTING = timedelta(hours=1)
"""A run's own calls are spread over as long, with no check between them."""


def note_try(journal: Journal, epoch: str) -> None:
    """Call it before the try's new calls."""
    if not tried_since(journal, epoch):
        journal.remember(_SINCE + epoch, utc_now())
        if not journal.first_version(epoch):
            journal.remember(_BEGAN + epoch, "yes")


def tried_since(journal: Journal, epoch: str) -> str:
    """The time of the first try that no check has followed. Empty if there is none."""
    return journal.recall(_SINCE + epoch) or ""


def forget_tries(journal: Journal, epoch: str) -> None:
    for note in (_SINCE, _BEGAN):
        journal.remember(note + epoch, None)


def adopt_fresh_tries(journal: Journal, epoch: str) -> bool:
    """Whether the epoch began with a try in the last hour, which then counts as the run's start."""
    began = tried_since(journal, epoch) if journal.recall(_BEGAN + epoch) else ""
    if is_fresh := began > utc_text(datetime.now(UTC) - _ONE_SITTING):
        forget_tries(journal, epoch)
    return is_fresh
