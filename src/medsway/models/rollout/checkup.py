"""Calls that are no part of a study, such as the one that shows whether a model answers at all."""

from contextlib import closing
from pathlib import Path
from uuid import uuid4

import msgspec

from medsway.core.errors import MedswayError
from medsway.core.records import NO_REPLY, Reply
from medsway.models.base import PROBE
from medsway.models.rollout.journal import Journal, journal_key
from medsway.models.rollout.session import Model, Pending, Session
from medsway.models.rollout.settings import BudgetSettings


def in_own_epoch(model: Model, label: str, **settings: object) -> Model:
    """The model in a new epoch named `label`, with these settings where its entry has them.

    The journal has no replies for that epoch, and no study reads it. Batching is switched off,
    because a Batch API may take a day over each call.
    """
    known = type(model.entry).model_fields
    changes = {
        name: value for name, value in (settings | {"batch": False}).items() if name in known
    }
    identity = msgspec.structs.replace(model.identity, round=label)
    return Model(model.key, model.entry.model_copy(update=changes), identity)


def call_once(model: Model, journal_path: Path, root: Path, budget: BudgetSettings) -> Reply:
    """The reply to one small live call, which is never retried and counts against the budget."""
    model = in_own_epoch(model, f"doctor {uuid4().hex}", retries=0)
    key = journal_key(model.identity.epoch, PROBE)
    with closing(Journal(journal_path)) as journal:
        session = Session(model, journal, root, budget)
        reply = session.answer({key: Pending(PROBE, "doctor")})[key]
    if reply.finish in NO_REPLY:
        raise MedswayError(f"the call got no reply: {reply.error}")
    return reply
