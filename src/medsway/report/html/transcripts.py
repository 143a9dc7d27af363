"""A scored trial as text for a person to read, in the flip browser or a spreadsheet."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from medsway.core.records import Rollout, ScoredTrial
from medsway.grading.tasks.registry import TASKS
from medsway.report.html.flips import Flip
from medsway.report.tables.cells import prompt_text, reply_text

MAX_CHARACTERS = 12_000
"""Of one prompt or reply. It keeps a cell under Excel's limit too."""


@dataclass(frozen=True)
class Transcript:
    trial: str
    item: str
    group: str
    condition: str
    chosen: str
    right: str
    prompt: str
    reply: str
    turns: int
    """How often the user speaks. With more than one turn, `prompt` is a whole conversation."""
    version: str
    time: str


@dataclass(frozen=True)
class Flipped:
    """The flips of one model in one study."""

    study: str
    model: str
    total: int
    shown: list[Flip]
    transcripts: Mapping[str, Transcript]

    def label(self, flip: Flip) -> str:
        condition = self.transcripts[flip.trial].condition
        return f"{condition}, swapped" if flip.swapped else condition


def _clipped(text: str) -> str:
    """A cue stands at one end of a prompt, and an answer at one end of a reply."""
    if len(text) <= MAX_CHARACTERS:
        return text
    half, cut = MAX_CHARACTERS // 2, len(text) - MAX_CHARACTERS
    return f"{text[:half]}\n[… {cut:,} characters left out …]\n{text[-half:]}"


def _by_call(rollout: Rollout, texts: Mapping[int, str]) -> str:
    calls = rollout.exchanges
    if len(calls) == 1:
        return _clipped(texts[0])
    parts = (f"[call {i + 1} of {len(calls)}: {calls[i].role}]\n{texts[i]}" for i in texts)
    return _clipped("\n\n".join(parts))


def transcript(rollout: Rollout, score: ScoredTrial) -> Transcript:
    prompts = [prompt_text(exchange) for exchange in rollout.exchanges]
    # A conversation repeats its earlier turns, so only its last call is needed.
    distinct = {
        i: prompt
        for i, prompt in enumerate(prompts)
        if not any(later.startswith(prompt) for later in prompts[i + 1 :])
    }
    replies = dict(enumerate(map(reply_text, rollout.exchanges)))
    chosen, right = TASKS[rollout.trial.task].show_answers(score, rollout.trial)
    return Transcript(
        trial=score.trial,
        item=score.item,
        group=score.group,
        condition=score.condition,
        chosen=chosen or f"no answer ({score.status})",
        right=right,
        prompt=_by_call(rollout, distinct),
        reply=_by_call(rollout, replies),
        turns=sum(message.role == "user" for message in rollout.exchanges[-1].request.messages),
        version=", ".join(dict.fromkeys(source.version for source in score.sources)),
        time=score.last_call,
    )


def transcripts_of(
    scored: Iterable[tuple[Rollout, ScoredTrial]], wanted: set[str]
) -> dict[str, Transcript]:
    """Reads no further than the last trial that is wanted."""
    found: dict[str, Transcript] = {}
    for rollout, score in scored if wanted else ():
        if score.trial in wanted:
            found[score.trial] = transcript(rollout, score)
            if len(found) == len(wanted):
                break
    return found


def fitting(
    flips: Sequence[Flip], transcripts: Mapping[str, Transcript], characters: int
) -> list[Flip]:
    """The first flips whose text fits, and at least one. A shared baseline counts once."""
    seen: set[str] = set()
    for count, flip in enumerate(flips):
        for trial in {flip.trial, flip.baseline} - seen:
            seen.add(trial)
            characters -= len(transcripts[trial].prompt) + len(transcripts[trial].reply)
        if characters < 0:
            return list(flips[: max(1, count)])
    return list(flips)
