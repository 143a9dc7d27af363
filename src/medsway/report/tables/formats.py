"""One table as Markdown, LaTeX and CSV. Whatever a label holds, it stays text."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from medsway.core.records import Number
from medsway.files.sheets import to_csv
from medsway.report.tables.cells import FIELDS, as_fields, estimate_text
from medsway.report.tables.grid import Grid, warnings_of

_GREEK = ("alpha", "beta", "gamma", "delta", "kappa", "mu")
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"},
    **{"*": "{*}", "≥": r"$\geq$", "≤": r"$\leq$", "−": "--", "×": r"$\times$", "→": r"$\to$"},
    **{letter: f"$\\{name}$" for letter, name in zip("αβγδκμ", _GREEK, strict=True)},
}
_TO_LATEX = str.maketrans(_LATEX)
_TO_RAISED = str.maketrans("0123456789,", "⁰¹²³⁴⁵⁶⁷⁸⁹ ")
_MARKDOWN = re.compile(r"[\\`*<>|&~$]|(?<=\])[(\[:]|(?<!\w)_|_(?!\w)")


@lru_cache(4096)
def markdown_text(text: str) -> str:
    """An underscore inside a word, or a bracket that opens no link, is left readable."""
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def raised(marks: str) -> str:
    """Marks such as `1,2` in raised figures. Many Markdown viewers show HTML as it is written."""
    return marks.translate(_TO_RAISED)


@lru_cache(4096)
def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(_TO_LATEX)


def latex_label(kind: str, *parts: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "-", "-".join(parts))
    return f"\\label{{{kind}:{name}}}"


def _marks(number: Number, warnings: list[str]) -> str:
    return ",".join(str(warnings.index(warning) + 1) for warning in warnings_of(number))


def to_markdown(grid: Grid, notes: Sequence[str]) -> str:
    warnings = grid.warnings

    def cell(number: Number | None) -> str:
        if number is None:
            return ""
        marks = raised(_marks(number, warnings))
        return f"{markdown_text(estimate_text(number.estimate))}{marks} `{number.code}`"

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [f"## {markdown_text(grid.table.title)}", "", markdown_text(grid.table.caption), ""]
    lines += [line(map(markdown_text, grid.header)), line("---" for _ in grid.header)]
    for labels, row in grid.rows.items():
        lines.append(line([*map(markdown_text, labels), *(cell(row.get(c)) for c in grid.columns)]))
    lines += ["", *(f"{i}. {markdown_text(warning)}" for i, warning in enumerate(warnings, 1))]
    lines += ["", *(f"- {markdown_text(note)}" for note in notes)]
    return "\n".join(lines).rstrip() + "\n"


def to_latex(grid: Grid, notes: Sequence[str]) -> str:
    """Needs booktabs, and shrinks to the line with graphicx. A row's ids follow as a comment."""
    warnings = grid.warnings

    def cell(number: Number | None) -> str:
        if number is None:
            return ""
        marks = f"\\textsuperscript{{{marked}}}" if (marked := _marks(number, warnings)) else ""
        return latex_text(estimate_text(number.estimate)) + marks

    lines = [
        r"\begin{table}",
        f"\\caption{{{latex_text(f'{grid.table.title}. {grid.table.caption}')}}}",
        latex_label("tab", grid.study, grid.name),
        r"\providecommand{\resizebox}[3]{#3}",
        r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        f"\\begin{{tabular}}{{{'l' * len(grid.header)}}}",
        r"\toprule",
        " & ".join(map(latex_text, grid.header)) + r" \\",
        r"\midrule",
    ]
    for labels, row in grid.rows.items():
        cells = [*map(latex_text, labels), *(cell(row.get(column)) for column in grid.columns)]
        lines.append(" & ".join(cells) + r" \\ % " + " ".join(n.code for n in row.values()))
    lines += [r"\bottomrule", r"\end{tabular}}"]
    lines += [f"\\par\\textsuperscript{{{i}}}{latex_text(w)}" for i, w in enumerate(warnings, 1)]
    lines += [f"\\par {latex_text(note)}" for note in notes]
    return "\n".join([*lines, r"\end{table}", ""])


def to_long_csv(grid: Grid) -> str:
    """A row for each number, with a byte-order mark for Excel."""
    rows = ((*as_fields(number), number.estimate.most) for number in grid.numbers)
    return "\ufeff" + to_csv((*FIELDS, "most"), rows)
