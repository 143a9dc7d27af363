"""Checks the report's page, summary, figures and lists against the evidence."""

import base64
import hashlib
import re
from collections.abc import Mapping
from io import BytesIO

from medsway.analysis.conclusions.records import SUMMARY
from medsway.audit.archive import files_in
from medsway.audit.evidence import Evidence
from medsway.audit.verify import first_release
from medsway.audit.verify.result import Verification
from medsway.audit.verify.table_checks import check_shown_numbers
from medsway.pipeline.results.report_stamp import (
    FIGURES,
    LISTS,
    PAGE,
    Stamp,
    new_stamp,
    split_stamp,
)

REDRAW = "`medsway stage report` draws it anew"
_EMBEDDED = re.compile(rb"(?<=data:image/svg\+xml;base64,)[\w+/=]+")
_GEOMETRY = re.compile(rb'width="\d+" height="\d+"|left:[-\d.]+%;top:[-\d.]+%')


def _without_drawings(files: Mapping[str, bytes]) -> bytes:
    """The page, with the name of each figure's file in the place of what matplotlib drew."""
    names = {base64.b64encode(files[path]): path for path in sorted(files) if path.endswith(".svg")}
    page = _EMBEDDED.sub(lambda found: names.get(found[0], "").encode(), files[PAGE])
    return _GEOMETRY.sub(b"", page)


def _same_pixels(stored: bytes, drawn: bytes) -> bool:
    """Whether two PNGs show the same. Their bytes may differ from one processor to another."""
    from PIL import Image

    ours = Image.open(BytesIO(drawn))
    try:
        theirs = Image.open(BytesIO(stored), formats=["PNG"])
        is_alike = (theirs.size, theirs.mode, theirs.info) == (ours.size, ours.mode, ours.info)
        return is_alike and theirs.tobytes() == ours.tobytes()
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return False


def _check_redrawn(
    evidence: Evidence, stored: dict[str, bytes], stamp: Stamp, today: Stamp, result: Verification
) -> None:
    from medsway.pipeline.results.report_files import report_files

    drawn = report_files(evidence.root, stamp, numbers=evidence.numbers)
    if stamp.drawn_with != today.drawn_with:
        result.notes.append(
            f"the figures were drawn with {stamp.drawn_with}, and other libraries are installed: "
            "they were held to their hashes, but not to the numbers"
        )
        stored, drawn = (
            {path: b"" if path.startswith(FIGURES) else one for path, one in files.items()}
            | {PAGE: _without_drawings(files)}
            for files in (stored, drawn)
        )
    for path in sorted(stored.keys() | drawn.keys()):
        theirs, ours = stored.get(path), drawn.get(path)
        is_png = path.endswith(".png")
        if theirs != ours and not (is_png and theirs and ours and _same_pixels(theirs, ours)):
            result.problems.append(f"{path} is not what the evidence gives")


def _check_stamped(
    evidence: Evidence, page: bytes, stamp: Stamp, is_todays_method: bool, result: Verification
) -> None:
    today = new_stamp(evidence.root)
    if stamp.comparison != today.comparison:
        result.problems.append(f"{PAGE} shows other results than the tables: {REDRAW}")
        return
    found = {path: evidence.root / path for path in stamp.files}
    stored = {path: file.read_bytes() for path, file in found.items() if file.is_file()}
    stored[PAGE] = page
    hashes = {path: hashlib.sha256(content).hexdigest() for path, content in stored.items()}
    result.files += len(stored)
    if altered := [p for p in sorted({*found, PAGE}) if hashes.get(p) != stamp.files.get(p)]:
        result.problems += (f"{p} is missing, or is not what `report` wrote" for p in altered)
    elif is_todays_method and stamp.code == today.code:
        _check_redrawn(evidence, stored, stamp, today, result)
    else:
        check_shown_numbers(evidence, page.decode(), result)
        result.notes.append(
            "other code drew the report, so its files were held to their hashes and its numbers to "
            f"the evidence. To check its sentences, figures and lists too, use medsway "
            f"{evidence.comparison.release}"
        )


def check_report(evidence: Evidence, is_todays_method: bool) -> Verification:
    root, result = evidence.root, Verification()
    beside = files_in(root, FIGURES) | files_in(root, LISTS)
    beside |= {SUMMARY} if (root / SUMMARY).exists() else set()
    if not (root / PAGE).is_file():
        if beside:
            result.problems.append(f"{min(beside)} is here without {PAGE}: {REDRAW}")
        result.notes.append(f"there is no {PAGE}, so only the tables were checked")
        return result
    page, stamp = split_stamp((root / PAGE).read_bytes())
    result.report = sorted({PAGE, *(stamp.files if stamp else ())})
    if stamp:
        strays = sorted(beside - stamp.files.keys())
        result.problems += (f"{path} is no part of the report" for path in strays)
        _check_stamped(evidence, page, stamp, is_todays_method, result)
    elif first_release.made(evidence):
        first_release.check_page(evidence, page.decode(), result)
    else:
        result.problems.append(f"{PAGE} was edited, or is older than the tables: {REDRAW}")
    return result
