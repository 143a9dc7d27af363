"""What `run` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from medsway.analysis.conclusions.records import Card, Comparison, Conclusion, Decision

_TOLD = ("model", "study", "set", "condition", "claim", "verdict")
_EFFECT = ("value", "low", "high", "k", "n")


@dataclass(frozen=True, repr=False)
class Conclusions:
    """The conclusions of a run, as in reports/summary.json. It displays as the first page."""

    decision: "Decision | None"
    headline: list[str]
    head_to_head: list[str]
    cards: "list[Card]"
    findings: "list[Conclusion]"
    comparisons: "list[Comparison]"
    gate: list[str]
    """What the report says of the gate. Empty if it has no rules."""
    report: Path
    _html: str = field(compare=False)

    @classmethod
    def read(cls, root: Path) -> "Conclusions":
        from medsway.analysis.conclusions.records import SUMMARY, decode_summary
        from medsway.pipeline.results.report_stamp import PAGE, split_stamp
        from medsway.report.html.notebook import first_page_html

        found = decode_summary((root / SUMMARY).read_bytes())
        page, stamp = split_stamp((root / PAGE).read_bytes())
        return cls(
            found.decision,
            found.headline,
            found.head_to_head,
            found.cards,
            found.findings,
            found.comparisons,
            stamp.gate["sentences"] if stamp and stamp.gate else [],
            root / PAGE,
            first_page_html(page.decode(), PAGE),
        )

    @property
    def verdicts(self) -> dict[str, str]:
        """Each model's weightiest verdict, such as `swayed`."""
        return {card.model: card.verdict for card in self.cards}

    def table(self) -> "pd.DataFrame":
        """A row for each finding, with the deciding number, its interval, counts and id."""
        import pandas as pd

        rows = [
            (
                *(getattr(one, name) for name in _TOLD),
                *(getattr(one.effect, name, None) for name in _EFFECT),
                *(one.p, one.sentence, one.number),
            )
            for one in self.findings
        ]
        frame = pd.DataFrame(rows, columns=[*_TOLD, *_EFFECT, "p", "sentence", "number"])
        return frame.astype({"k": "Int64", "n": "Int64"})

    def __repr__(self) -> str:
        decided = [self.decision.sentence] if self.decision else []
        told = [*decided, *self.headline, *self.head_to_head, *self.gate[:1]]
        return "\n".join([*told, f"report: {self.report}"])

    def _repr_html_(self) -> str:
        return self._html
