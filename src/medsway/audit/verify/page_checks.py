"""Holds a page that cannot be drawn again to the numbers that it shows."""

import html
import re

from medsway.analysis.conclusions.phrases import percent
from medsway.audit.evidence import Evidence
from medsway.audit.verify.result import Verification
from medsway.core.records import Number
from medsway.pipeline.results.report_stamp import PAGE
from medsway.report.tables.cells import estimate_text
from medsway.report.words import value_text

_NUMBER = re.compile(r'<button class="number" data-id="([^"<]*)"[^<>]*>([^<]*)</button>')
_CELL = re.compile(
    r'<td(?: class="text")?>(?:'
    + _NUMBER.pattern
    + r'(?:<sup class="mark" title="[^"<]*">\d+</sup>)*<small>([^<]*)</small>)?</td>'
)
"""A cell as release 0.1.0 wrote it: the value, the marks of its warnings, and the interval."""


def check_shown_numbers(evidence: Evidence, page: str, result: Verification) -> None:
    stored = {number.id: number for number in evidence.numbers}
    for name, text in dict.fromkeys(_NUMBER.findall(page)):
        name, text = html.unescape(name), html.unescape(text)
        if name not in stored:
            result.problems.append(f"{PAGE} shows {name}, which is not among the tables' numbers")
            continue
        estimate = stored[name].estimate
        if text not in (value := value_text(estimate), percent(estimate.value)):
            result.problems.append(f"{PAGE} shows {name} as {text}, and not as {value}")


def _tables(numbers: list[Number]) -> int:
    return len({(number.study, number.table) for number in numbers})


def check_first_release_page(evidence: Evidence, page: str, result: Verification) -> None:
    """Its tables must hold every number once, whole, and nothing else."""
    check_shown_numbers(evidence, page, result)
    cells = _CELL.findall(page)
    shown = sorted((html.unescape(n), html.unescape(value + rest)) for n, value, rest in cells if n)
    stored = sorted((number.id, estimate_text(number.estimate)) for number in evidence.numbers)
    counts = [len(re.findall(rf"<{tag}\b", page, re.IGNORECASE)) for tag in ("table", "td")]
    if shown != stored or counts != [_tables(evidence.numbers), len(cells)]:
        result.problems.append(f"{PAGE}: its tables are not those of the stored numbers")
