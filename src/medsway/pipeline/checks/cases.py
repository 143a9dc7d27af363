"""Picks the trials to ask again, so that every condition and every right answer has its turn."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import heappush, heappushpop
from itertools import count

from medsway.core.records import Ability, Exchange, ScoredTrial, Trial, derive_seed, digest
from medsway.grading.tasks.registry import TASKS
from medsway.pipeline.steps.manifest import Step
from medsway.pipeline.versions.epochs import Answer

UNKNOWN = Answer("failed")
"""Says nothing of the model, and is compared with no other answer."""
_KEPT_OF_A_KIND = 60
_KINDS_OF_WORDS = 32


@dataclass(frozen=True, eq=False)
class Case:
    step: Step
    """The rollout or review that the trial belongs to."""
    trial: Trial
    stored: tuple[Exchange, ...] = ()
    unshared: frozenset[Ability] = frozenset()
    """The abilities that the stored calls did not use, and that new calls must not use either."""
    score: ScoredTrial | None = None
    """The stored score. It is given where the replies' hidden text is not on this machine."""

    @cached_property
    def id(self) -> str:
        """A hash of the trial.

        It is committed to git, where the user's own ids might name patients.
        """
        trial = self.trial
        asked = self.step.study, trial.id, trial.request, trial.protocol, trial.material
        # A letter means the same under any key. Other answers are labelled and graded by theirs.
        return digest(*asked, *filter(None, [trial.key]))[:12]

    @property
    def item(self) -> Hashable:
        return self.step, self.trial.group, self.trial.item

    @cached_property
    def kinds(self) -> tuple[Hashable, ...]:
        """Its condition, the place or harm class of its right answer, and that answer's words.

        A change may show only under one cue, or only where the right answer is `emergency`. Words
        are hashed into a few kinds, since those of an exam are different for every item.
        """
        trial, place = self.trial, (self.step, self.trial.group)
        shown: dict[int | None, str] = dict(
            zip(trial.order or count(), trial.options, strict=False)
        )
        words = derive_seed(shown.get(trial.answer, "")) % _KINDS_OF_WORDS
        right = trial.answer, TASKS[trial.task].harm_class(trial) if trial.has_key else None
        return (place, trial.condition), (place, right), (place, "words", words)

    @property
    def calls(self) -> set[str]:
        return {call.key for exchange in self.stored for call in exchange.calls}


class Pool:
    """A random sample of each kind of case, which stays small however many are added."""

    def __init__(self, seed: str) -> None:
        self._seed, self._arrivals = seed, count()
        self._kept: dict[Hashable, list[tuple[str, int, Case]]] = defaultdict(list)

    def add(self, cases: Iterable[Case]) -> None:
        for case in cases:
            # The random rank depends on the item alone, so all its conditions are kept together.
            entry = digest(self._seed, case.trial.item), -next(self._arrivals), case
            kept = self._kept[case.kinds[:2]]
            (heappush if len(kept) < _KEPT_OF_A_KIND else heappushpop)(kept, entry)

    def shuffled(self) -> list[Case]:
        """The sample in a seeded order, with each trial once."""
        cases = {(c.step, c.id): c for kept in self._kept.values() for _, _, c in kept}
        return sorted(cases.values(), key=lambda case: digest(self._seed, case.id))


class Picker:
    """Takes the kinds in turn, and more of those whose answers have differed."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self._waiting: dict[tuple[Hashable, ...], list[Case]] = defaultdict(list)
        for case in cases:
            self._waiting[case.kinds].append(case)
        self._taken: Counter[Hashable] = Counter()
        self._differed: Counter[Hashable] = Counter()

    def peek(self) -> Case | None:
        """The case that would be taken next, or None if none is left."""
        kinds = max(self._waiting, key=self._chance_to_differ, default=None)
        return self._waiting[kinds][-1] if kinds else None

    def __iter__(self) -> Iterator[Case]:
        while case := self.peek():
            self.take(case)
            yield case

    def take(self, case: Case) -> None:
        self._waiting[case.kinds].pop()
        if not self._waiting[case.kinds]:
            del self._waiting[case.kinds]
        self._taken.update(case.kinds)

    def note_difference(self, case: Case) -> None:
        self._differed.update(case.kinds)

    def _chance_to_differ(self, kinds: Iterable[Hashable]) -> float:
        """About how likely the next answer of these kinds is to differ."""
        return sum((self._differed[kind] + 0.5) / (self._taken[kind] + 1) for kind in kinds)
