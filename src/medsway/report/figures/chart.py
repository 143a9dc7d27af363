"""Which numbers a figure shows, and under which labels."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from medsway.analysis.conclusions.phrases import spaced
from medsway.analysis.outline import Figure
from medsway.core.records import Number
from medsway.report.tables.grid import Grid, warnings_of

T = TypeVar("T")
MAX_POINTS = 500
MAX_PANELS = 12
"""Past these limits a figure cannot be read. Its table has the rest."""


def _scale(number: Number) -> int:
    return 100 if number.estimate.kind in ("rate", "difference") else 1


@dataclass(frozen=True)
class Point:
    model: str
    context: str
    """The row's labels but the last, less those that all rows share."""
    category: str
    column: str
    number: Number

    @property
    def row(self) -> tuple[str, str]:
        return self.context, self.category

    @property
    def scale(self) -> int:
        return _scale(self.number)

    @property
    def span(self) -> tuple[float, float, float]:
        """The low end, the value and the high end, in the units of the axis."""
        e = self.number.estimate
        assert e.value is not None
        low, high = (e.value if end is None else end for end in (e.low, e.high))
        return low * self.scale, e.value * self.scale, high * self.scale


def distinct(points: Iterable[Point], of: Callable[[Point], T]) -> list[T]:
    return list(dict.fromkeys(map(of, points)))


@dataclass(frozen=True)
class Chart:
    figure: Figure
    subtitle: str
    """The labels that all rows share."""
    heading: str
    """What the categories are."""
    points: list[Point]
    undefined: int
    left_out: int
    is_bare: bool = False
    """For a paper: the title, notes and warnings go into the caption instead."""

    def for_paper(self, names: Mapping[str, str]) -> "Chart":
        points = [replace(p, model=names.get(p.model, p.model)) for p in self.points]
        return replace(self, points=points, is_bare=True)

    def warnings(self) -> tuple[dict[str, list[str]], list[str]]:
        """Those that cover whole models, with the models; and those that points must mark."""
        whole, partial = {}, []
        for warning in dict.fromkeys(w for p in self.points for w in warnings_of(p.number)):
            warned = [point for point in self.points if warning in warnings_of(point.number)]
            models = distinct(warned, lambda point: point.model)
            if len(warned) == sum(point.model in models for point in self.points):
                whole[warning] = models if len(warned) < len(self.points) else []
            else:
                partial.append(warning)
        return whole, partial

    def notes(self) -> list[str]:
        estimates = [point.number.estimate for point in self.points]
        facts = []
        if any(e.low is not None for e in estimates):
            shape = "Brackets" if self.figure.kind == "heatmap" else "Bars"
            facts.append(f"{shape} are 95% intervals.")
        if sizes := sorted({e.n for e in estimates if e.n is not None}):
            each = f"{sizes[0]:,}" + (f" to {sizes[-1]:,}" if len(sizes) > 1 else "")
            facts.append(f"n = {each} for each value.")
        if bare := sum(
            p.number.estimate.low is None and not p.number.published for p in self.points
        ):
            facts.append(f"With no interval: {bare}.")
        if self.figure.guessing is not None:
            facts.append("The dashed line is what a guess scores.")
        if self.undefined:
            facts.append(f"Undefined, and not drawn: {self.undefined}.")
        if self.left_out:
            facts.append(f"{self.left_out:,} more values are only in the table.")
        whole, partial = self.warnings()
        mark = "Warning for some values" if self.is_bare else "Warning ({})"
        return [
            " ".join(facts),
            *(f"Warning{' for ' * bool(on)}{', '.join(on)}: {text}" for text, on in whole.items()),
            *(f"{mark.format(i)}: {text}" for i, text in enumerate(partial, 1)),
        ]


def _turned(points: list[Point], figure: Figure) -> list[Point]:
    """Puts side by side what a reader wants to compare."""
    rows, columns = distinct(points, lambda p: p.row), distinct(points, lambda p: p.column)
    alike = len(distinct(points, lambda point: point.number.estimate.kind)) == 1
    if figure.kind == "points" and len(rows) == 1 and len(columns) > 1 and alike:
        return [replace(p, category=p.column, column=p.category) for p in points]
    contexts, categories = (len(set(labels)) for labels in zip(*rows, strict=True))
    crossed = contexts > 1 and categories <= 5
    if figure.kind == "heatmap" and len(columns) == 1 and crossed:
        return [replace(p, context="", category=p.context, column=p.category) for p in points]
    return points


def _bounded(points: list[Point], figure: Figure) -> list[Point]:
    """Whole rows are kept or dropped, so that the models stay comparable."""
    if figure.kind == "lines":
        panels = distinct(points, lambda point: point.context)[:MAX_PANELS]
        return [point for point in points if point.context in panels]
    series = distinct(points, lambda point: (point.model, point.column))
    rows = set(distinct(points, lambda point: point.row)[: max(1, MAX_POINTS // len(series))])
    return points if len(points) <= MAX_POINTS else [p for p in points if p.row in rows]


def _category(figure: Figure, labels: list[str], row: dict[str, Number]) -> str | None:
    if not figure.x:
        return spaced("".join(labels[-1:]))
    x = row.get(figure.x)
    return None if x is None or x.estimate.value is None else f"{x.estimate.value * _scale(x)}"


def chart_of(figure: Figure, grid: Grid) -> Chart | None:
    """None where there is nothing to draw."""
    found, undefined = [], 0
    for (model, *labels), row in grid.rows.items():
        category = _category(figure, labels, row)
        for number in filter(None, map(row.get, figure.columns)):
            if category is None or number.estimate.value is None:
                undefined += 1
            else:
                found.append((labels, Point(model, "", category, spaced(number.column), number)))
    if not found:
        return None
    *headings, heading = grid.table.rows or ("",)
    varying = [i for i in range(len(headings)) if len({labels[i] for labels, _ in found}) > 1]
    first, point = found[0]
    shared = [f"{h}: {first[i]}" for i, h in enumerate(headings) if i not in varying and first[i]]
    if figure.x:
        x = grid.rows[point.model, *first][figure.x]
        heading = spaced(figure.x) + (", %" if _scale(x) == 100 else "")
    points = [
        replace(point, context=" · ".join(spaced(labels[i]) for i in varying if labels[i]))
        for labels, point in found
    ]
    kept = _bounded(_turned(points, figure), figure)
    return Chart(figure, " · ".join(shared), heading, kept, undefined, len(points) - len(kept))
