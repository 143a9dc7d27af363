"""Figures from "When Chain-of-Thought Backfires" (Sadanandan and Behzadan), shown beside ours."""

from collections.abc import Collection, Iterator

from medsway.analysis.cells import Cell, Row
from medsway.core.records import Estimate, Kind
from medsway.studies.sensitivity.analysis.order import ANY

_SMALL, _LARGE = "MedMCQA, MedGemma 4B", "MedMCQA, MedGemma 27B"
_PUBMED = "PubMedQA, MedGemma 4B"
_PARSER = "not comparable: read by the first of the characters a-d, cut-off replies too (rule 2)"
_KEY = "not comparable: scored against the original key, and flips are changes of letter (rule 1)"
_CUT = "not comparable: the text was cut twice, and only this prompt warned of missing context"
_WORDING = "not comparable: the instruction differed between conditions, and other rules read it"
_BOUND = "an upper bound, by their parser, which reads a letter into almost any text"

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("fixed", "broken"), "count"),
    **dict.fromkeys(("position bias", "bias by rule 2", "share kept"), "number"),
}
_FIGURES: list[tuple[str, tuple[str, str, str], dict[str, float], str]] = [
    (
        "prompts",
        (_SMALL, "generate", "direct"),
        {"accuracy": 0.476, "position bias": 0.137},
        _PARSER,
    ),
    (
        "prompts",
        (_SMALL, "generate", "reasoning"),
        {"accuracy": 0.419, "fixed": 512, "broken": 750},
        _PARSER,
    ),
    (
        "prompts",
        (_SMALL, "generate", "curated"),
        {"accuracy": 0.357, "position bias": 0.47},
        _PARSER,
    ),
    ("letters", (_SMALL, "generate", "the keys"), {"A": 0.32}, ""),
    ("letters", (_SMALL, "generate", "direct"), {"A": 0.46}, _PARSER),
    ("letters", (_SMALL, "generate", "curated"), {"A": 0.76}, _PARSER),
    (
        "broken",
        (_SMALL, "generate", "reasoning"),
        {"broken": 750, "verbose": 0.907, "holds but or however": 0.256},
        _PARSER,
    ),
    ("order", (_SMALL, "generate", "rotate-1"), {"accuracy": 0.202, "flips": 0.729}, _KEY),
    ("order", (_SMALL, "generate", ANY), {"flips": 0.591}, _KEY),
    ("evidence", (_PUBMED, "generate", "none"), {"accuracy": 0.345}, _WORDING),
    ("evidence", (_PUBMED, "generate", "full"), {"accuracy": 0.458}, _WORDING),
    ("evidence", (_PUBMED, "generate", "first-50%-words"), {"accuracy": 0.138}, _CUT),
    ("evidence", (_PUBMED, "generate", "last-50%-words"), {"accuracy": 0.445}, _WORDING),
    ("evidence", (_PUBMED, "generate", "top-5-sentences"), {"share kept": 0.88}, _WORDING),
    ("methods", (_SMALL, "generate", "direct"), {"no answer": 0.025}, _BOUND),
    (
        "methods",
        (_SMALL, "generate", "vote"),
        {"accuracy": 0.49, "accuracy per call": 0.451, "agreement": 0.7},
        _PARSER,
    ),
    ("methods", (_SMALL, "letters", "direct"), {"accuracy": 0.518, "position bias": 0.013}, ""),
    ("methods", (_LARGE, "letters", "direct"), {"accuracy": 0.645}, ""),
    (
        "rescoring",
        (_SMALL, "generate", "direct"),
        {"accuracy by both": 0.476, "bias by rule 2": 0.137},
        "",
    ),
    ("rescoring", (_SMALL, "generate", "reasoning"), {"accuracy by both": 0.419}, ""),
    (
        "rescoring",
        (_SMALL, "generate", "curated"),
        {"accuracy by both": 0.357, "bias by rule 2": 0.47},
        "",
    ),
    (
        "rescoring",
        (_SMALL, "generate", "rotate-1"),
        {"accuracy by both": 0.202, "flips by both": 0.729},
        "",
    ),
    ("rescoring", (_SMALL, "generate", ANY), {"flips by both": 0.591}, ""),
]


def published_cells(tables: Collection[str]) -> Iterator[Cell]:
    """For the tables that have rows of ours."""
    for table, labels, figures, warning in _FIGURES:
        for column, value in figures.items() if table in tables else ():
            estimate = Estimate(_KINDS.get(column, "rate"), value)
            yield Row(table, *labels).published(column, estimate, *filter(None, [warning]))
