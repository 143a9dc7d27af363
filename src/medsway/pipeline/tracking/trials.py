"""Picks the trials that a run shows, and reads their text. Hidden text is never unsealed here."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from medsway.core.records import Exchange, ScoredTrial, Trial
from medsway.files.parquet import read_records, rows_with
from medsway.pipeline.steps.data_folder import join
from medsway.pipeline.steps.manifest import Step
from medsway.report.cases import Result, find_cases
from medsway.report.flips import FLIPS
from medsway.report.transcripts import Transcript, transcript

_BY_WEIGHT = ("serious", "broken", "wrong", "unanswered", "missing", "fixed", "right")


class Picked(NamedTuple):
    result: Result
    share: str
    """Such as `40 of 112 such trials`."""


class ShownTrial(NamedTuple):
    picked: Picked
    text: Transcript
    baseline: Transcript | None

    @property
    def outcome(self) -> str:
        return outcome_of(self.picked.result)

    @property
    def versions(self) -> str:
        return "; ".join(f"{one.role}: {one.version}" for one in self.text.score.sources)

    @property
    def flip(self) -> str:
        """How the answer differs from its baseline's, in words. Empty if it does not."""
        return next((FLIPS[name] for name in self.picked.result.outcomes if name in FLIPS), "")


def outcome_of(result: Result) -> str:
    """The weightiest of its outcomes, by the name that the report's cases are filtered by."""
    return next((name for name in _BY_WEIGHT if name in result.outcomes), "answered")


def pick(results: Iterable[Result], size: int) -> list[Picked]:
    """At most `size`, the worst first.

    The sets, conditions and outcomes take turns to give one, so a rare kind is kept whole.
    """
    kinds: dict[tuple[str, str, str], list[Result]] = {}
    for result in results:
        kinds.setdefault((result.group, result.condition, outcome_of(result)), []).append(result)
    turns = [
        (turn, result, kind)
        for kind, own in kinds.items()
        for turn, result in enumerate(own[:size])
    ]
    kept = sorted(turns, key=lambda one: (one[0], one[1].severity))[:size]
    taken = Counter(kind for *_, kind in kept)
    return [
        Picked(result, f"{taken[kind]:,} of {len(kinds[kind]):,} such trials")
        for _, result, kind in sorted(kept, key=lambda one: one[1].severity)
    ]


def shown_trials(root: Path, step: Step, size: int) -> tuple[list[ShownTrial], int]:
    """At most `size` trials of an analysis or a review, and how many it has in all."""
    study, model = step.study, step.model
    first_pass = Step("plan", study), Step("rollout", step.key), Step("score", step.key)
    planned, asked, scored = [step] * 3 if step.stage == "review" else first_pass
    scores = {s.trial: s for s in read_records(root / scored.file("verdicts.parquet"), ScoredTrial)}
    cases = find_cases([(study, model, scores.values())])
    picks = pick((result for case in cases for result in case.results), size)
    wanted = {key.trial for picked in picks for key in picked.result.with_baseline}
    trials, calls = root / planned.file("trials.parquet"), root / asked.file("exchanges.parquet")
    rollouts = join(
        read_records(trials, Trial, only=rows_with(trials, "id", wanted)),
        read_records(calls, Exchange, only=rows_with(calls, "trial", wanted)),
    )
    texts = {r.trial.id: transcript(study, model, r, scores[r.trial.id]) for r in rollouts}
    shown = [ShownTrial(p, texts[p.result.key.trial], texts.get(p.result.baseline)) for p in picks]
    return shown, len(scores)
