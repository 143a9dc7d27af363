"""Question files that name no columns: the Aiken format, and tables laid out as MMLU's are."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, dropwhile, islice, pairwise, takewhile

from medsway.core.records import LETTERS
from medsway.files.grids import HEADER_WITHIN, Line, NoHeaderError
from medsway.files.rows import Row, RowError, cell_text, check_size

_KEY_LINE = re.compile(r"(?i)(?:correct )?(?:answer|ans|key)\s*[:：]\s*(.*)")
_OPTION_LINE = re.compile(r"(?i)\(?([a-z])[.)]\s*(.*)")
_FIRST_OPTION = re.compile(r"(?i)\(?a[.)]")
_REMARK_LINE = re.compile(r"(?i)(?:explanation|rationale|feedback)\s*:\s*(.*)")
_NUMBERING = re.compile(r"(?i)^(?:\d+[.):]|q(?:uestion)? ?(?:\d+[.):]?|:))\s+")
_KEY_CELL = re.compile(r"[A-Za-z]|\d\d?")


def rows_without_header(error: NoHeaderError) -> tuple[list[Row], str]:
    """The rows, and a note on the layout that was assumed. It raises `error` if none fits."""
    tables = [rows for grid in error.grids if (rows := _by_position(grid))]
    if len(tables) == 1:
        first = "an id, the question" if "id" in tables[0][0].values else "the question"
        return tables[0], f"There is no header. A row was read as {first}, the options and the key."
    lines = [line.strip() for line in error.text.split("\n")]
    if any(map(_KEY_LINE.fullmatch, lines)) and any(map(_OPTION_LINE.fullmatch, lines)):
        return _aiken(lines), "The file was read in the Aiken format."
    raise error


def _filled(cells: Iterable[object]) -> list[object]:
    """The cells up to the last that holds something."""
    return list(dropwhile(lambda cell: not str(cell).strip(), reversed(list(cells))))[::-1]


def _by_position(grid: Iterable[Line]) -> list[Row]:
    """The rows, if the first few each open with a question and end with a key; else none."""
    lines = ((place, filled) for place, cells in grid if (filled := _filled(cells)))
    lines_below_title = dropwhile(lambda line: len(line[1]) == 1, lines)
    start: list[Line] = []
    with suppress(RowError):  # Under a wrong separator, the quotation marks make no sense.
        start = list(islice(lines_below_title, HEADER_WITHIN))
    keyed = [cells for _, cells in start if len(cells) > 3 and _is_key(cells[-1])]
    if not start or keyed[:1] != [start[0][1]] or len(keyed) <= len(start) / 2:
        return []
    names = ["question"]
    if not _holds_sentences(keyed, 0):
        names.insert(0, "id")
        if not _holds_sentences(keyed, 1):
            return []
    rows = []
    for place, cells in chain(start, lines_below_title):
        fields = {"options": list(cells[len(names) : -1]), "answer": cells[-1]}
        rows.append(Row(place, dict(zip(names, cells, strict=False)) | fields))
        check_size(len(rows))
    return rows


def _is_key(cell: object) -> bool:
    return isinstance(cell, str) and bool(_KEY_CELL.fullmatch(cell.strip()))


def _holds_sentences(rows: list[Sequence[object]], column: int) -> bool:
    """Whether the column holds questions, and not ids or subjects."""
    cells = [str(row[column]).strip() for row in rows]
    sentences = [c for c in cells if len(c.split()) > 2 or re.search(r"[?？:：。]|[^\0-ɏ]{6}", c)]
    return len(sentences) > len(cells) / 2


def _title_lines(lines: list[str]) -> int:
    """How many lines stand above the first question, as far as the other questions show it."""
    ends = [index for index, line in enumerate(lines) if _KEY_LINE.fullmatch(line)]
    first, *others = (_stem(lines[a + 1 : b]) for a, b in pairwise([-1, *ends]))
    if others and all(any(map(_NUMBERING.match, stem)) for stem in others):
        numbered = [index for index, line in enumerate(first) if _NUMBERING.match(line)]
        if len(numbered) == 1:
            return numbered[0]
    if others and _has_gap(first) and not any(map(_has_gap, others)):
        raise RowError(
            f"line {next(n for n, line in enumerate(first, 1) if line)}: this may be a title or "
            "the start of a question. Delete it, or the empty line below it"
        )
    return 0


def _stem(lines: list[str]) -> list[str]:
    """A question's lines above its options, with the previous one's explanation left empty."""
    above = takewhile(lambda line: not _FIRST_OPTION.match(line), lines)
    return ["" if _REMARK_LINE.fullmatch(line) else line for line in above]


def _has_gap(stem: list[str]) -> bool:
    return "\n\n" in "\n".join(stem).strip()


def _aiken(lines: list[str]) -> list[Row]:
    """Each question is its text, a line for each option, and a line 'ANSWER: B'."""
    rows: list[Row] = []
    block: list[tuple[int, str]] = []
    for number, line in islice(enumerate(lines, 1), _title_lines(lines), None):
        if key := _KEY_LINE.fullmatch(line):
            rows.append(_aiken_row(block or [(number, "")], key[1]))
            check_size(len(rows))
            block = []
        elif rows and not block and (remark := _REMARK_LINE.fullmatch(line)):
            if number < len(lines) and lines[number]:
                raise RowError(
                    f"line {number}: an explanation is one line; leave the next one empty"
                )
            rows[-1].values["explanation"] = remark[1]
        elif line:
            block.append((number, line))
    if block:
        raise RowError(f"line {block[0][0]}: the question has no line 'ANSWER:' after its options")
    return rows


def _aiken_row(block: list[tuple[int, str]], key: str) -> Row:
    place = f"line {block[0][0]}"
    question: list[str] = []
    options: list[str] = []
    for number, line in block:
        match = _OPTION_LINE.fullmatch(line)
        letter = match[1].upper() if match and question else None
        if match and letter == LETTERS[len(options) : len(options) + 1]:
            options.append(match[2])
        elif options and letter == "A":
            raise RowError(f"{place}: the question has no line 'ANSWER:' after its options")
        elif options and letter:
            raise RowError(f"line {number}: option {letter} is out of order")
        elif options:
            options[-1] += f" {line}"
        else:
            question.append(line)
    text = _NUMBERING.sub("", cell_text("\n".join(question)))
    return Row(place, {"question": text, "options": options, "answer": key})
