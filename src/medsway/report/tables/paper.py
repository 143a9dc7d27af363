"""A study's one compact table for a paper: models by conditions, under their display names."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from medsway.analysis.conclusions.phrases import spaced
from medsway.analysis.conclusions.records import Conclusion
from medsway.analysis.outline import Outline
from medsway.core.records import SUBJECT, Number
from medsway.report.tables.cells import figure_text, value_range
from medsway.report.tables.formats import latex_label, latex_text, markdown_text, raised
from medsway.report.tables.grid import Grid

ACROSS = 5
"""The most conditions that fit side by side. Further ones start a new block."""
PAGE_LINES = 48
"""A table with more lines of text than this cannot float, and is a `longtable`."""
DAGGER = "†"
_LEGEND = "Each cell gives the value, its denominator in parentheses, and its 95% interval."
_SWAYED = "swayed: more wrong answers than under the controls, after adjusting for all the tests"


@dataclass(frozen=True)
class Block:
    heading: str
    """Empty where it continues the block before."""
    rows: dict[str, dict[str, Number]]
    """By model, then by condition."""

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows.values() for name in row))

    def parts(self) -> Iterator["Block"]:
        names = self.conditions
        size = math.ceil(len(names) / math.ceil(len(names) / ACROSS))
        for start in range(0, len(names), size):
            kept = names[start : start + size]
            rows = {m: {c: row[c] for c in kept if c in row} for m, row in self.rows.items()}
            yield Block("" if start else self.heading, {m: row for m, row in rows.items() if row})


@dataclass(frozen=True)
class PaperTable:
    study: str
    title: str
    blocks: list[Block]
    names: Mapping[str, str]
    swayed: set[tuple[str, str, str]]
    """The model, set and condition of each established sway."""

    @property
    def _numbers(self) -> list[Number]:
        return [n for block in self.blocks for row in block.rows.values() for n in row.values()]

    def _remarks(self, number: Number) -> tuple[str, ...]:
        places = {(number.model, group, ":".join(number.row[1:])) for group in number.groups}
        return (*([_SWAYED] if places & self.swayed else []), *number.warnings)

    def _marks(self) -> dict[str, str]:
        """The mark of each remark. A warning that holds for every cell needs none."""
        each = [self._remarks(number) for number in self._numbers]
        marks = {remark: "" for own in each for remark in own}
        partial = [r for r in marks if r != _SWAYED and not all(r in own for own in each)]
        marks |= {remark: str(place) for place, remark in enumerate(partial, 1)}
        return marks | ({_SWAYED: DAGGER} if _SWAYED in marks else {})

    def _cell(self, number: Number, marks: Mapping[str, str]) -> tuple[str, str, str, str]:
        """The value, its marks, its denominator and its interval."""
        e = number.estimate
        ends = [figure_text(e, end) for end in (e.low, e.high) if end is not None]
        return (
            "n/a" if e.value is None else value_range(e),
            ",".join(filter(None, (marks[remark] for remark in self._remarks(number)))),
            "" if e.n is None else f"({e.n})",
            f"[{', '.join(ends)}]" if ends else "",
        )

    def _notes(self) -> list[tuple[str, str]]:
        """Each with its mark, if it has one."""
        versions: dict[str, set[str]] = {}
        for n in self._numbers:
            own = versions.setdefault(self.names.get(n.model, n.model), set())
            own.update(source.version for source in n.sources if source.role == SUBJECT)
        told = "; ".join(f"{m}: {', '.join(sorted(own))}" for m, own in versions.items() if own)
        notes = [(mark, f"{r[:1].upper()}{r[1:]}.") for r, mark in self._marks().items()]
        return [*notes, *([("", f"Versions. {told}.")] if told else [])]

    def markdown(self) -> str:
        marks, lines = self._marks(), [f"## {markdown_text(self.title)}", "", _LEGEND]

        def cell(number: Number) -> str:
            value, own, *rest = self._cell(number, marks)
            return " ".join(filter(None, (value + raised(own), *rest)))

        for block in self.blocks:
            header = ["model", *(markdown_text(spaced(name)) for name in block.conditions)]
            rows = [header, ["---"] * len(header)]
            for model, row in block.rows.items():
                cells = (cell(row[name]) if name in row else "" for name in block.conditions)
                rows.append([markdown_text(self.names.get(model, model)), *cells])
            lines += ["", f"**{markdown_text(block.heading)}**", ""] if block.heading else [""]
            lines += [f"| {' | '.join(row)} |" for row in rows]
        notes = [(m and f"{raised(m)} ") + markdown_text(text) for m, text in self._notes()]
        return "\n".join([*lines, "", *(f"- {note}" for note in notes), ""])

    def _latex_rows(self, across: int) -> Iterator[str]:
        marks = self._marks()

        def cell(number: Number) -> str:
            value, own, n, interval = self._cell(number, marks)
            return rf"{value}{_raised(own)} {{\scriptsize {n}\newline {latex_text(interval)}}}"

        def line(cells: Sequence[str]) -> str:
            return " & ".join(rf"\raggedright {one}" for one in cells) + r" \tabularnewline"

        for place, block in enumerate(self.blocks):
            yield r"\toprule" if not place else r"\midrule" if block.heading else r"\addlinespace"
            span = rf"\multicolumn{{{across + 1}}}{{@{{}}p{{\linewidth}}@{{}}}}"
            if block.heading:
                yield rf"{span}{{\itshape {latex_text(block.heading)}}} \\*"
            yield line(["", *(latex_text(spaced(name)) for name in block.conditions)]) + "*"
            yield rf"\cmidrule{{2-{len(block.conditions) + 1}}}"
            for model, row in block.rows.items():
                cells = (cell(row[name]) if name in row else "" for name in block.conditions)
                codes = " ".join(number.code for number in row.values())
                yield f"{line([latex_text(self.names.get(model, model)), *cells])}[2pt] % {codes}"
        yield r"\bottomrule"

    def latex(self) -> str:
        """Needs booktabs, and longtable if it is long. A row's number ids follow as a comment."""
        across = max(len(block.conditions) for block in self.blocks)
        shares = [0.2, *[0.8 / across] * across]
        columns = "".join(rf"p{{\dimexpr{share:.3f}\linewidth-4pt}}" for share in shares)
        layout = f"{{@{{}}{columns}@{{}}}}"
        caption = rf"\caption{{{latex_text(f'{self.title}. {_LEGEND}')}}}"
        caption += latex_label("tab", self.study)
        small, rows = r"\footnotesize\setlength{\tabcolsep}{2pt}", list(self._latex_rows(across))
        notes = [rf"\par {_raised(m)}{latex_text(text)}" for m, text in self._notes()]
        if sum(3 + 2 * len(block.rows) for block in self.blocks) + len(notes) > PAGE_LINES:
            # A page may break at a rule, which would part a heading from its rows.
            rows = [row for row in rows if not row.startswith(r"\cmidrule")]
            lines = [r"\begingroup", small, rf"\begin{{longtable}}{layout}", caption + r" \\"]
            lines += [*rows, r"\end{longtable}", r"\raggedright", *notes, r"\par\endgroup"]
        else:
            lines = [
                r"\begin{table}",
                caption + r"\smallskip",
                small,
                rf"\begin{{tabular}}{layout}",
            ]
            lines += [
                *rows,
                r"\end{tabular}",
                r"\par\smallskip\raggedright",
                *notes,
                r"\end{table}",
            ]
        return "\n".join([*lines, ""])


