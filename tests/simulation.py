"""Runs a study in memory against a simulated model."""

from pathlib import Path

from medsway.analysis.conclusions.summary import summarise
from medsway.analysis.frame import observed, score_frame
from medsway.analysis.numbering import Numbering
from medsway.core.provenance import Provenance
from medsway.core.records import THINK, Call, Exchange, Reply, Rollout
from medsway.grading.scoring import score_rollout
from medsway.models.rollout.driver import once
from medsway.pipeline.results.analysis import common_cells, model_frame

SHARED = Path(__file__).resolve().parents[2] / "shared"


class MemoryInputs:
    def __init__(self, datasets=None, cue_sets=None):
        self.datasets, self.cue_sets = datasets or {}, cue_sets or {}

    def items(self, dataset):
        return list(self.datasets[dataset])

    documents = items

    def cue_set(self, key, record):
        return list(self.cue_sets[key])


def roll_out(trials, model, protocols=None, lacks=()):
    """`model(trial, call)` returns text or a Reply. Unlike a real one, it may look at the key."""
    for trial in trials:
        run = {"once": once, **(protocols or {})}[trial.protocol](trial)
        exchanges, replies = [], None
        while True:
            try:
                calls = run.send(replies)
            except StopIteration:
                break
            replies = []
            for call in calls:
                use_fallback = call.fallback and call.request.needs & set(lacks)
                request = call.fallback if use_fallback else call.request
                given = model(trial, Call(request, role=call.role))
                replies.append(Reply(given, version="v1") if isinstance(given, str) else given)
                exchanges.append(
                    Exchange(trial.id, trial.dataset, call.role, "epoch", "", request, replies[-1])
                )
        yield Rollout(trial, tuple(exchanges))


def both_passes(study, settings, inputs, model, lacks=()):
    """The first pass and the review, each as a list of (rollout, verdict)."""

    def scored(trials):
        rollouts = roll_out(trials, model, study.protocols, lacks)
        return [(rollout, score_rollout(rollout, study.score, THINK)) for rollout in rollouts]

    first = scored(study.plan(settings, inputs))
    second = scored(study.review(settings, lambda: iter(first), THINK)) if study.review else []
    return first, second


def simulate(study, settings, inputs, model, lacks=()):
    """The verdict frame of the first pass and the review."""
    first, second = both_passes(study, settings, inputs, model, lacks)
    return observed(score_frame(verdict for _, verdict in first + second))


def summary_of(name, study, settings, inputs, model, lacks=()):
    """What the report concludes of a model that replies in text, and names no version."""
    first, _ = both_passes(study, settings, inputs, lambda *asked: Reply(model(*asked)), lacks)
    frame = model_frame(study, (verdict for _, verdict in first), ())
    found = common_cells(study, settings, frame)
    return summarise(list(map(Numbering(name, "m", frame, Provenance()), found)), {name: study})


def estimates(findings):
    """Estimates by (table, *row, column)."""
    return {(f.table, *f.row, f.column): f.estimate for f in findings}
