"""Checks that the table files and the page show the numbers as they are stored."""

import html
import re
from collections import defaultdict
from itertools import zip_longest

from medsway.analysis.conclusions.phrases import percent
from medsway.audit.evidence import Evidence
from medsway.audit.verify.result import Verification
from medsway.core.records import Number
from medsway.files.sheets import to_csv
from medsway.pipeline.results.report_stamp import PAGE
from medsway.pipeline.results.table_files import rendered
from medsway.report.tables.cells import as_fields, estimate_text
from medsway.report.tables.formats import latex_text, markdown_text
from medsway.report.tables.outputs import TABLES
from medsway.report.words import value_text

PAGE_NUMBER = re.compile(r'<button class="number" data-id="([^"<]*)"[^<>]*>([^<]*)</button>')


def _text(evidence: Evidence, path: str) -> str:
    file = evidence.root / path
    return file.read_bytes().decode(errors="replace") if file.is_file() else ""


def check_redrawn(evidence: Evidence, numbers: list[Number], result: Verification) -> None:
    """Makes the table files again from `numbers`, and compares them line by line."""
    made = evidence.comparison
    tables = rendered(evidence.data, made.recipe, numbers, made.about)
    for path in made.outputs.keys() - tables.keys():
        if path.startswith("reports/"):
            result.problems.append(f"{path} is no table of these numbers")
    for path, text in tables.items():
        lines = enumerate(zip_longest(_text(evidence, path).splitlines(), text.splitlines()), 1)
        if line := next((number for number, (a, b) in lines if a != b), None):
            result.problems.append(f"{path}, line {line}: not what the replies give")


def _as_shown(number: Number, suffix: str) -> str:
    if suffix == "csv":
        return to_csv((), [as_fields(number)]).strip().splitlines()[0]
    return (markdown_text if suffix == "md" else latex_text)(estimate_text(number.estimate))


def _lines_by_code(text: str) -> dict[str, list[str]]:
    lines = defaultdict(list)
    for line in text.splitlines():
        for code in re.findall(r"\b[0-9a-f]{8}\b", line):
            lines[code].append(line)
    return lines


def check_cells(evidence: Evidence, numbers: list[Number], result: Verification) -> None:
    """Checks that each number is in its table's files, for a layout that cannot be made again."""
    by_table = defaultdict(list)
    for number in numbers:
        if not number.published:
            by_table[f"{TABLES}/{number.study}/{number.table}"].append(number)
    for stem, own in by_table.items():
        for suffix in ("md", "tex", "csv"):
            lines = _lines_by_code(_text(evidence, f"{stem}.{suffix}"))
            for number in own:
                shown = _as_shown(number, suffix)
                if not any(shown in line for line in lines[number.code]):
                    result.problems.append(f"{stem}.{suffix} does not show {number.id} as stored")


def check_shown_numbers(evidence: Evidence, page: str, result: Verification) -> None:
    """Checks each clickable number of a page that cannot be drawn again."""
    stored = {number.id: number for number in evidence.numbers}
    for name, text in dict.fromkeys(PAGE_NUMBER.findall(page)):
        name, text = html.unescape(name), html.unescape(text)
        if name not in stored:
            result.problems.append(f"{PAGE} shows {name}, which is not among the tables' numbers")
            continue
        estimate = stored[name].estimate
        if text not in (value := value_text(estimate), percent(estimate.value)):
            result.problems.append(f"{PAGE} shows {name} as {text}, and not as {value}")
