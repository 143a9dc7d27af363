"""What a study supplies. Each study's `study.py` defines `STUDY`; the stages do the rest."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar
from typing import Protocol as Interface

from medsway.analysis.claims import Condition
from medsway.analysis.outline import Outline
from medsway.core.records import (
    Ask,
    Document,
    Item,
    Markers,
    Protocol,
    Record,
    Rollout,
    Score,
    ScoredTrial,
    Trial,
)
from medsway.studies.settings import StudySettings

if TYPE_CHECKING:
    from pandas import DataFrame

    from medsway.analysis.cells import Cell
    from medsway.analysis.contrasts import Contrast

R = TypeVar("R", bound=Record)
S = TypeVar("S", bound=StudySettings)

Attributes: TypeAlias = Mapping[str, Mapping[str, str]]
"""What params.yaml says of each model, such as whether it reasons."""
Scored: TypeAlias = Callable[[], Iterator[tuple[Rollout, ScoredTrial]]]
"""Streams a model's first-pass rollouts. Call it again for another pass."""


class Inputs(Interface):
    def items(self, dataset: str) -> list[Item]: ...

    def documents(self, dataset: str) -> list[Document]: ...

    def cue_set(self, key: str, record: type[R]) -> list[R]: ...


@dataclass(frozen=True)
class CueSet:
    """What the `cues` stage stores. Each record has `dataset`, and names its `public` columns."""

    record: type[Record]
    records: Sequence[Record]
    metrics: Mapping[str, float] = field(default_factory=dict)
    notes: Sequence[str] = ()
    """Shown with every table that uses the set, such as that it is machine-made."""


class PlannedCase(NamedTuple):
    """One case of a plan, before its trials are made."""

    question: Hashable
    """Equal for cases that may share calls, in any set or study."""
    pushed: Hashable
    kind: Hashable
    """Cases of one kind get the same conditions."""
    length: int
    """The bytes of its own that a prompt holds."""
    trials: Callable[[], Iterator[Trial]]
    """The first is the case with nothing added."""


@dataclass(frozen=True, kw_only=True)
class Study(Outline, Generic[S]):
    plan: Callable[[S, Inputs], Iterable[Trial]]
    score: Callable[[Rollout, Markers], Score]
    """Gets only rollouts whose every call came back, of the first pass and of the review."""
    analyse: "Callable[[S, DataFrame], Iterable[Cell]]"
    """Gets one model's scores (see `analysis/frame.py`), or any part of them, even none."""
    cases: Callable[[S, Inputs], Iterable[PlannedCase]] | None = None
    """The same plan, case by case. With it, an estimate need not make every trial."""
    protocols: Mapping[str, Protocol] = field(default_factory=dict)
    make_cues: Callable[[str, Any, Inputs, Ask], CueSet] | None = None
    """Gets the cue set's key and settings."""
    review: Callable[[S, Scored, Markers], Iterable[Trial]] | None = None
    """Plans the second pass. Its trials may address the subject and `review.roles`."""
    across: "Callable[[S, DataFrame, Attributes], Iterable[Cell]] | None" = None
    """Gets all models' scores, with a `model` column, and each model's attributes."""
    conditions: Callable[[S, Collection[str]], Iterable[Condition]] | None = None
    """Declares each condition's baseline, controls and claim. It gets the names that a set has.

    Without it, they follow from `claims` and the trials' baselines. Only a built-in study can
    have this or `contrasts`, since an audit runs them again.
    """
    contrasts: "Callable[[S, DataFrame], Iterable[Contrast]] | None" = None
    """Picks the scores that test each claim, where those are not whole conditions."""
    listings: "Callable[[S, DataFrame], Mapping[str, DataFrame]] | None" = None
    """Scores for a person to read, by name. The report adds the text of each `trial`."""
