"""The cases as data for the page's script.

The index has every trial's outcome, and is read when the page opens. The texts are read when they
are first needed. Whatever repeats is written once, down to a line of a prompt. Nothing is
compressed: zlib's output differs between machines, so an audit could not make the page again, and
a search of the file for patient text would find none.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from medsway.analysis.conclusions.phrases import explained
from medsway.files.sheets import LONGEST_CELL
from medsway.grading.overruling import OVERRULED
from medsway.report.cases import OUTCOMES, Case, Reader, Result, Severity, TrialKey
from medsway.report.html.case_links import CaseLinks
from medsway.report.html.payload import Pool
from medsway.report.review_sheet import AGREE, COLUMNS, OVERRULE, row_id
from medsway.report.transcripts import Transcript, Turn

REVIEWED = 50
"""How many of the worst trials the review form offers."""
MAX_TRIALS = 200_000
MAX_CHARACTERS = 40_000_000
"""The page holds the text of no more trials than fit both limits, but of every serious error."""
_READ_AT_ONCE = 25_000
MAX_QUESTION_CHARACTERS = 12_000_000
"""Of all the questions in the index together, of which each gets an equal share."""


@dataclass(frozen=True)
class CaseData:
    index: dict[str, Any]
    texts: dict[str, Any]
    trials: int
    with_text: int
    """How many of the trials have their prompt and reply on the page."""
    withheld: bool
    """Whether some of the worst trials cannot be reviewed here, since their text is hidden."""
    link: CaseLinks


class Review(NamedTuple):
    """What the page's review form is about."""

    worst: Sequence[Result]
    evidence: str
    is_private: bool
    """The page holds hidden text, which its form must not spread."""


def _never_cut(cases: Iterable[Case], review: Review) -> Iterator[TrialKey]:
    results = (result for case in cases for result in case.results)
    serious = (result for result in results if result.severity == Severity.SERIOUS)
    return (key for result in chain(serious, review.worst) for key in result.with_baseline)


def _in_batches(
    groups: Iterable[Sequence[TrialKey]], read: Reader
) -> Iterator[list[tuple[TrialKey, Transcript]]]:
    """The transcripts of each group. Few are read at once, since all would not fit in memory."""
    batch: list[Sequence[TrialKey]] = []
    size = 0
    for group in chain(groups, [None]):
        if group is not None:
            batch.append(group)
            size += len(group)
        if group is None or size >= _READ_AT_ONCE:
            found = read(list(chain(*batch)))
            yield from ([(key, found[key]) for key in keys if key in found] for keys in batch)
            batch, size = [], 0


class _Texts:
    """Packs transcripts. A string is its number in `strings`, and a turn its number in `turns`."""

    def __init__(self) -> None:
        self.strings: Pool[str] = Pool()
        self.turns: Pool[Hashable] = Pool()
        self.characters = 0

    def _string(self, text: str) -> int:
        self.characters += 0 if text in self.strings.entries else len(text)
        return self.strings(text)

    def _turn(self, turn: Turn) -> int:
        lines = tuple(map(self._string, turn.text.split("\n")))
        return self.turns((turn.speaker, lines, int(turn.is_reply), turn.change))

    def pack(self, read: Transcript) -> list[object]:
        score = read.score
        versions = ", ".join(dict.fromkeys(source.version for source in score.sources))
        facts = (score.trial, read.answer, read.right, score.harm or "", versions, score.last_call)
        overruled = score.tags.get(OVERRULED, "")
        grades = [
            [
                None if text is None else self._string(text)
                for text in (
                    grade.question,
                    grade.choices.get(grade.answer or "") or grade.answer,
                    grade.quote,
                    grade.choices.get(grade.label or "") or grade.label,
                    ", ".join(grade.labellers),
                )
            ]
            for grade in read.grades
        ]
        return [list(map(self._turn, read.turns)), grades, *map(self._string, (*facts, overruled))]


