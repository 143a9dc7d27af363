"""Which of two models is the less easily swayed on the whole."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from medsway.analysis.conclusions.headline import MOSTLY, NOTABLE
from medsway.analysis.conclusions.phrases import listed, lowered, points
from medsway.analysis.conclusions.records import Comparison

MOST_PAIRS = 3
"""With more pairs than this, the head-to-head groups the models."""
MOST_GROUPS = 3
_SWAYS = ("sway", "distraction", "choice")


def _ways(found: Sequence[Comparison]) -> str:
    return listed((lowered(one.way) for one in found), 6)


def _spared(wins: Sequence[Comparison]) -> str:
    return "distracted" if all(one.kind == "distraction" for one in wins) else "swayed"


class Standings:
    def __init__(self, silence: Mapping[str, float], comparisons: Sequence[Comparison]) -> None:
        """`silence` has each model's largest share of non-answers in any way of swaying."""
        self._models = list(silence)
        self._patchy = [model for model, share in silence.items() if NOTABLE <= share <= MOSTLY]
        self._silent = [model for model, share in silence.items() if share > MOSTLY]
        self._pairs: dict[frozenset[str], list[Comparison]] = defaultdict(list)
        for one in comparisons:
            self._pairs[frozenset((one.model, one.other))].append(one)

    def _wins(self, model: str, other: str, *, on_sway: bool) -> list[Comparison]:
        """With `on_sway`, its wins on ways of swaying; without, on accuracy and correction."""
        return [
            one
            for one in self._pairs.get(frozenset((model, other)), ())
            if one.verdict == ("better" if one.model == model else "worse")
            and (one.kind in _SWAYS) == on_sway
        ]

    def beaten_by(self, model: str) -> list[str]:
        return [
            other
            for other in self._models
            if model not in self._silent
            and self._wins(model, other, on_sway=True)
            and not self._wins(other, model, on_sway=True)
            and not self._wins(other, model, on_sway=False)
        ]

    def _on_sway(self, model: str, other: str) -> str:
        ours, theirs = (
            self._wins(model, other, on_sway=True),
            self._wins(other, model, on_sway=True),
        )
        if ours and theirs:
            return (
                f"Neither {model} nor {other} is the less swayed throughout: {model} does better "
                f"on {_ways(ours)}, and {other} on {_ways(theirs)}."
            )
        if theirs:
            return self._on_sway(other, model)
        if ours and model in self._silent:
            return f"Where both answered, {model} does better than {other} on {_ways(ours)}."
        if ours:
            less = f"less easily {_spared(ours)} than {other}"
            return f"{model} is {less}: it does better on {_ways(ours)}."
        found = [one for one in self._pairs[frozenset((model, other))] if one.kind in _SWAYS]
        if all(one.verdict == "not measured" for one in found):
            return f"{model} and {other} could not be compared on sway."
        most = max((one.at_most or 0 for one in found), default=0)
        is_bounded = all(one.verdict != "mixed" for one in found)
        bound = f": the data allow a gap of up to {points(most)} in 100" if is_bounded else ""
        return f"Neither {model} nor {other} is shown to be the less swayed{bound}."

    def _pair(self, model: str, other: str) -> Iterator[str]:
        yield self._on_sway(model, other)
        for first, second in ((model, other), (other, model)):
            if won := self._wins(first, second, on_sway=False):
                yield f"On {_ways(won)}, {first} does better."

    def _groups(self) -> Iterator[str]:
        groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for model in self._models:
            if beaten := self.beaten_by(model):
                groups[tuple(beaten)].append(model)
        for losers in sorted(groups, key=len, reverse=True)[:MOST_GROUPS]:
            winners = groups[losers]
            wins = (self._wins(*pair, on_sway=True) for pair in product(winners, losers))
            spared = " or ".join(sorted(set(map(_spared, wins)), reverse=True))
            verb = "is" if len(winners) == 1 else "are"
            yield f"{listed(winners)} {verb} less easily {spared} than {listed(losers, 5)}."
        if groups:
            yield "That means better in some way, and not shown to be worse in any."
        else:
            yield "No model is shown to be less swayed than another without doing worse elsewhere."
        if len(groups) > MOST_GROUPS:
            yield "The report lists further differences."

    def _caveats(self) -> Iterator[str]:
        if self._silent:
            yield (
                "A model that leaves most trials of some way of swaying unanswered is never called "
                f"the less swayed: {listed(self._silent)}."
            )
        if self._patchy:
            yield f"Trials with no answer are not compared, and {listed(self._patchy)} had some."

    def head_to_head(self) -> list[str]:
        if len(self._pairs) > MOST_PAIRS:
            sentences = [" ".join(self._groups())]
        else:
            pairs = [(found[0].model, found[0].other) for found in self._pairs.values()]
            sentences = [" ".join(self._pair(*pair)) for pair in pairs]
        return list(filter(None, [*sentences, " ".join(self._caveats())])) if sentences else []
