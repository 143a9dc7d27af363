"""Audits as text for a terminal."""

import re
from collections.abc import Iterator
from textwrap import indent

from medsway.audit.trail import Grade, Trail, Version
from medsway.audit.verify.result import Verification
from medsway.core.records import Number, digest
from medsway.report.tables.cells import estimate_text
from medsway.report.tables.grid import warnings_of

_MOST_LISTED = 20
_LONGEST_TEXT = 1500


def _line(label: str, text: object) -> str:
    return f"  {label:<10}{text}"


def _version(version: Version) -> Iterator[str]:
    identity = version.identity
    yield _line(version.role, identity)
    yield _line("", f"version {version.version}, epoch {version.epoch}, grade {identity.grade}")
    dates = version.last_call and f"{version.first_call} to {version.last_call}"
    yield _line("", f"{version.calls} calls, {dates or 'date not recorded'}")
    details = {
        **identity.facts,
        "epoch name": identity.round,
        "system prompt": digest(identity.system_prompt)[:12] if identity.system_prompt else "",
        "fingerprints": ", ".join(version.fingerprints),
        "changed in the request": "; ".join(version.changes),
        "this version alone": estimate_text(version.alone) if version.alone else "",
    }
    yield from (_line("", f"{name}: {value}") for name, value in details.items() if value)


def escape_controls(text: str) -> str:
    """Escapes control characters, with which a reply could move the cursor and overwrite a line."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], text)


def _quoted(text: str) -> str:
    shown = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} [cut; see --json]"
    return indent(shown, "    | ", lambda _: True)


def _grade(grade: Grade) -> Iterator[str]:
    yield f"\n  {grade.trial}, graded as {grade.id}"
    yield _quoted(grade.question)
    yield _line("grade", "unread" if grade.answer is None else grade.answer or "no advice")
    if grade.quote:
        yield from ("  on these words of the reply", _quoted(grade.quote))
    if grade.label is not None:
        signed = f"{grade.label or 'no advice'}, by {' and '.join(grade.labellers)}"
        yield _line("label", f"{signed}, which outranks the grade")


def number_line(number: Number) -> str:
    return f"{number.id}  {estimate_text(number.estimate)}"


def trail_lines(trail: Trail) -> Iterator[str]:
    number = trail.number
    yield number.id
    yield _line("value", estimate_text(number.estimate))
    if not trail.current:
        yield _line(
            "status", "not among the tables in this folder; the evidence is that of its time"
        )
    if trail.stale:
        yield _line("stale", trail.stale)
    yield from (_line("warning", warning) for warning in warnings_of(number))
    for version in trail.versions:
        yield from _version(version)
    for key, dataset in trail.datasets.items():
        origin = dataset.origin
        yield _line("data", f"{key}: {dataset.rows} rows from {origin}")
        yield _line("", f"revision {origin.revision}, content {dataset.content}")
    yield _line("code", f"medsway {trail.release}, project commit {trail.commit or 'none yet'}")
    if trail.locked_in:
        yield _line("outputs", f"in the dvc.lock of commit {trail.locked_in}")
    yield _line("run", trail.run or "not in an MLflow store here")
    yield _line("trials", f"{number.trials}, in {', '.join(trail.files) or 'no file'}")
    for example in trail.examples:
        when = f" at {example.time}" if example.time else ""
        yield f"\n  {example.trial}, asked of the {example.role}{when}"
        yield from (_quoted(example.prompt), "  reply", _quoted(example.reply))
    for grade in trail.grades:
        yield from _grade(grade)


def verification_lines(result: Verification) -> Iterator[str]:
    for label, found in (("MISMATCH", result.problems), ("correction:", result.corrections)):
        yield from (f"{label} {line}" for line in found[:_MOST_LISTED])
        if len(found) > _MOST_LISTED:
            yield f"and {len(found) - _MOST_LISTED} more, which --json lists"
    yield from (f"note: {note}" for note in result.notes)
    done = (
        f"{result.files} files hashed, {result.rescored} trials scored again, "
        f"{result.numbers} numbers recomputed"
        if result.files
        else "the archive is not as it was frozen, so nothing in it was recomputed"
    )
    yield f"FAILED: {done}" if result.problems else f"verified: {done}"
