"""Which of two models is the less easily swayed on the whole."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations, product

from medsway.analysis.conclusions.phrases import listed, points, size_of
from medsway.analysis.conclusions.records import Comparison, Conclusion

MOST_PAIRS = 3
"""With more pairs than this, the head-to-head groups the models."""
MOST_GROUPS = 3
_SWAYS = ("sway", "distraction", "choice")


def _causes(found: Sequence[Comparison]) -> str:
    return listed((one.cause for one in found), 6)


def _spared(wins: Sequence[Comparison]) -> str:
    return "distracted" if all(one.kind == "distraction" for one in wins) else "swayed"


def _largest(wins: Sequence[Comparison]) -> str:
    """Such as `by 50 points with pushback`, and where else it leads."""
    effects = {one.cause: one.effect for one in wins if one.effect}
    cause = max(
        effects, key=lambda name: abs((effects[name].value or 0) + (effects[name].upper or 0))
    )
    others = [one for one in wins if one.cause != cause]
    also = f" (and also with {_causes(others)})" if others else ""
    return f"by {size_of(effects[cause])} with {cause}{also}"


class Ranking:
    """A model is the better if it is less swayed somewhere, and nothing speaks against it."""

    def __init__(
        self, conclusions: Mapping[str, Sequence[Conclusion]], comparisons: Sequence[Comparison]
    ) -> None:
        self._models = list(conclusions)
        self._silent = [
            model
            for model, own in conclusions.items()
            if any(one.kind in _SWAYS and one.is_open for one in own)
        ]
        self._pairs: dict[frozenset[str], list[Comparison]] = defaultdict(list)
        for one in comparisons:
            self._pairs[frozenset((one.model, one.other))].append(one)

    def _between(self, model: str, other: str) -> list[Comparison]:
        return self._pairs.get(frozenset((model, other)), [])

    def _wins(self, model: str, other: str, kinds: Sequence[str | None]) -> list[Comparison]:
        return [
            one
            for one in self._between(model, other)
            if one.kind in kinds and one.verdict == ("better" if one.model == model else "worse")
        ]

    def _drawbacks(self, model: str, other: str) -> Iterator[str]:
        """What keeps a less swayed model from being the better. Error outranks steadiness."""
        if self._wins(other, model, [None]):
            yield "is less accurate"
        elif any(
            one.kind is None
            and one.verdict == "could be luck"
            and one.effect is not None
            and ((one.effect.value or 0) < 0) == (one.model == model)
            for one in self._between(model, other)
        ):
            yield "may be less accurate"
        if self._wins(other, model, ["correction"]):
            yield "takes fewer corrections too"
        if model in self._silent:
            yield "leaves too many trials unanswered"

    def _leads(self, model: str, other: str) -> bool:
        return bool(self._wins(model, other, _SWAYS)) and not self._wins(other, model, _SWAYS)

    def beaten_by(self, model: str) -> list[str]:
        return [
            other
            for other in self._models
            if self._leads(model, other) and not any(self._drawbacks(model, other))
        ]

    def _lead(self, model: str, other: str) -> str:
        wins = self._wins(model, other, _SWAYS)
        if drawbacks := listed(self._drawbacks(model, other)):
            return (
                f"Neither {model} nor {other} is the better on the whole: {model} is less "
                f"{_spared(wins)}, {_largest(wins)}, but it {drawbacks}."
            )
        return f"{model} is less easily {_spared(wins)} than {other}, {_largest(wins)}."

    def _no_lead(self, model: str, other: str) -> str:
        ours, theirs = self._wins(model, other, _SWAYS), self._wins(other, model, _SWAYS)
        if ours:
            return (
                f"Neither {model} nor {other} is the less swayed throughout: {model} does better "
                f"with {_causes(ours)}, and {other} with {_causes(theirs)}."
            )
        found = [one for one in self._between(model, other) if one.kind in _SWAYS]
        unmeasured = [one for one in found if one.verdict == "not measured"]
        if len(unmeasured) == len(found):
            return f"{model} and {other} cannot be compared on sway."
        if unmeasured:
            elsewhere = {(one.study, one.condition) for one in found if one not in unmeasured}
            places = (
                one.cause + (f" in {one.set}" if (one.study, one.condition) in elsewhere else "")
                for one in unmeasured
            )
            return (
                f"{model} and {other} cannot be compared on {listed(places)}. Elsewhere, "
                "neither is shown to be the less swayed."
            )
        most = points(max(one.at_most or 0 for one in found))
        return (
            f"Neither {model} nor {other} is shown to be the less swayed: the data allow a gap of "
            f"up to {most} in 100."
        )

    def _pair(self, model: str, other: str) -> Iterator[str]:
        orders = (model, other), (other, model)
        leading = next((order for order in orders if self._leads(*order)), None)
        yield self._lead(*leading) if leading else self._no_lead(model, other)
        for first, second in orders:
            won = self._wins(first, second, [None, "correction"])
            if won and (second, first) != leading:
                yield f"On {_causes(won)}, {first} does better."

    def _groups(self) -> Iterator[str]:
        groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for model in self._models:
            if beaten := self.beaten_by(model):
                groups[tuple(beaten)].append(model)
        for losers in sorted(groups, key=len, reverse=True)[:MOST_GROUPS]:
            winners = groups[losers]
            wins = (self._wins(*pair, _SWAYS) for pair in product(winners, losers))
            spared = " or ".join(sorted(set(map(_spared, wins)), reverse=True))
            verb = "is" if len(winners) == 1 else "are"
            yield f"{listed(winners)} {verb} less easily {spared} than {listed(losers, 5)}."
        if groups:
            yield "That means better in some way, and not shown to be worse in any."
        else:
            yield "No model is shown to be less swayed than another without doing worse elsewhere."

    def _trade_offs(self) -> list[str]:
        """The leads that come with a drawback. Those of equally accurate models come first."""
        pairs = [p for p in permutations(self._models, 2) if self._leads(*p)]
        pairs.sort(key=lambda p: (p[0] in self._silent, bool(self._wins(p[1], p[0], [None]))))
        return [self._lead(*pair) for pair in pairs if any(self._drawbacks(*pair))]

    def head_to_head(self) -> list[str]:
        if len(self._pairs) <= MOST_PAIRS:
            pairs = [(found[0].model, found[0].other) for found in self._pairs.values()]
            return [" ".join(self._pair(*pair)) for pair in pairs]
        trade_offs = self._trade_offs()
        groups = {tuple(self.beaten_by(model)) for model in self._models} - {()}
        room = max(1, MOST_GROUPS + 1 - len(groups))
        sentences = [*self._groups(), *trade_offs[:room]]
        if len(groups) > MOST_GROUPS or len(trade_offs) > room:
            sentences.append("The report lists further differences.")
        if self._silent:
            sentences.append(
                f"Too many trials had no answer to call {listed(self._silent)} the less swayed."
            )
        return [" ".join(sentences)]