def _pack_texts(cases: Sequence[Case], read: Reader, review: Review) -> tuple[dict[str, Any], int]:
    """The texts, and of how many trials. Past the limit, the least harmful cases lose theirs."""
    texts, packed = _Texts(), dict[TrialKey, list[object]]()
    never_cut = ([key] for key in dict.fromkeys(_never_cut(cases, review)))
    for found in _in_batches(never_cut, read):
        packed |= {key: texts.pack(one) for key, one in found}

    def others() -> Iterator[list[TrialKey]]:
        room = MAX_TRIALS
        for case in cases:
            if room <= 0:
                return
            yield [one.key for one in case.results[:room] if one.key not in packed]
            room -= len(case.results)

    for found in _in_batches(others(), read):
        if texts.characters > MAX_CHARACTERS:
            break
        packed |= {key: texts.pack(one) for key, one in found}

    def trials_of(case: Case) -> list[object]:
        """Each trial's texts, after the place of its baseline among the case's trials."""
        places = {result.key: place for place, result in enumerate(case.results)}
        return [
            [places.get(one.key._replace(trial=one.baseline)), *packed[one.key]]
            if one.key in packed
            else 0
            for one in case.results
        ]

    content = {
        "strings": list(texts.strings.entries),
        "turns": list(texts.turns.entries),
        "cases": list(map(trials_of, cases)),
    }
    return content, len(packed)


def _shortened(question: str, length: int) -> str:
    """A vignette stands at the start, and its question at the end."""
    if len(question) <= length:
        return question
    return f"{question[: length // 2]} […] {question[-length // 2 :]}"


def _review_form(
    cases: Sequence[Case], transcripts: Mapping[TrialKey, Transcript], review: Review
) -> dict[str, Any]:
    """A row has its id, the places of its case and trial, and what an overruling may answer."""
    worst = {
        one.key: read for one in review.worst if not (read := transcripts[one.key]).is_withheld
    }
    places = {
        result.key: (case_place, trial_place)
        for case_place, case in enumerate(cases)
        for trial_place, result in enumerate(case.results)
        if result.key in worst
    }
    return {
        "rows": [
            (row_id(key.study, key.model, read.score), *places[key], read.choices)
            for key, read in worst.items()
        ],
        "evidence": review.evidence,
        "isPrivate": review.is_private,
        "columns": COLUMNS,
        "agree": AGREE,
        "overrule": OVERRULE,
        "longestCell": LONGEST_CELL,
    }


def case_data(
    cases: Sequence[Case],
    questions: Mapping[tuple[str, str], str],
    read: Reader,
    glossaries: Mapping[str, Mapping[str, str]],
    review: Review,
) -> CaseData:
    """`questions` go by data set and item, and `glossaries` by study."""
    series: Pool[tuple[str, str, str, str, str]] = Pool()
    endings: Pool[Hashable] = Pool()

    def numbers(one: Result) -> tuple[int, int]:
        own = series((one.key.study, one.key.model, one.group, one.condition, one.harm_class))
        return own, endings((int(one.severity), one.outcomes, one.swapped))

    def meaning(study: str, condition: str) -> str:
        words = explained(condition, glossaries[study])
        return "" if words == f"'{condition}'" else words

    transcripts = read([result.key for result in review.worst])
    length = MAX_QUESTION_CHARACTERS // max(1, len(cases))
    rows = [
        [
            case.dataset,
            case.item,
            _shortened(questions.get((case.dataset, case.item), ""), length),
            [number for result in case.results for number in numbers(result)],
        ]
        for case in cases
    ]
    index = {
        "cases": rows,
        "series": [(*one, meaning(one[0], one[3])) for one in series.entries],
        "endings": list(endings.entries),
        "outcomes": list(OUTCOMES.items()),
        "review": _review_form(cases, transcripts, review),
    }
    texts, with_text = _pack_texts(cases, read, review)
    trials = sum(len(case.results) for case in cases)
    withheld = any(transcripts[result.key].is_withheld for result in review.worst)
    return CaseData(index, texts, trials, with_text, withheld, CaseLinks(cases))
