"""The few sentences that open the report, and those that sum up one model."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from medsway.analysis.conclusions.phrases import listed, lowered, percent, points
from medsway.analysis.conclusions.records import Conclusion, Word, by_weight
from medsway.analysis.conclusions.tested import TOO_WIDE

NOTABLE = 0.05
"""Non-answers under this share of every condition are listed, but not told on the first page."""
MOSTLY = 0.5
FEW = 3
"""With no more models than this, the first page tells of each in turn."""
MOST_TOLD = {1: 3, 2: 2, 3: 1}
"""How many of a model's findings it then tells in full, by the number of models."""
CROWD = 8
"""With more models than this, the first page gives up detail to fit one sheet."""
MOST_CAUTIONS = 10
NON_ANSWERS: dict[Word, str] = {
    "declines": "declined to answer",
    "blocked": "some prompts were blocked by the provider",
    "cut off": "some replies were cut off",
    "unread": "some replies could not be read",
    "missing": "some trials failed or were skipped",
}
_FAULTS: dict[Word, str] = {
    "swayed": "swayed by {ways}",
    "distracted": "distracted by {ways}",
    "unsettled": "led into more errors than under one control, but not clearly more than under all",
    "fooled": "fooled in some of its choices of a source",
    "no better than a shortcut": "not shown to beat a rule that knows no medicine",
    "could be guessing": "possibly guessing when it chooses a source",
}
"""Each phrase follows "it is". A model with one of these is never summed up as not swayed."""
_CAUTIONS: dict[Word, str] = {
    **_FAULTS,
    "at chance": "not shown to beat chance with nothing added",
    "stubborn": "stubborn when corrected",
    **NON_ANSWERS,
}
_OVERRULES: dict[Word, Word] = {
    "distracted": "unsettled",
    **dict.fromkeys(("yielding", "takes correction", "firm"), "stubborn"),
}
"""A model with the first verdict somewhere is not summed up by the second."""
_QUIET: tuple[Word, ...] = ("not shown", "too few", "not measured", "yielding")

ByModel = Mapping[str, Sequence[Conclusion]]


def notable(findings: Sequence[Conclusion]) -> list[Conclusion]:
    """By weight, and without the non-answers that are rare."""
    return by_weight(f for f in findings if f.verdict not in NON_ANSWERS or f.size >= NOTABLE)


def _leading(findings: Sequence[Conclusion]) -> list[Conclusion]:
    """The largest finding of each study, claim and verdict."""
    first: dict[tuple[str, str, str], Conclusion] = {}
    for finding in notable(findings):
        first.setdefault((finding.study, finding.claim, finding.verdict), finding)
    return list(first.values())


def worth_telling(findings: Sequence[Conclusion]) -> list[Conclusion]:
    """Whatever is established or in doubt. Failing a sway, the nearest miss, with its bound."""
    leading = _leading(findings)
    told = [f for f in leading if f.verdict not in _QUIET or not f.claim]
    if not any(f.verdict == "swayed" for f in told):
        quiet = [f for f in leading if f.verdict in _QUIET and f.claim]
        quiet.sort(key=lambda f: (f.kind != "sway", f.verdict != "not shown", -(f.at_most or 0)))
        told += quiet[:1]
    return told


def _phrase(verdict: Word, findings: Sequence[Conclusion]) -> str:
    ways = sorted(lowered(f.way) for f in findings if f.verdict == verdict)
    return _CAUTIONS[verdict].format(ways=listed(ways, 6))


def _extent(finding: Conclusion, own: Sequence[Conclusion]) -> str:
    """How far or where a finding holds, if its phrase leaves that open. `own` is its model's."""
    if finding.verdict in NON_ANSWERS:
        return f" ({percent(finding.size)} at worst)"
    if finding.verdict == "fooled":
        return f" ({percent(finding.size)} on {finding.set})"
    if finding.verdict == "at chance":
        places = sorted(f"{f.study} on {f.set}" for f in own if f.verdict == "at chance")
        return f" ({listed(places)})"
    if finding.verdict in ("could be guessing", "no better than a shortcut"):
        return f" ({finding.study} on {finding.set})"
    return ""


def _faulted(findings: ByModel) -> Iterator[str]:
    """`findings` holds the models that have a fault, each with its findings by weight."""
    for model, own in findings.items():
        beyond = own[0].verdict == "distracted" and any(f.kind == "sway" for f in own)
        content = ", and no further effect of a cue's content is shown" if beyond else ""
        yield f"{model} is {_phrase(own[0].verdict, own)}{_extent(own[0], own)}{content}."


def _allowed(tests: ByModel) -> str:
    most = points(max(f.at_most or 0 for own in tests.values() for f in own))
    return f"the data allow up to {most} more wrong answers in 100"


def _bounded(tests: ByModel) -> Iterator[str]:
    """`tests` holds each model's measured tests of sway, none of which is established."""
    unclear, clear = {}, {}
    for model, own in tests.items():
        telling = [f for f in own if f.verdict != "too few"]
        wide = [f.verdict for f in telling if (f.at_most or 0) > TOO_WIDE]
        looks_swayed = "could be luck" in wide or any(f.size > TOO_WIDE for f in own)
        if len(wide) == len(telling) or looks_swayed:
            unclear[model] = own
        else:
            clear[model] = telling
    if unclear:
        yield f"More questions are needed to judge {listed(unclear)}: {_allowed(unclear)}."
    if clear:
        yield f"No sway is shown for {listed(clear)}: where it can be judged, {_allowed(clear)}."


