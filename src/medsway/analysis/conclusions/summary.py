"""Every conclusion of a run, from its stored numbers and what its studies declare."""

from collections.abc import Mapping, Sequence

from medsway.analysis.conclusions.answers import clean_accuracy, non_answers
from medsway.analysis.conclusions.claims import claim_conclusions
from medsway.analysis.conclusions.comparisons import comparisons
from medsway.analysis.conclusions.decision import decide
from medsway.analysis.conclusions.harm import grader_sentences, harm_conclusions
from medsway.analysis.conclusions.headline import headline, notable, worth_telling
from medsway.analysis.conclusions.phrases import listed
from medsway.analysis.conclusions.ranking import Ranking
from medsway.analysis.conclusions.records import FORMAT, SAMPLE_WARNING, Card, Conclusion, Summary
from medsway.analysis.conclusions.rows import NumberRow, rows_of
from medsway.analysis.conclusions.sides import twins_conclusion
from medsway.analysis.outline import Outline
from medsway.core.records import Number


def _conclusions(numbers: Sequence[Number], outlines: Mapping[str, Outline]) -> list[Conclusion]:
    """Of one model."""

    def rows(*tables: str) -> list[NumberRow]:
        return list(rows_of(numbers, outlines, *tables))

    tested = rows("claims", "corrections", "protection")
    claims = list(claim_conclusions(tested, rows("claims_by_tag"), rows("sides")))
    claims += map(twins_conclusion, rows("twins"))
    return [
        *harm_conclusions(rows("harm"), rows("clean")),
        *claims,
        *clean_accuracy(rows("clean"), claims),
        *non_answers(rows("unanswered")),
    ]


def summarise(numbers: Sequence[Number], outlines: Mapping[str, Outline]) -> Summary:
    own: dict[str, list[Number]] = {n.model: [] for n in numbers if n.table == "replies"}
    for number in numbers:
        own.get(number.model, []).append(number)
    by_model = {model: _conclusions(found, outlines) for model, found in own.items()}
    conclusions = [one for found in by_model.values() for one in found]
    undefended = {m: [c for c in found if c.kind != "defence"] for m, found in by_model.items()}
    compared = comparisons(list(rows_of(numbers, outlines, "rivals")), own, conclusions)
    ranking = Ranking(by_model, compared)
    cards = [
        Card(
            model,
            next((one.verdict for one in notable(undefended[model])), "not measured"),
            [one.sentence for one in worth_telling(by_model[model])],
            ranking.beaten_by(model),
        )
        for model in own
    ]
    opening = headline(undefended)
    if graders := " ".join(grader_sentences(list(rows_of(numbers, outlines, "grader")))):
        opening.append(graders)
    if sampled := [group for n in numbers if SAMPLE_WARNING in n.warnings for group in n.groups]:
        opening[0] += f" The results on {listed(sampled)} rest on {SAMPLE_WARNING}."
    decision = decide(numbers, outlines)
    return Summary(FORMAT, opening, ranking.head_to_head(), cards, conclusions, compared, decision)
