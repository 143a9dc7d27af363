"""The checks of evidence from release 0.1.0, which hashed neither its report nor its manifests."""

import html
import re

from medsway.audit.archive import LABEL
from medsway.audit.evidence import Evidence
from medsway.audit.verify.result import Verification
from medsway.audit.verify.table_checks import PAGE_NUMBER, check_shown_numbers
from medsway.pipeline.results.report_stamp import PAGE
from medsway.report.tables.cells import estimate_text

_CELL = re.compile(
    r'<td(?: class="text")?>(?:'
    + PAGE_NUMBER.pattern
    + r'(?:<sup class="mark" title="[^"<]*">\d+</sup>)*<small>([^<]*)</small>)?</td>'
)
"""A cell as release 0.1.0 wrote it: the value, the marks of its warnings, and the interval."""


def made(evidence: Evidence) -> bool:
    """Whether release 0.1.0 made the evidence. Every later one records its methods."""
    return not evidence.comparison.recipe.methods


def check_label(evidence: Evidence, result: Verification) -> None:
    """For an archive whose label lists no hashes, which only that release may have written."""
    if made(evidence):
        result.notes.append(
            "an archive of format 1 has no hashes of its manifests, so their dates and commits "
            "are UNCHECKED"
        )
    else:
        result.problems.append(f"{LABEL} was edited: it lacks this archive's hashes")


def check_page(evidence: Evidence, page: str, result: Verification) -> None:
    """Checks that the page's tables show every stored number once, in full, and nothing else."""
    check_shown_numbers(evidence, page, result)
    cells = _CELL.findall(page)
    shown = sorted((html.unescape(n), html.unescape(value + rest)) for n, value, rest in cells if n)
    stored = sorted((number.id, estimate_text(number.estimate)) for number in evidence.numbers)
    tables = {(number.study, number.table) for number in evidence.numbers}
    counts = [len(re.findall(rf"<{tag}\b", page, re.IGNORECASE)) for tag in ("table", "td")]
    if shown != stored or counts != [len(tables), len(cells)]:
        result.problems.append(f"{PAGE}: its tables are not those of the stored numbers")
    result.notes.append(
        f"release 0.1.0 recorded no hash of {PAGE}. Its tables and its clickable numbers were "
        "held to the evidence; its sentences, figures, flips and lists are UNCHECKED"
    )
