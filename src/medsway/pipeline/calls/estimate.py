"""What a run has still to pay, in calls, tokens, money and time."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from heapq import heapreplace

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.models.rollout.journal import Amount, Journal
from medsway.models.rollout.rehearsal import Case, Rehearsal
from medsway.models.rollout.session import Model
from medsway.pipeline.calls.dry_run import Line
from medsway.pipeline.calls.quick_run import QuickRun, WeightedScores
from medsway.pipeline.journal.restore import refill
from medsway.pipeline.journal.team_replies import gather
from medsway.pipeline.steps.manifest import Step
from medsway.pipeline.versions.epochs import CALLS, can_move
from medsway.pipeline.versions.identities import (
    in_present_epoch,
    locked_identities,
    stored_identity,
)


@dataclass(frozen=True)
class Forecast:
    lines: list[Line]
    notes: list[str]
    spent: Amount
    lanes_at_once: int
    is_scaled: bool
    """Whether some cases were counted for others, so that the counts are close and not exact."""
    planned: Callable[[str], WeightedScores]
    """Scores that show how a study's trials are laid out. Their answers mean nothing."""

    def seconds(self, case: Case) -> float | None:
        """The time of the whole run, with the lanes side by side.

        None if no model's pace is known.
        """
        lanes: defaultdict[tuple[str, str] | None, float] = defaultdict(float)
        for line in self.lines:
            if (seconds := line.seconds(case)) is not None:
                lanes[line.lane] += seconds
        if not lanes:
            return None
        in_turn, ends = lanes.pop(None, 0), [0.0] * self.lanes_at_once
        for seconds in lanes.values():
            heapreplace(ends, ends[0] + seconds)
        return in_turn + max(ends)


def forecast(
    project: Project,
    own_studies: bool = True,
    exact: bool = False,
    up_to_date: Collection[Step] = (),
) -> Forecast:
    """What `dvc repro` has still to ask.

    With `own_studies` off, those are left out, and none of the project's Python plans a trial.
    With `exact`, no case is counted for another. Steps that are `up_to_date` are not replayed.
    """
    keys = project.params.models_in_use()
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(lambda key: _identified_model(project, key), keys))
    locked = locked_identities(project) if any(can_move(m.identity) for m, _ in found) else []
    found = [
        (replace(m, identity=in_present_epoch(project, m.key, m.identity, locked)), note)
        for m, note in found
    ]
    with closing(Journal(project.journal_path)) as journal:
        refill(project, journal)
        gaps = gather(project, journal, {model.identity.epoch for model, _ in found})
        budget = project.params.budget
        for may_scale in (not exact, False):
            sessions = {m.key: Rehearsal(m, journal, project.root, budget) for m, _ in found}
            run = QuickRun(project, sessions, up_to_date, may_scale)
            run.notes += [note for _, note in found if note]
            run.run_all(skipped=[] if own_studies else list(project.params.own_studies()))
            if not any(session.scaled_an_answer for session in sessions.values()):
                break
        lines = run.lines()
        if any(line.tally.calls for line in lines):
            causes = sorted({gap.cause for gap in gaps})
            run.notes += [f"Some calls may have been paid for, but {cause}." for cause in causes]
        run.notes += _change_check_notes(lines, sessions, journal)
        at_once = project.params.rollout.models_at_once
        return Forecast(lines, run.notes, journal.spent(), at_once, run.is_scaled, run.planned)


def _change_check_notes(
    lines: list[Line], sessions: Mapping[str, Rehearsal], journal: Journal
) -> Iterator[str]:
    """A note on each model that the run will first check for a change."""
    for key, session in sessions.items():
        own = [line for line in lines if line.model == key]
        is_asked = any(one.tally.calls for one in own if one.step.stage in ("rollout", "review"))
        if is_asked and can_move(session.model.identity) and journal.first_version(session.epoch):
            yield (
                f"The name of {key} can move, so up to about {CALLS} more calls check it first. If "
                f"it has changed, its {sum(one.tally.answered for one in own):,} answered calls "
                "are made again."
            )


def _identified_model(project: Project, key: str) -> tuple[Model, str]:
    """The model with its identity, and a note if it could not be asked what it is."""
    entry = project.params.models[key]
    try:
        return Model(key, entry, entry.identify(project.root)), ""
    except MedswayError as error:
        if kept := entry.last_known(stored_identity(project, key)):
            return Model(key, entry, kept), f"{key} counts as unchanged: {error}"
        guess = entry.guess(project.root)
        return Model(key, entry, entry.stamp(guess)), f"{key} counts as never asked: {error}"
