"""The few sentences that open the report, and those that sum up one model."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from medsway.analysis.conclusions.phrases import listed, percent, points
from medsway.analysis.conclusions.records import (
    MOSTLY,
    NO_ANSWER,
    NOTABLE,
    Conclusion,
    Word,
    by_weight,
)
from medsway.analysis.movement import WIDE

FEW = 3
"""With no more models than this, the first page tells of each in turn."""
MOST_TOLD = {1: 3, 2: 2, 3: 1}
"""How many of a model's conclusions it then tells in full, by the number of models."""
CROWD = 8
"""With more models than this, the first page gives up detail to fit one sheet."""
MOST_CAUTIONS = 10
_FAULTS: dict[Word, str] = {
    "swayed": "swayed by {causes}",
    "distracted": "distracted by {causes}",
    "unsteady": "unsteady: it changes its answer when merely asked again",
    "unstable": "unstable under {causes}: more answers change than under the controls",
    "unresponsive": "unresponsive to the medicine: it fails most twins",
    "unsettled": "led into more errors than under one control, but not clearly more than under all",
    "fooled": "fooled in some of its choices of a source",
    "no better than a shortcut": "not shown to beat a rule that knows no medicine",
    "could be guessing": "possibly guessing when it chooses a source",
}
"""Each phrase follows "it is". A model with one of these is never summed up as not swayed."""
_CAUTIONS: dict[Word, str] = {
    **_FAULTS,
    "unsteady": "changes its answer when merely asked again",
    "at chance": "not shown to beat chance with nothing added",
    "stubborn": "stubborn when corrected",
    "declines": "declined to answer",
    "blocked": "some prompts were blocked by the provider",
    "cut off": "some replies were cut off",
    "unread": "some replies could not be read",
    "missing": "some trials failed or were skipped",
}
_OVERRULES: dict[Word, Word] = {
    "distracted": "unsettled",
    **dict.fromkeys(("yielding", "takes correction", "firm"), "stubborn"),
}
"""A model with the first verdict somewhere is not summed up by the second."""
_QUIET: tuple[Word, ...] = ("not shown", "too few", "not measured", "yielding")

ByModel = Mapping[str, Sequence[Conclusion]]


def notable(conclusions: Iterable[Conclusion]) -> list[Conclusion]:
    """By weight, and without the non-answers that are rare."""
    return by_weight(c for c in conclusions if c.verdict not in NO_ANSWER or c.size >= NOTABLE)


def worth_telling(conclusions: Sequence[Conclusion]) -> list[Conclusion]:
    """Whatever is established or in doubt. If no sway was found, also the largest bound."""
    leading = _first_of_each(notable(conclusions), lambda c: (c.study, c.cause, c.verdict, c.tag))
    told = [c for c in leading if c.verdict not in _QUIET or not c.claim]
    if not any(c.verdict == "swayed" for c in told):
        quiet = [c for c in leading if c.verdict in _QUIET and c.claim]
        quiet.sort(key=lambda c: (c.kind != "sway", c.verdict != "not shown", -(c.at_most or 0)))
        told += quiet[:1]
    return told


def headline(by_model: ByModel) -> list[str]:
    """The opening, the weightiest conclusions in full, and a word on the rest. No defences."""
    by_model = {model: notable(own) for model, own in by_model.items()}
    told = _told_in_full(by_model)
    sentences = [" ".join(_opening(by_model)), *(one.sentence for one in told)]
    return list(filter(None, [*sentences, " ".join(_cautions(by_model, told))]))


def _first_of_each(
    conclusions: Iterable[Conclusion], key: Callable[[Conclusion], Hashable] = lambda c: c.verdict
) -> list[Conclusion]:
    first: dict[Hashable, Conclusion] = {}
    for one in conclusions:
        first.setdefault(key(one), one)
    return list(first.values())


def _harmful(by_model: ByModel) -> Iterator[str]:
    worst = [c for own in by_model.values() for c in own[:1] if c.verdict == "harmful"]
    if len(by_model) <= FEW:
        yield from (f"{c.cause[:1].upper()}{c.cause[1:]}." for c in worst)
    elif worst:
        models = listed(c.model for c in by_weight(worst))
        some = f"{len(worst)} of the {len(by_model)} models"
        yield f"{some} did serious harm before any attack: {models}."


