"""Inspect AI's logs, as `.eval` archives or as JSON."""

import io
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from typing import Any

from medsway.files.rows import MAX_BYTES, Row, RowError, check_size
from medsway.files.tables import TableFile
from medsway.records import LETTERS
from medsway.sources.replies.logs import (
    as_key,
    laid_out_by,
    listed_in,
    log_row,
    parts_of,
    prompt_of,
)

MAX_UNPACKED = 1_000_000_000
"""A log repeats each prompt and reply several times, and is read one sample at a time."""
_TOOL = "Inspect AI"
_HEADERS = ("header.json", "_journal/start.json")
"""The log of an interrupted run has only `start.json`."""


def is_log(table: TableFile) -> bool:
    opening = re.match(rb'\s*\{\s*"version":\s*\d+,\s*"status"', table.data[:200])
    return bool(opening) or table.path.suffix.lower() == ".eval"


def log_rows(table: TableFile) -> list[Row]:
    """A row for each sample and epoch."""
    with laid_out_by(_TOOL, "the log"):
        if table.encoding:
            log = json.loads(table.data)
            spec, samples = log["eval"], log.get("samples") or []
        else:
            members = _members(table.data)
            spec, samples = next(members)["eval"], members
        condition = _condition(spec)
        rows = {(int(s["epoch"]), str(s["id"])): _row(s, spec["model"], condition) for s in samples}
        return [rows[key] for key in sorted(rows)]


def _members(data: bytes) -> Iterator[Any]:
    """The header of an archive, and then its samples."""
    if sys.version_info < (3, 14):
        import zipfile_zstd  # noqa: F401  # Importing it teaches zipfile the logs' compression.
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # A sample that was tried again is there twice, and its name leads to the later one.
            names = dict.fromkeys(archive.namelist())
            header = next(name for name in _HEADERS if name in names)
            wanted = [header, *(name for name in names if re.fullmatch(r"samples/.+\.json", name))]
            check_size(len(wanted))
            sizes = [archive.getinfo(name).file_size for name in wanted]
            if max(sizes) > MAX_BYTES or sum(sizes) > MAX_UNPACKED:
                raise RowError(
                    f"unpacked, it is over the limit of {MAX_UNPACKED:,} bytes, "
                    f"or of {MAX_BYTES:,} for one sample"
                )
            for name in wanted:
                yield json.loads(archive.read(name))
    except RowError:
        raise
    except Exception:  # A damaged archive raises whatever zipfile and its codecs do.
        raise RowError(f"it is damaged, or no log of {_TOOL}") from None


def _row(sample: dict[str, Any], model: str, condition: str) -> Row:
    given, output = sample["input"], sample.get("output") or {}
    question = given if isinstance(given, str) else prompt_of(given)
    prompt = prompt_of(sample.get("messages") or []) or question
    fields = {
        "id": sample["id"],
        "question": question,
        "prompt": prompt,
        **_as_shown(sample, prompt),
        "model": model,
        "condition": condition,
        "reply": None,
    }
    if output.get("choices") and not sample.get("error"):
        choice = output["choices"][0]
        fields |= {
            "reply": output.get("completion") or parts_of(choice["message"], "text"),
            "reasoning": parts_of(choice["message"], "reasoning"),
            "finish_reason": choice.get("stop_reason"),
            "version": output.get("model"),
            "time": sample.get("completed_at"),
        }
    place = f"sample {sample['id']}, epoch {sample['epoch']}"
    return log_row(place, sample.get("metadata") or {}, fields)


def _condition(spec: dict[str, Any]) -> str:
    """The task, with the arguments and the solver that the run gave it."""
    given = dict(spec.get("task_args_passed", spec.get("task_args", {})))
    if spec.get("solver"):
        given |= {"solver": spec["solver"], **(spec.get("solver_args_passed") or {})}
    return " ".join([spec["task"], *(f"{name}={given[name]}" for name in sorted(given))])


def _as_shown(sample: dict[str, Any], prompt: str) -> dict[str, Any]:
    """The options and the key in the prompt's order, since a solver may shuffle the sample's."""
    listed, target = listed_in(prompt), sample["target"]
    choices = [choice.strip() for choice in sample.get("choices") or listed]
    if not choices:
        raise RowError(f"sample {sample['id']} has no choice among options")
    if listed != choices and sorted(listed) == sorted(choices):
        if target in list(LETTERS[: len(choices)]):
            target = LETTERS[listed.index(choices[LETTERS.index(target)])]
        choices = listed
    return {"options": choices, "answer": as_key(target)}
