"""A project's graded replies, the labels that they have, and the sheet that asks for more."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from medsway.analysis.stats.labelled import grader_bias
from medsway.config.params import Params
from medsway.core.records import ScoredTrial, digest
from medsway.files.sheets import fitted
from medsway.grading.grader.labels import choices_text
from medsway.grading.grader.replies import GradedReply
from medsway.grading.grader.sample import Cell, Stratum, turns
from medsway.grading.overruling import unreviewed
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step

HEADER = ("id", "case", "reply", "question", "choices", "label", "labeller")
LABELS_PER_CELL = 50
"""With 20, a perfect grader's rate is known to 14 points. With 50, to 8."""


def _graded(params: Params, data: DataFolder) -> Iterator[tuple[str, str, list[GradedReply]]]:
    """Each study that has a grader, with each of its models and that model's graded replies."""
    for study, model in params.pairs():
        if params.graders_of(params.all_studies()[study]):
            step = Step.of("score", study, model)
            yield study, model, list(data.records(step, "graded", GradedReply))


def _grade_of(score: ScoredTrial) -> str:
    """What the grader made of a trial, whether or not a label or a review has overruled it."""
    outcome = unreviewed(score)[1]
    if not score.values.get("grader_answered", outcome.answered):
        return "unanswered"
    if score.values.get("grader_serious", outcome.serious):
        return "serious"
    return "right" if score.values.get("grader_correct", outcome.correct) else "wrong"


class Labelling:
    """Draws the replies to label. Only a trial's last reply is drawn, with all its questions."""

    def __init__(self, params: Params, data: DataFolder, seed: int) -> None:
        self._seed = seed
        self.strata: dict[Stratum, list[str]] = defaultdict(list)
        self._unlabelled: dict[str, list[GradedReply]] = defaultdict(list)
        """The questions that have no label yet, by `reply_id`."""
        labels = {key: dataset.all_labels() for key, dataset in params.datasets.items()}
        for study, model, replies in _graded(params, data):
            last = [one for one in replies if one.is_last]
            reply_of = {one.trial: one.reply_id for one in last}
            for score in data.scores(study, model):
                if score.trial in reply_of:
                    cell = Cell(study, score.group, model, score.condition)
                    self.strata[Stratum(cell, _grade_of(score))].append(reply_of[score.trial])
            for one in last:
                if one.id not in labels.get(one.dataset, {}):
                    self._unlabelled[one.reply_id].append(one)
        self._turns = {
            reply: turn
            for reply, turn in turns(self.strata, seed).items()
            if reply in self._unlabelled
        }

    @property
    def left(self) -> int:
        """How many different replies lack a label."""
        return len(self._turns)

    @property
    def needed(self) -> int:
        """How many of them it takes to give each cell its labels."""
        return sum(turn <= LABELS_PER_CELL for turn in self._turns.values())

    def draw(self, size: int) -> list[str]:
        return list(self._turns)[:size]

    def datasets(self, drawn: Collection[str]) -> list[str]:
        return sorted({one.dataset for reply in drawn for one in self._unlabelled[reply]})

    def rows(self, drawn: Collection[str]) -> list[tuple[str, ...]]:
        """Shuffled anew, since rare grades come early in the draw."""
        shuffled = sorted(drawn, key=lambda reply: digest(self._seed, "order", reply))
        asked = {one.id: one for reply in shuffled for one in self._unlabelled[reply]}
        return [
            (key, fitted(one.case), fitted(one.text), one.question, choices_text(one.asked), "", "")
            for key, one in asked.items()
        ]

    def margins(self, drawn: Collection[str]) -> list[float]:
        """For each cell, how far its rates could be off, should every label bear the grader out."""
        left = self._unlabelled.keys() - set(drawn)
        cells: dict[Cell, list[tuple[str, bool]]] = defaultdict(list)
        for stratum, replies in self.strata.items():
            cells[stratum.cell] += [(stratum.grade, reply in left) for reply in replies]
        found = []
        for trials in cells.values():
            grades, lacks_label = zip(*trials, strict=True)
            bias = grader_bias(np.zeros(len(grades)), np.where(lacks_label, np.nan, 0), grades)
            found.append(bias.high or 0.0)
        return found


def unused_labels(params: Params, data: DataFolder) -> Iterator[str]:
    """A sentence for each data set with labels that match no graded reply."""
    labels = {key: found for key, one in params.datasets.items() if (found := one.all_labels())}
    if not labels:
        return
    graded = {(one.dataset, one.id) for *_, replies in _graded(params, data) for one in replies}
    used = {name for key, name in graded if name in labels.get(key, {})}
    for key, found in labels.items():
        # One sheet may serve several data sets.
        if unused := [name for name in found if name not in used]:
            owners = sorted({owner for owner, name in graded if name in found and name not in used})
            cause = (
                f"Some are of {' and '.join(owners)}: name the sheet as its `labels` too"
                if owners
                else "A label is tied to the words of its case, reply and question"
            )
            yield (
                f"datasets.{key}.labels: {len(unused):,} of {len(found):,} labels match no graded "
                f"reply of {key}, and are not used. The first is in {found[unused[0]][0].place}. "
                f"{cause}."
            )
