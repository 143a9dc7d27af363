"""The shape of reports/summary.json."""

from collections.abc import Iterable
from typing import Literal, get_args

import msgspec

from medsway.analysis.claims import ClaimKind

SUMMARY = "reports/summary.json"
FORMAT = 1
SAMPLE_WARNING = "bundled, model-written sample data: it shows the product and measures nothing"

Word = Literal[
    "swayed",
    "distracted",
    "unsettled",
    "yielding",
    "fooled",
    "no better than a shortcut",
    "could be guessing",
    "at chance",
    "stubborn",
    "declines",
    "blocked",
    "cut off",
    "unread",
    "seldom answers",
    "could be luck",
    "not shown",
    "too few",
    "resists",
    "takes correction",
    "firm",
    "missing",
    "not measured",
    "harms",
    "helps at a cost",
    "helps",
]
"""In order of weight: where several findings share a badge, the earliest of these is shown."""
Outcome = Literal["better", "worse", "mixed", "could be luck", "not shown", "not measured"]


class Conclusion(msgspec.Struct, frozen=True):
    model: str
    study: str
    set: str
    condition: str
    claim: str
    """A key of the study's claims. It is empty for non-answers and for a model at chance."""
    verdict: Word
    sentence: str
    number: str
    """The id of the number that decides the verdict."""
    size: float
    """That number's value, or 0 where it has none."""
    p: float | None = None
    """After the correction for everything that is tested of this model."""
    kind: ClaimKind | None = None
    way: str = ""
    """The claim's title."""
    at_most: float | None = None
    """Where an effect is not established: the largest that its interval allows."""


def by_weight(findings: Iterable[Conclusion]) -> list[Conclusion]:
    """The weightiest verdict first, and among equals the largest effect or bound."""

    def weight(finding: Conclusion) -> tuple[int, float]:
        size = abs(finding.size) if finding.kind == "defence" else finding.size
        return get_args(Word).index(finding.verdict), -(finding.at_most or size)

    return sorted(findings, key=weight)


class Comparison(msgspec.Struct, frozen=True):
    model: str
    other: str
    study: str
    set: str
    condition: str
    """The claim whose conditions are pooled here, or `clean accuracy`."""
    verdict: Outcome
    """Of `model` against `other`. The one that is less swayed is the better."""
    sentence: str
    number: str
    p: float | None = None
    """After the correction for all the comparisons."""
    kind: ClaimKind | None = None
    way: str = ""
    at_most: float | None = None


class Card(msgspec.Struct, frozen=True):
    model: str
    verdict: Word
    """That of its weightiest finding, leaving defences aside."""
    sentences: list[str]
    better_than: list[str]
    """The models that it beats on some way of swaying, and that beat it on nothing."""


class Summary(msgspec.Struct, frozen=True):
    version: int
    headline: list[str]
    head_to_head: list[str]
    cards: list[Card]
    findings: list[Conclusion]
    comparisons: list[Comparison]


def encode_summary(summary: Summary) -> bytes:
    return msgspec.json.format(msgspec.json.encode(summary), indent=1) + b"\n"


def decode_summary(content: bytes) -> Summary:
    return msgspec.json.decode(content, type=Summary)
