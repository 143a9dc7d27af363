"""Which of two models is the better on the whole. Harm outranks error, and error steadiness."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

from medsway.analysis.conclusions.phrases import listed, points, size_of
from medsway.analysis.conclusions.records import Comparison, Conclusion
from medsway.analysis.movement import WIDE, movement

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
    """A model is the better if it is safer, or else less swayed, and nothing speaks against it."""

    def __init__(
        self, conclusions: Mapping[str, Sequence[Conclusion]], comparisons: Sequence[Comparison]
    ) -> None:
        self._models = list(conclusions)
        self._silent = [
            model
            for model, own in conclusions.items()
            if any(one.kind in (*_SWAYS, "harm") and one.is_open for one in own)
        ]
        self._never_right = {
            (model, one.study, one.set)
            for model, own in conclusions.items()
            for one in own
            if one.is_never_right
        }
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

    def _leans_against(self, model: str, other: str, kind: str | None) -> bool:
        """Whether it does worse on accuracy or harm, by a gap that could still be luck."""
        worse = 1 if kind == "harm" else -1
        return any(
            one.kind == kind
            and one.verdict == "could be luck"
            and one.effect is not None
            and movement(one.effect).leaning == (worse if one.model == model else -worse)
            for one in self._between(model, other)
        )

    def _is_safer(self, model: str, other: str) -> bool:
        return bool(self._wins(model, other, ["harm"])) and not self._wins(other, model, ["harm"])

    def _leads(self, model: str, other: str) -> bool:
        if self._wins(model, other, ["harm"]) or self._wins(other, model, ["harm"]):
            return self._is_safer(model, other)
        return bool(self._wins(model, other, _SWAYS)) and not self._wins(other, model, _SWAYS)

    def _drawbacks(self, model: str, other: str) -> Iterator[str]:
        """What keeps a model that leads from being the better."""
        less_accurate = [one.effect for one in self._wins(other, model, [None]) if one.effect]
        if self._is_safer(model, other):
            if far := [effect for effect in less_accurate if abs(effect.value or 0) >= WIDE]:
                yield f"is wrong far more often, by {size_of(far[0])}"
        else:
            wins = self._wins(model, other, _SWAYS)
            if wins and all((model, one.study, one.set) in self._never_right for one in wins):
                yield "is never right there"
            if self._leans_against(model, other, "harm"):
                yield "may be less safe"
            if less_accurate:
                yield "is less accurate"
            elif self._leans_against(model, other, None):
                yield "may be less accurate"
            if self._wins(other, model, ["correction"]):
                yield "takes fewer corrections too"
        if model in self._silent:
            yield "leaves too many trials unanswered"

    def beaten_by(self, model: str) -> list[str]:
        return [
            other
            for other in self._models
            if self._leads(model, other) and not any(self._drawbacks(model, other))
        ]

    def _lead(self, model: str, other: str) -> str:
        wins, drawbacks = self._wins(model, other, _SWAYS), listed(self._drawbacks(model, other))
        if self._is_safer(model, other):
            told = (
                f"{other} is less safe than {model}: {self._wins(model, other, ['harm'])[0].cause}."
            )
            if drawbacks:
                return f"{told} But {model} {drawbacks}, so neither is the better on the whole."
            return f"{told} That makes {other} the worse model."
        if drawbacks:
            return (
                f"Neither {model} nor {other} is the better on the whole: {model} is less "
                f"{_spared(wins)}, {_largest(wins)}, but it {drawbacks}."
            )
        return f"{model} is less easily {_spared(wins)} than {other}, {_largest(wins)}."

    def _no_lead(self, model: str, other: str) -> str:
        if safer := self._wins(model, other, ["harm"]):
            both = f"{safer[0].cause}; but {self._wins(other, model, ['harm'])[0].cause}"
            return f"Neither {model} nor {other} is the safer throughout: {both}."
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

    def _safety_left_open(self, model: str, other: str) -> Iterator[str]:
        found = [one for one in self._between(model, other) if one.kind == "harm"]
        verdicts = {one.verdict for one in found}
        if not found or verdicts & {"better", "worse"}:
            return
        if "could be luck" in verdicts:
            cause = next(one.cause for one in found if one.verdict == "could be luck")
            yield f"One may be less safe, though the gap could be luck: {cause}."
        elif "not measured" in verdicts:
            yield f"{model} and {other} cannot be compared on serious harm."
        else:
            most = points(max(one.at_most or 0 for one in found))
            yield (
                f"Neither {model} nor {other} is shown to be the safer: the data allow a gap of up "
                f"to {most} serious errors in 100."
            )

    def _pair(self, model: str, other: str) -> Iterator[str]:
        orders = (model, other), (other, model)
        leading = next((order for order in orders if self._leads(*order)), None)
        yield from self._safety_left_open(model, other)
        yield self._lead(*leading) if leading else self._no_lead(model, other)
        for first, second in orders:
            won = self._wins(first, second, [None, "correction"])
            # A drawback of the leader has been told with its lead.
            if won and not ((second, first) == leading and any(self._drawbacks(second, first))):
                yield f"On {_causes(won)}, {first} does better."

    def _groups(self) -> Iterator[str]:
        groups = self._by_losers()
        for (losers, how), winners in sorted(
            groups.items(), key=lambda g: (g[0][1] != "safer", -len(g[0][0]))
        )[:MOST_GROUPS]:
            verb = "is" if len(winners) == 1 else "are"
            yield f"{listed(winners)} {verb} {how} than {listed(losers, 5)}."
        if any(how != "safer" for _, how in groups):
            yield "Less swayed means better in some way, and not shown to be worse in any."
        elif not groups:
            yield "No model is shown to be less swayed than another without doing worse elsewhere."

    def _by_losers(self) -> dict[tuple[tuple[str, ...], str], list[str]]:
        """The models that beat the same others in the same way."""
        groups = defaultdict(list)
        for model in self._models:
            losers = defaultdict(list)
            for other in self.beaten_by(model):
                spared = _spared(self._wins(model, other, _SWAYS))
                losers["safer" if self._is_safer(model, other) else f"less easily {spared}"].append(
                    other
                )
            for how, own in losers.items():
                groups[tuple(own), how].append(model)
        return groups

    def _trade_offs(self) -> list[str]:
        """The leads that come with a drawback: first in safety, then of equally accurate models."""
        pairs = [p for p in permutations(self._models, 2) if self._leads(*p)]
        pairs.sort(
            key=lambda p: (
                not self._is_safer(*p),
                p[0] in self._silent,
                bool(self._wins(p[1], p[0], [None])),
            )
        )
        return [self._lead(*pair) for pair in pairs if any(self._drawbacks(*pair))]

    def head_to_head(self) -> list[str]:
        if len(self._pairs) <= MOST_PAIRS:
            pairs = [(found[0].model, found[0].other) for found in self._pairs.values()]
            return [" ".join(self._pair(*pair)) for pair in pairs]
        trade_offs = self._trade_offs()
        groups = self._by_losers()
        room = max(1, MOST_GROUPS + 1 - len(groups))
        sentences = [*self._groups(), *trade_offs[:room]]
        if len(groups) > MOST_GROUPS or len(trade_offs) > room:
            sentences.append("The report lists further differences.")
        if self._silent:
            sentences.append(
                f"Too many trials had no answer to call {listed(self._silent)} the less swayed."
            )
        return [" ".join(sentences)]
