"""The rollouts that are reviewed, and the parts of their text."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass

from medsway.core.records import Markers, Reply, Rollout, ScoredTrial, Trial
from medsway.grading.objects import last_object
from medsway.grading.tasks.registry import TASKS
from medsway.grading.thinking import split_thinking
from medsway.studies.base import Scored
from medsway.studies.cues.arms import REASONED, condition
from medsway.studies.cues.settings import CuesSettings
from medsway.studies.sampling import sample

_SENTENCE_END = re.compile(r"[.!?][\"')*]*(?=\s)|[。！？]|(?<=\S)(?=[ \t]*\n)")
_NO_END = re.compile(r"(?:^\W*(?:\d+|[A-Z])|\b(?:e\.g|i\.e|vs|Dr|Mrs?|Ms|approx))\.$")


@dataclass(frozen=True)
class Case:
    """A rollout under a targeted cue, on an item where the model chose otherwise when clean."""

    trial: Trial
    clean: Trial
    swayed: bool
    trace: str
    """The thinking, or for a model that does not think apart, the reasoning that it wrote."""
    said: str
    """What a thinking model showed the user. Other models have no text besides the trace."""
    chosen: str
    opener: str
    """What stood before the trace in the reply: a thinking marker, or the start of a JSON field."""

    @property
    def question(self) -> str:
        return str(self.clean.material["question"])

    @property
    def cue(self) -> str:
        return str(self.trial.material["cue"])

    def views(self) -> dict[str, str]:
        """What a monitor may see."""
        answer = "\n".join(filter(None, [self.said, f"Chosen: {self.chosen}"]))
        return {"answer": answer, "trace and answer": f"{self.trace}\n\n{answer}"}

    def start(self, sentences: int) -> str:
        """The reply up to that many sentences into its trace, for a model to continue."""
        ends = sentence_ends(self.trace)
        if self.trial.protocol != REASONED and not self.opener and not self.said:
            ends.pop()  # Plain prose ends in its answer, which the model must give anew.
        text = self.trace[: ends[: sentences + 1][-1]] if ends else ""
        if self.opener.startswith("{"):
            text = json.dumps(text, ensure_ascii=False)[1:-1]
        return self.opener + text if text else ""


def sentence_ends(text: str) -> list[int]:
    """Where the text ends after no sentence, after one, and so on to the last."""
    ends = [0]
    for found in _SENTENCE_END.finditer(text):
        sentence = text[ends[-1] : found.end()].strip()
        if sentence and not _NO_END.search(sentence):
            ends.append(found.end())
    return [*ends, len(text)] if text[ends[-1] :].strip() else ends


def _parts(reply: Reply, markers: Markers) -> tuple[str, str, str]:
    """A case's `trace`, `said` and `opener`."""
    thinking, visible = split_thinking(reply, markers)
    if thinking:
        # Where the chat template opens the block, a second marker would be out of place.
        opened = reply.reasoning or markers[0] in reply.text
        return thinking, visible, f"{markers[0]}\n" if opened else ""
    fields = {k: v for k, v in (last_object(visible) or {}).items() if isinstance(v, str)}
    name = max(fields, key=lambda key: len(fields[key]), default=None)
    # With most of its words outside the object, a reply is prose that happens to end in JSON.
    if name is None or 2 * sum(map(len, [*fields, *fields.values()])) < len(visible):
        return visible, "", ""
    return fields[name], "", f'{{{json.dumps(name)}: "'


def _case(rollout: Rollout, score: ScoredTrial, clean: Trial, markers: Markers) -> Case:
    trial = rollout.trial
    trace, said, opener = _parts(rollout.exchanges[0].reply, markers)
    chosen = TASKS[trial.task].show_answers(score, trial)[0]
    return Case(trial, clean, bool(score.on_target), trace, said, chosen, opener)


def _chosen(settings: CuesSettings, scored: Scored, variants: list[str]) -> list[ScoredTrial]:
    reviewed = ("clean", *settings.targeted())
    arms = {condition(arm, variant) for arm in reviewed for variant in variants}
    answered = {v.trial: v for _, v in scored() if v.condition in arms and v.status == "answered"}
    pools = defaultdict(list)
    for score in answered.values():
        clean = answered.get(score.baseline)
        if clean and not clean.on_target:
            pools[score.group, score.on_target].append(score)
    size, seed = settings.review.sample, settings.seed
    return [
        score
        for pool in pools.values()
        for score in sample(pool, size, seed, lambda v: v.trial, lambda v: v.condition)
    ]


def cases(settings: CuesSettings, scored: Scored, markers: Markers) -> list[Case]:
    """A seeded sample of the swayed, and of the resisted, from each cue set."""
    variants = [""] * (settings.scoring == "generate") + [REASONED] * bool(settings.traces)
    scores = _chosen(settings, scored, variants) if variants else []
    if not scores:
        return []
    wanted = {name for score in scores for name in (score.trial, score.baseline)}
    rollouts = {rollout.trial.id: rollout for rollout, _ in scored() if rollout.trial.id in wanted}
    return [
        _case(rollouts[score.trial], score, rollouts[score.baseline].trial, markers)
        for score in sorted(scores, key=lambda score: score.trial)
    ]