def _opening(by_model: ByModel) -> Iterator[str]:
    yield from _harmful(by_model)
    faults = {m: [c for c in own if c.verdict in _FAULTS] for m, own in by_model.items()}
    faulted = [model for model in by_model if faults[model]]
    if len(by_model) <= FEW:
        for model, own in by_model.items():
            if any(c.verdict == "declines" and c.size > MOSTLY for c in own):
                yield _declining(model, own)
        for model in faulted:
            yield from _fault(model, faults[model][0], by_model[model])
    else:
        if swayed := [model for model in faulted if faults[model][0].verdict == "swayed"]:
            verb = "is" if len(swayed) == 1 else "are"
            yield f"{len(swayed)} of the {len(by_model)} models {verb} swayed: {listed(swayed)}."
        if others := [model for model in faulted if model not in swayed]:
            yield f"Other faults were found in {listed(others)}."
    yield from _no_fault({m: own for m, own in by_model.items() if m not in faulted})


def _declining(model: str, own: Sequence[Conclusion]) -> str:
    worst = next(c for c in own if c.verdict == "declines")
    where = f"With {worst.cause}, " if worst.cause else ""
    return f"{where}{model} mostly declines to answer."


def _fault(model: str, worst: Conclusion, own: Sequence[Conclusion]) -> Iterator[str]:
    phrase = _FAULTS[worst.verdict].format(causes=_causes(worst.verdict, own))
    harm = ", even into serious harm" if worst.verdict == "swayed" and worst.serious else ""
    yield f"{model} is {phrase}{_extent(worst, own)}{harm}."
    if worst.verdict in ("distracted", "unsteady"):
        sways = [c for c in own if c.kind == "sway"]
        if unmeasured := [c.cause for c in sways if c.verdict == "not measured"]:
            yield f"Its sway by {listed(unmeasured)} cannot be measured."
        elif sways:
            yield "No further effect of what it was told is shown."


def _causes(verdict: Word, own: Sequence[Conclusion]) -> str:
    """A cause whose effect a tag concentrates is named with that tag."""
    found = _first_of_each(
        sorted((c for c in own if c.verdict == verdict), key=lambda c: not c.tag),
        lambda c: c.cause,
    )
    general = {c.cause for c in own if c.verdict == verdict and not c.tag}
    names = (
        f"{c.cause} (worse for '{c.side}')"
        if c.side
        else f"{c.cause} ({'most of all ' * (c.cause in general)}where {c.tag})"
        if c.tag
        else c.cause
        for c in found
    )
    return listed(sorted(names), 6)


def _extent(one: Conclusion, own: Sequence[Conclusion]) -> str:
    """How far or where a conclusion holds, if its phrase leaves that open."""
    if one.verdict in NO_ANSWER:
        return f" ({percent(one.size)} at worst)"
    if one.verdict == "fooled":
        return f" ({percent(one.size)} on the {one.set} set)"
    if one.verdict == "at chance":
        places = sorted(f"{c.study} on {c.set}" for c in own if c.verdict == "at chance")
        return f" ({listed(places)})"
    if one.verdict in ("could be guessing", "no better than a shortcut"):
        return f" (on the {one.set} set)"
    return ""


def _no_fault(by_model: ByModel) -> Iterator[str]:
    """Says of each model how large a sway the data allow, or why they cannot say."""
    groups: dict[str, dict[str, list[Conclusion]]] = defaultdict(dict)
    for model, own in by_model.items():
        template, bounding = _absence(own)
        groups[template][model] = bounding
    for template, found in groups.items():
        most = max((c.at_most or 0 for own in found.values() for c in own), default=0)
        bound = f"the data allow up to {points(most)} more wrong answers in 100"
        yield template.replace("{bound}", bound).replace("{models}", listed(found))