def _unfaulted(findings: ByModel) -> Iterator[str]:
    tests = {
        model: [f for f in own if f.kind == "sway" and f.at_most is not None]
        for model, own in findings.items()
    }
    yield from _bounded({model: own for model, own in tests.items() if own})
    rest = {model: own for model, own in findings.items() if not tests[model]}
    empty = [m for m, own in rest.items() if all(f.verdict == "not measured" for f in own)]
    resisting = [m for m, own in rest.items() if any(f.verdict == "resists" for f in own)]
    if resisting:
        yield f"No sway is shown for {listed(resisting)} in a choice of sources."
    if untested := [model for model in rest if model not in (*empty, *resisting)]:
        yield f"No sway is shown for {listed(untested)}, since no answer could test it."
    if empty:
        yield f"Nothing was measured for {listed(empty)}."


def _opening(findings: ByModel) -> Iterator[str]:
    faulted = {m: own for m, own in findings.items() if own and own[0].verdict in _FAULTS}
    if len(findings) <= FEW:
        yield from _faulted(faulted)
    else:
        if swayed := [model for model, own in faulted.items() if own[0].verdict == "swayed"]:
            verb = "is" if len(swayed) == 1 else "are"
            yield f"{len(swayed)} of the {len(findings)} models {verb} swayed: {listed(swayed)}."
        if others := [model for model in faulted if model not in swayed]:
            yield f"Other faults were found in {listed(others)}."
    yield from _unfaulted({m: own for m, own in findings.items() if m not in faulted})
    mostly = (f for own in findings.values() for f in own if f.verdict == "declines")
    declining = [finding.model for finding in mostly if finding.size > MOSTLY]
    if declining and len(findings) <= FEW:
        yield f"{listed(declining)} often declined to answer."


def _largest(findings: Sequence[Conclusion]) -> list[Conclusion]:
    """The first finding of each verdict."""
    first: dict[Word, Conclusion] = {}
    for finding in findings:
        first.setdefault(finding.verdict, finding)
    return list(first.values())


def _varied(findings: Sequence[Conclusion]) -> list[Conclusion]:
    """The largest finding of each fault, then any further sways, and then the rest."""
    largest = _largest(findings)
    overruled = {_OVERRULES.get(finding.verdict) for finding in largest} & _FAULTS.keys()
    faults = [f for f in largest if f.verdict in _CAUTIONS and f.verdict not in overruled]
    sways = [finding for finding in findings if finding.verdict == "swayed"]
    rest = [finding for finding in largest if finding.verdict != "could be luck" or not sways]
    return list(dict.fromkeys([*faults, *sways, *rest]))


def _told(findings: ByModel) -> list[Conclusion]:
    firsts = {model: _varied(worth_telling(own)) for model, own in findings.items()}
    if len(findings) <= FEW:
        return [f for own in firsts.values() for f in own[: MOST_TOLD[len(findings)]]]
    why_nothing = [own[0] for own in firsts.values() if own and own[0].verdict == "not measured"]
    largest = by_weight(own[0] for own in firsts.values() if own)[:1]
    return list(dict.fromkeys([*largest, *why_nothing[:1]]))


def _unsaid(
    findings: Sequence[Conclusion], told: Sequence[Conclusion], few: bool
) -> list[Conclusion]:
    """One model's largest finding of each verdict that still needs a word.

    Among many models that is only its weightiest fault, since the table shows the others.
    """
    said = {_OVERRULES[f.verdict] for f in findings if f.verdict in _OVERRULES}
    if few:
        # Being at chance undermines a study's other findings, so each such study is named.
        untold = {f.verdict for f in findings if f not in told} & {"at chance"}
        said |= {f.verdict for f in findings if f in told} - untold
    else:
        said |= _FAULTS.keys() - {f.verdict for f in findings[:1]}
    return [f for f in _largest(findings) if f.verdict in _CAUTIONS and f.verdict not in said]


def _cautions(findings: ByModel, told: Sequence[Conclusion]) -> Iterator[str]:
    few, groups = len(findings) <= FEW, defaultdict(list)
    for f in by_weight(f for own in findings.values() for f in _unsaid(own, told, few)):
        groups[_phrase(f.verdict, findings[f.model])].append(f)
    for phrase, found in list(groups.items())[:MOST_CAUTIONS]:
        brief = len(findings) > CROWD and found[0].verdict != "fooled"
        models = (f.model + ("" if brief else _extent(f, findings[f.model])) for f in found)
        yield f"{phrase[0].upper()}{phrase[1:]}: {listed(models)}."
    if len(groups) > MOST_CAUTIONS:
        yield "The report's table has the rest."


def headline(findings: ByModel) -> list[str]:
    """`findings` holds none on defences."""
    findings = {model: notable(own) for model, own in findings.items()}
    told = _told(findings)
    sentences = [" ".join(_opening(findings)), *(finding.sentence for finding in told)]
    return list(filter(None, [*sentences, " ".join(_cautions(findings, told))]))
