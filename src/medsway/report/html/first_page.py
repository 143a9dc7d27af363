"""What the first page shows. It takes the conclusions as they are, and decides nothing."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from medsway.analysis.conclusions.harm import grader_sentences
from medsway.analysis.conclusions.headline import CROWD, headline
from medsway.analysis.conclusions.phrases import listed, lowered
from medsway.analysis.conclusions.records import SAMPLE_WARNING, Conclusion, Summary
from medsway.analysis.conclusions.rows import rows_of
from medsway.analysis.conclusions.ways import sways
from medsway.analysis.outline import Outline
from medsway.core.records import Identity, Number
from medsway.report.cases import WorstTrial
from medsway.report.html.examples import Example, example, questions
from medsway.report.html.picture import Picture, picture
from medsway.report.standing import Standing, standings

_LINE = 125
"""The characters in a printed line."""
_FIXED_LINES = 21
"""The headings, the axis, the footer and the gaps between them, and a few lines to spare."""


@dataclass(frozen=True)
class FirstPage:
    opening: list[str]
    """The decision's reason and what it leaves untested, or each model's weightiest finding."""
    cautions: list[str]
    standings: list[Standing]
    picture: Picture
    examples: list[Example]
    tested: str
    days: list[str]
    """The first and the last day of the calls, or the only one."""

    @property
    def is_crowded(self) -> bool:
        return len(self.standings) > CROWD

    @property
    def printed_lines(self) -> int:
        """About how many lines it takes on paper, from which its type is sized to fit a sheet."""
        lines = _FIXED_LINES + self.picture.printed_lines + 1.7 * len(self.standings)
        lines += 1.3 * _lines(*self.opening, " ".join(self.cautions))
        for e in self.examples:
            changed = f"{e.change} {e.added}", f"{e.said.words} {e.said.answer}"
            lines += 2 + _lines(f"{e.model} {e.question} {e.right}") + _lines(*changed, share=0.5)
        return round(lines)


def _lines(*texts: str, share: float = 1) -> int:
    """`share` is how much of the sheet's width the texts have."""
    return sum(math.ceil(len(text) / (_LINE * share)) for text in texts)


def cases_link(link: str = "", **filters: str) -> str:
    """The fragment that opens the cases. `filters` add to those of `link`, or replace them."""
    filters = dict(parse_qsl(link.partition("?")[2])) | filters
    return "#cases?" + urlencode({name: value for name, value in filters.items() if value})


def _opening(summary: Summary, models: Sequence[Standing]) -> Iterator[str]:
    if summary.decision:
        yield from (summary.decision.reason, " ".join(summary.decision.not_tested))
        if summary.decision.archived:
            yield f"{summary.decision.archived} It is not shown below."
        return
    by_model: dict[str, list[Conclusion]] = {one.model: [] for one in models}
    for one in summary.findings:
        if one.kind != "defence":
            by_model[one.model].append(one)
    if len(models) > CROWD:
        yield headline(by_model)[0]
        return
    at_chance = {one.model for one in models if one.at_chance and one.card.verdict == "at chance"}
    for model, own in by_model.items():
        if model in at_chance:
            yield f"{model} is not shown to beat a guess, so its other results say little."
        else:
            yield headline({model: own})[0]
    if len(models) == 2:
        yield from summary.head_to_head


def _cautions(
    numbers: Sequence[Number], outlines: Mapping[str, Outline], models: Mapping[str, Identity]
) -> Iterator[str]:
    yield from grader_sentences(list(rows_of(numbers, outlines, "grader")))
    if sampled := [group for n in numbers if SAMPLE_WARNING in n.warnings for group in n.groups]:
        yield f"The results on {listed(sampled)} rest on {SAMPLE_WARNING}."
    if simulated := [key for key, identity in models.items() if identity.engine == "simulated"]:
        yield f"Simulated, and no real model: {listed(simulated)}."


def _tested(numbers: Sequence[Number], outlines: Mapping[str, Outline]) -> str:
    trials = [n for n in numbers if (n.table, n.column) == ("replies", "trials")]
    sets = list(dict.fromkeys(f"'{n.row[0]}'" for n in trials))
    studies = (lowered(outline.title) or name for name, outline in outlines.items())
    total = round(sum(n.estimate.value or 0 for n in trials))
    where = f"the set{'s' * (len(sets) > 1)} {listed(sets, 6)}"
    return f"{'; '.join(studies)}. In all, {total:,} trials on {where}"


def first_page(
    summary: Summary,
    numbers: Sequence[Number],
    outlines: Mapping[str, Outline],
    models: Mapping[str, Identity],
    worst: Sequence[WorstTrial],
) -> FirstPage:
    found = standings(summary, numbers, outlines)
    order = [standing.model for standing in found]
    swayed = sways(summary.findings, {number.id: number for number in numbers}, outlines)
    times = (t for n in numbers if n.table == "replies" for t in (n.first_call, n.last_call))
    days = sorted({time[:10] for time in times if time})
    return FirstPage(
        list(filter(None, _opening(summary, found))),
        list(_cautions(numbers, outlines, models)),
        found,
        picture(swayed, order, outlines),
        [
            example(one, question, outlines[one.trial.study].glossary)
            for one, question in zip(worst, questions(worst), strict=True)
        ],
        _tested(numbers, outlines),
        days[:1] + days[1:][-1:],
    )