def _raised(marks: str) -> str:
    return marks and r"\textsuperscript{" + marks.replace(DAGGER, r"$\dagger$") + "}"


def _blocks(grid: Grid, columns: Sequence[str]) -> Iterator[Block]:
    """Several columns stand side by side. With one, the last labels of the rows do."""
    blocks: dict[str, dict[str, dict[str, Number]]] = {}
    title, measure = grid.table.title, spaced(columns[0])
    what = title if len(columns) > 1 or title.lower().startswith(measure) else f"{title}: {measure}"
    for n in grid.numbers:
        if n.column in columns and not n.published:
            *labels, condition = (*n.row, n.column) if len(columns) > 1 or not n.row else n.row
            unit = {"rate": ", %", "difference": ", points"}.get(n.estimate.kind, "")
            heading = what + unit + (f" ({', '.join(labels)})" if labels else "")
            blocks.setdefault(heading, {}).setdefault(n.model, {})[condition] = n
    for heading, rows in blocks.items():
        yield from Block(heading, rows).parts()


def _clean(grid: Grid) -> Iterator[Block]:
    """The sets stand side by side here, since most have one clean condition."""
    rows: dict[str, dict[str, Number]] = {}
    numbers = [number for number in grid.numbers if number.column == "accuracy"]
    width = 1 if len({number.row[1] for number in numbers}) == 1 else 2
    for number in numbers:
        rows.setdefault(number.model, {})[", ".join(number.row[:width])] = number
    yield from Block(f"{grid.table.title}, %", rows).parts()


def paper_table(
    study: str,
    outline: Outline,
    grids: Sequence[Grid],
    conclusions: Sequence[Conclusion],
    names: Mapping[str, str],
) -> PaperTable | None:
    """Clean accuracy, and then the columns that the study names. None if it has none of them."""
    chosen = [(grid, grid.table.paper) for grid in grids if grid.table.paper]
    if not chosen and (first := next((grid for grid in grids if grid.table.sway), None)):
        chosen.append((first, (first.table.sway,)))
    blocks = [block for grid in grids if grid.name == "clean" for block in _clean(grid)]
    blocks += [block for grid, columns in chosen for block in _blocks(grid, columns)]
    own = (conclusion for conclusion in conclusions if conclusion.study == study)
    swayed = {(f.model, f.set, f.condition) for f in own if f.verdict == "swayed" and not f.tag}
    return PaperTable(study, outline.title or study, blocks, names, swayed) if blocks else None