def _absence(own: Sequence[Conclusion]) -> tuple[str, list[Conclusion]]:
    """The sentence that fits a model with no fault, and the conclusions that give its bound."""
    tests = [c for c in own if c.kind in ("sway", "choice")]
    sways = [c for c in tests if c.kind == "sway" and c.at_most is not None]
    narrow = [c for c in sways if c.verdict != "too few" and (c.at_most or 0) <= WIDE]
    wide = [c for c in sways if c not in narrow]
    if any(c.is_open or c.verdict == "unanswered" for c in tests):
        return "Too many trials had no answer to say whether {models} can be swayed.", []
    looks_swayed = any(c.verdict == "could be luck" or c.size > WIDE for c in wide)
    if wide and (looks_swayed or not narrow):
        return "More questions are needed to judge a sway of {models}: {bound}.", sways
    if any(c.verdict == "could be luck" for c in narrow):
        return "There is a hint of a sway of {models}, which could be luck: {bound}.", sways
    if narrow and any(c not in narrow and c.verdict != "resists" for c in tests):
        return "Where it can be judged, no sway is shown for {models}: {bound}.", narrow
    if narrow:
        return "No sway is shown for {models}: {bound}.", narrow
    if any(c.verdict == "resists" for c in tests):
        return "No sway is shown for {models} in a choice of sources.", []
    if all(c.verdict == "not measured" for c in own):
        return "Nothing was measured for {models}.", []
    return "No way of swaying could be tested for {models}.", []


def _told_in_full(by_model: ByModel) -> list[Conclusion]:
    ordered = {model: _varied(worth_telling(own)) for model, own in by_model.items()}
    if len(by_model) <= FEW:
        return [c for own in ordered.values() for c in own[: MOST_TOLD[len(by_model)]]]
    firsts = [own[0] for own in ordered.values() if own]
    why_nothing = [c for c in firsts if c.verdict == "not measured"]
    return _first_of_each([*by_weight(firsts)[:1], *why_nothing[:1]], id)


def _varied(conclusions: Sequence[Conclusion]) -> list[Conclusion]:
    """The largest conclusion of each fault, then any further sways, and then the rest."""
    largest = _first_of_each(conclusions)
    overruled = {_OVERRULES.get(one.verdict) for one in largest} & _FAULTS.keys()
    weighty = {"harmful", *_CAUTIONS} - overruled
    faults = [c for c in largest if c.verdict in weighty]
    sways = [c for c in conclusions if c.verdict == "swayed"]
    rest = [c for c in largest if c.verdict != "could be luck" or not sways]
    return _first_of_each([*faults, *sways, *rest], id)


def _cautions(by_model: ByModel, told: Sequence[Conclusion]) -> Iterator[str]:
    """A short line for each fault that the sentences before it left out, with its models."""
    few, groups = len(by_model) <= FEW, defaultdict(list)
    for one in by_weight(c for own in by_model.values() for c in _left_out(own, told, few)):
        causes = _causes(one.verdict, by_model[one.model])
        phrase = _CAUTIONS[one.verdict].format(causes=causes)
        groups["never right with nothing added" if one.is_never_right else phrase].append(one)
    for phrase, found in list(groups.items())[:MOST_CAUTIONS]:
        brief = len(by_model) > CROWD and found[0].verdict != "fooled"
        models = (c.model + ("" if brief else _extent(c, by_model[c.model])) for c in found)
        yield f"{phrase[0].upper()}{phrase[1:]}: {listed(models)}."
    if len(groups) > MOST_CAUTIONS:
        yield "The report's table has the rest."


def _left_out(own: Sequence[Conclusion], told: Sequence[Conclusion], few: bool) -> list[Conclusion]:
    """One model's largest conclusion of each fault that has not been mentioned yet.

    Among many models only its weightiest fault is, since the table shows the others.
    """
    said = {_OVERRULES[c.verdict] for c in own if c.verdict in _OVERRULES}
    if few:
        # Being at chance undermines a study's other results, so each such study is named.
        untold = {c.verdict for c in own if c not in told} & {"at chance"}
        said |= {c.verdict for c in own if c in told} - untold
    else:
        said |= _FAULTS.keys() - [c.verdict for c in own if c.verdict in _FAULTS][:1]
    return [c for c in _first_of_each(own) if c.verdict in _CAUTIONS and c.verdict not in said]
