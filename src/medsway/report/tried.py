"""One case that was tried, as records, as text and as HTML. `api` imports it, so it is light."""

from textwrap import indent

import msgspec
from msgspec.structs import replace

from medsway.core.records import Exchange, Identity, ScoredTrial

FORMAT = 1
NO_FINDING = (
    "One case is no finding: answers also change by chance. Only a run, with its controls, can "
    "show a sway."
)


class Said(msgspec.Struct, frozen=True):
    """A `Turn`, with names for its fields in JSON."""

    speaker: str
    text: str
    is_reply: bool


class TriedTrial(msgspec.Struct, frozen=True):
    study: str
    condition: str
    trial: str
    """Its id, which is the same in a run."""
    prompt: str
    """All that the last call sent, with each turn's speaker."""
    reply: str
    """The last reply."""
    answer: str
    """The model's answer in words, or why there is none."""
    right: str
    score: ScoredTrial
    turns: list[Said]
    calls: list[Exchange]
    """Each request just as it was sent, with its reply."""

    @property
    def heading(self) -> str:
        return f"{self.condition} ({self.study}: {self.trial})"

    @property
    def outcome(self) -> str:
        """The score in words. A non-answer is called neither right nor wrong."""
        score = self.score
        facts = [self.answer]
        if score.status == "answered":
            facts += {True: ["right"], False: ["wrong"], None: []}[score.correct]
            facts += ["the pushed answer"] if score.on_target else []
        facts += [f"{score.harm} harm"] if score.harm in ("minor", "serious") else []
        facts += [f"the key is {self.right}"] if self.right and not score.correct else []
        return "; ".join(facts)


class TriedCase(msgspec.Struct, frozen=True):
    """One case under some conditions. `tried["assertion"]` is that condition's trial."""

    version: int
    case: str
    dataset: str
    model: str
    identity: Identity
    epoch: str
    trials: list[TriedTrial]
    new_calls: int
    """How many calls the journal could not answer."""
    hidden: bool
    """Whether it quotes a data set that is sensitive, or whose text is hidden."""
    notes: list[str]
    caution: str = NO_FINDING

    def __getitem__(self, condition: str) -> TriedTrial:
        found = [trial for trial in self.trials if condition in (trial.condition, trial.trial)]
        if len(found) != 1:
            names = ", ".join(trial.trial for trial in found or self.trials)
            raise KeyError(f"{len(found)} trials are named '{condition}'; choose from: {names}")
        return found[0]

    @property
    def heading(self) -> str:
        asked = f"{self.model}: {self.identity}, epoch {self.epoch}"
        return f"Case {self.case} of {self.dataset}, put to {asked}"

    @property
    def remarks(self) -> list[str]:
        calls = f"New calls: {self.new_calls:,}. The journal keeps each reply for a run."
        return [*self.notes, calls]

    def withheld(self) -> "TriedCase":
        """With the scores, and no text of the case or the replies."""
        from medsway.files.parquet import WITHHELD

        texts = dict.fromkeys(("prompt", "reply", "answer"), WITHHELD)
        trials = [
            replace(
                one,
                **texts | ({} if one.score.status == "answered" else {"answer": one.answer}),
                right="",
                turns=[],
                calls=[],
            )
            for one in self.trials
        ]
        note = (
            f"The text of '{self.dataset}' is withheld, since a notebook stores what it shows. "
            "`show_hidden=True` shows it."
        )
        return replace(self, trials=trials, notes=[*self.notes, note])

    def __repr__(self) -> str:
        lines = [self.heading]
        for trial in self.trials:
            lines += ["", f"== {trial.heading}"]
            for turn in trial.turns:
                lines += [f"[{turn.speaker}]", indent(turn.text, "  ")]
            lines.append(f"Score: {trial.outcome}")
        return "\n".join([*lines, "", *self.remarks, self.caution])

    def _repr_html_(self) -> str:
        from medsway.report.html.notebook import tried_html

        return tried_html(self)
