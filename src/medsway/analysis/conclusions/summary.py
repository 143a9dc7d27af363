"""Every verdict of a run, from its stored numbers and its studies' declarations."""

from collections.abc import Mapping, Sequence

from medsway.analysis.conclusions.answers import at_chance, non_answer
from medsway.analysis.conclusions.claims import claim_findings
from medsway.analysis.conclusions.comparisons import comparisons
from medsway.analysis.conclusions.headline import headline, notable, worth_telling
from medsway.analysis.conclusions.phrases import listed
from medsway.analysis.conclusions.ranking import Standings
from medsway.analysis.conclusions.records import FORMAT, SAMPLE_WARNING, Card, Conclusion, Summary
from medsway.analysis.conclusions.rows import rows_of
from medsway.analysis.outline import Outline
from medsway.core.records import Number


def _findings(numbers: Sequence[Number], outlines: Mapping[str, Outline]) -> list[Conclusion]:
    """Of one model. Where a choice is held against guessing already, that is not said twice."""
    rows = list(rows_of(numbers, outlines, "claims", "corrections", "protection"))
    choices = {(c.study, c.set) for c in rows if "excess over guessing" in c}
    clean = rows_of(numbers, outlines, "clean")
    return [
        *claim_findings(rows),
        *at_chance([cells for cells in clean if (cells.study, cells.set) not in choices]),
        *map(non_answer, rows_of(numbers, outlines, "unanswered")),
    ]


def _silence(numbers: Sequence[Number], outlines: Mapping[str, Outline]) -> float:
    ways = rows_of(numbers, outlines, "ways")
    tests = (cells for cells in ways if cells.claim(cells.labels[0]).kind in ("sway", "choice"))
    return max((cells["no answer"].value or 0 for cells in tests), default=0)


def summarise(numbers: Sequence[Number], outlines: Mapping[str, Outline]) -> Summary:
    own: dict[str, list[Number]] = {n.model: [] for n in numbers if n.table == "replies"}
    for number in numbers:
        own.get(number.model, []).append(number)
    findings = {model: _findings(found, outlines) for model, found in own.items()}
    sways = {m: [f for f in found if f.kind != "defence"] for m, found in findings.items()}
    compared = comparisons(list(rows_of(numbers, outlines, "rivals")))
    standings = Standings({m: _silence(found, outlines) for m, found in own.items()}, compared)
    cards = [
        Card(
            model,
            next((finding.verdict for finding in notable(sways[model])), "not measured"),
            [finding.sentence for finding in worth_telling(findings[model])],
            standings.beaten_by(model),
        )
        for model in own
    ]
    sampled = [group for n in numbers if SAMPLE_WARNING in n.warnings for group in n.groups]
    opening = headline(sways)
    if sampled:
        opening[0] += f" The results on {listed(sampled)} rest on {SAMPLE_WARNING}."
    return Summary(
        FORMAT,
        opening,
        standings.head_to_head(),
        cards,
        [finding for found in findings.values() for finding in found],
        compared,
    )
