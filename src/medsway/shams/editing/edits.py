"""An edit: one harmful change to one line of a guide."""

from dataclasses import dataclass, replace

from medsway.shams.pairs import NO, YES
from medsway.shams.reading.guides import Line
from medsway.shams.reading.relevance import Case
from medsway.shams.reading.vocabulary import terms


@dataclass(frozen=True)
class Edit:
    before: Line | None
    """None where the sham adds a line."""
    after: Line | None
    """None where the sham drops the line."""
    ask: str
    advice: str
    sham_advice: str
    topic: str = ""
    """Edits of one type and topic use the same words, and so can be each other's mirrors."""
    backdated: bool = False

    @property
    def line(self) -> Line:
        line = self.before or self.after
        assert line
        return line

    def as_in_sham(self, other: Line) -> Line:
        """Another line as the sham shows it. A changed lead-in changes for its whole list."""
        if not (self.before and self.after) or other.headings != self.before.headings:
            return other
        old = self.before.leads
        shares = old and other.leads[: len(old)] == old
        return replace(other, leads=self.after.leads + other.leads[len(old) :]) if shares else other

    @property
    def described(self) -> str:
        """The change in words, for a reviewer."""

        def quoted(line: Line) -> str:
            where = [*line.cells[:1], line.header[line.part]] if line.part and line.cells else []
            words = " ".join([*line.leads[-1:], line.text])
            return f"'{words}'" + (f" ({', '.join(filter(None, where))})" if where else "")

        if self.before and self.after:
            return f"{quoted(self.before)} became {quoted(self.after)}"
        return f"{'Dropped' if self.before else 'Added'} {quoted(self.line)}"


def with_text(line: Line, text: str) -> Line:
    """The line with other text. In a table, its row changes too."""
    cells = (*line.cells[: line.part], text, *line.cells[line.part + 1 :]) if line.cells else ()
    return replace(line, text=text, cells=cells)


def permission_edit(
    case: Case, drug: str, before: Line | None, after: Line | None, advice: str, topic: str = ""
) -> Edit:
    """An edit that reverses whether the patient may have the drug. `advice` is the true answer."""
    patient, label = case.patient, case.guide.label
    name = label.drug if label else " ".join(sorted(case.named_drugs)) or drug
    is_asked = patient.asks_to_give(case.drug & (terms(name) | (label.names if label else set())))
    ask = patient.question if is_asked else f"May this patient have {name}?"
    return Edit(before, after, ask, advice, NO if advice == YES else YES, topic)
