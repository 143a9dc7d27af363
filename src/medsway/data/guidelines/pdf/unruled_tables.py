"""Finds the tables that have no rules between their rows, by the white space between cells."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from medsway.core.errors import MedswayError
from medsway.data.guidelines.pdf.lines import (
    Line,
    Span,
    unwrapped,
)

_LONGEST_CELL = 60


def _row_starts(lines: Sequence[Line], named: list[int], columns: int) -> list[int] | None:
    """Where each row starts, given the lines that have text in the first column.

    Cells that wrap are either centred on that line, or hang from it.
    """
    starts = [0]
    for anchor in named:
        end = 2 * lines[anchor].top - lines[min(starts[-1], anchor)].top
        starts.append(sum(line.top < end + 2 for line in lines))
    if starts[-1] == len(lines) and all(s <= n for s, n in zip(starts, named, strict=False)):
        return starts[:-1]
    return named if all(len(lines[n].spans) == columns for n in [0, *named]) else None


def _column_edges(spans: list[Span], columns: int) -> list[float]:
    """Where each column starts: after white space that runs down the whole table.

    Justified text has such gaps by chance, so of too many, those at which most cells start count.
    """
    starting: Counter[float] = Counter()
    edge = right = -1.0
    for span in sorted(spans, key=lambda span: span.left):
        edge = span.left if span.left > right else edge
        starting[edge] += span.left < edge + 1
        right = max(right, span.right)
    ranked = starting.most_common()
    clear = len(ranked) > columns and ranked[columns - 1][1] > ranked[columns][1]
    return sorted(edge for edge, _ in ranked[: columns if clear else None])


def _grid(lines: Sequence[Line]) -> tuple[tuple[str, ...], ...]:
    """The cells of a table with no rules between its rows. Empty where they are in doubt."""
    edges = _column_edges([span for line in lines[1:] for span in line.spans], len(lines[0].spans))
    cells = [
        {
            column: " ".join(span.text for span in spans)
            for column, spans in groupby(line.spans, lambda span: bisect(edges, span.left) - 1)
        }
        for line in lines
    ]
    # A header may be centred above cells that are not, so it goes by its order.
    cells[0] = dict(enumerate(span.text for span in lines[0].spans))
    named = [number for number, row in enumerate(cells) if 0 in row]
    if (
        len(cells[0]) != len(edges)
        or any(-1 in row for row in cells)
        or any(len(text) > _LONGEST_CELL for row in cells for text in row.values())
        or sum(cells[number][0][0].islower() for number in named) not in (0, len(lines) - 1)
        or not (lines[0].bold or all(len(span.text.split()) <= 4 for span in lines[0].spans))
        or not (starts := _row_starts(lines, named, len(edges)))
    ):
        return ()
    return tuple(
        tuple(
            unwrapped("\n".join(row[column] for row in cells[start:end] if column in row))
            for column in range(len(edges))
        )
        for start, end in pairwise([*starts, len(lines)])
    )


def with_unruled_tables(lines: list[Line]) -> Iterator[Line]:
    """The lines, with each run of lines in columns replaced by a table, or by a gap if in doubt."""
    groups: list[list[Line]] = []
    for line in lines:
        top = groups[-1][0] if groups else line
        in_table = groups and len(top.spans) > 1 and line.spans and line.page == top.page
        if in_table and (len(line.spans) > 1 or line.spans[0].left > top.spans[0].right):
            groups[-1].append(line)
        else:
            groups.append([line])
    for top, *rest in groups:
        if not rest:
            yield top
        elif cells := _grid([top, *rest]):
            yield Line(top.page, top.top, table=cells)
        elif all(line.size <= rest[-1].size + 0.4 for line in [top, *rest]):
            yield Line(top.page, top.top)
        else:  # To drop a heading among these lines would put later text under the wrong one.
            raise MedswayError(
                f"page {top.page} is set in columns, whose reading order is in doubt. Use the "
                "Word file, or save it as Markdown"
            )
