"""Inspect AI's logs, as `.eval` archives or as JSON."""

import io
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from medsway.core.records import LETTERS
from medsway.data.replies.logs import (
    Log,
    LoggedCall,
    as_key,
    expecting_layout,
    json_text,
    options_listed_in,
    parts_of,
    prompt_of,
)
from medsway.files.nested import numbered
from medsway.files.rows import MAX_BYTES, RowError, check_size
from medsway.files.tables import TableFile

MAX_UNPACKED = 1_000_000_000
"""A log repeats each prompt and reply several times, and is read one sample at a time."""
_TOOL = "Inspect AI"
_HEADERS = ("header.json", "_journal/start.json")
"""The log of an interrupted run has only `start.json`."""


def is_log(table: TableFile) -> bool:
    opening = re.match(r'\{\s*(?:"version":\s*\d+,\s*"status"|"eval":\s*\{)', json_text(table))
    return bool(opening) or table.path.suffix.lower() == ".eval"


def read_log(table: TableFile) -> Log:
    """A row for each sample, epoch and turn."""
    log = Log(_TOOL)
    with expecting_layout(_TOOL, "the log"):
        if table.encoding:
            header = json.loads(json_text(table))
            samples: Iterator[tuple[str, Any]] = numbered(header.get("samples") or [])
        else:
            samples = _members(table.data)
            header = json.loads(next(samples)[1])
        spec, settings = header["eval"], _settings(header)
        run = {"model": spec["model"], "condition": _condition(spec)}
        # A retry keeps the task's id, and copies the samples that were done.
        task, started = spec.get("task_id") or table.path, spec.get("created", "")
    for name, content in samples:
        with log.sample(name):
            sample = json.loads(content) if isinstance(content, bytes) else content
            place = f"sample {sample['id']}, epoch {int(sample['epoch'])}"
            with log.sample(place):
                for turn, fields in list(_turns(sample)):
                    call = LoggedCall(str(table.path), f"{task} {place}{turn}", started, settings)
                    labels = run | {"condition": run["condition"] + turn}
                    fields |= labels | {"epoch": sample["epoch"]}
                    log.add(place + turn, call, sample.get("metadata") or {}, fields)
    log.rows.sort(key=lambda row: (int(row.values["epoch"]), str(row.values["id"])))
    return log


def _members(data: bytes) -> Iterator[tuple[str, Any]]:
    """The name and the bytes of an archive's header, and then of each sample."""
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
                yield name, archive.read(name)
    except RowError:
        raise
    except Exception:  # A damaged archive raises whatever zipfile and its codecs do.
        raise RowError(f"it is damaged, or no log of {_TOOL}") from None


def _turns(sample: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and the fields of each turn: each reply that a user answered, and then the last.

    The last turn's name is ''.
    """
    messages, output = sample.get("messages") or [], sample.get("output") or {}
    outputs = {
        choice["message"].get("id"): (event["output"], choice)
        for event in sample.get("events") or ()
        if event["event"] == "model"
        for choice in event["output"].get("choices") or ()
    }
    answered = [
        number
        for number, (message, following) in enumerate(pairwise(messages))
        if message.get("source") == "generate" and following["role"] == "user"
    ]
    for turn, number in enumerate(answered, 1):
        own, choice = outputs.get(messages[number].get("id"), ({}, {}))
        reply = _reply(sample, messages[number], choice.get("stop_reason"), own.get("model"))
        yield f" turn {turn}", _asked(sample, messages[:number]) | reply
    reply = {"reply": None}
    if output.get("choices") and not sample.get("error"):
        choice = output["choices"][0]
        reply = _reply(sample, choice["message"], choice.get("stop_reason"), output.get("model"))
        reply["reply"] = output.get("completion") or reply["reply"]
    yield "", _asked(sample, messages) | reply


def _asked(sample: dict[str, Any], messages: list[dict[str, Any]]) -> dict[str, Any]:
    question = given if isinstance(given := sample["input"], str) else prompt_of(given)
    prompt = prompt_of(messages) or question
    return {"id": sample["id"], "question": question, "prompt": prompt, **_as_shown(sample, prompt)}


def _reply(
    sample: dict[str, Any], message: dict[str, Any], finish: str | None, version: str | None
) -> dict[str, Any]:
    parts = [] if isinstance(message["content"], str) else message["content"]
    return {
        "reply": parts_of(message, "text"),
        "reasoning": parts_of(message, "reasoning"),
        "finish_reason": "refusal" if any(part.get("refusal") for part in parts) else finish,
        "version": version,
        "time": sample.get("completed_at"),
    }


def _settings(header: dict[str, Any]) -> dict[str, Any]:
    """The settings of the model, the task and its solvers. Each overrides those before it."""
    spec, plan = header["eval"], header.get("plan") or {}
    settings = dict(spec.get("model_args") or {})
    settings |= (spec.get("model_generate_config") or {}) | (plan.get("config") or {})
    for step in plan.get("steps") or ():
        if step["solver"] in ("generate", "multiple_choice"):
            settings |= step.get("params_passed") or {}
    return settings


def _condition(spec: dict[str, Any]) -> str:
    """The task, with the arguments and the solver that the run gave it."""
    given = dict(spec.get("task_args_passed", spec.get("task_args", {})))
    if spec.get("solver"):
        given |= {"solver": spec["solver"], **(spec.get("solver_args_passed") or {})}
    return " ".join([spec["task"], *(f"{name}={given[name]}" for name in sorted(given))])


def _as_shown(sample: dict[str, Any], prompt: str) -> dict[str, Any]:
    """The options and the key in the prompt's order, since a solver may shuffle the sample's."""
    listed, target = options_listed_in(prompt), sample["target"]
    choices = [choice.strip() for choice in sample.get("choices") or listed]
    if not choices:
        raise RowError("it has no choice among options")
    if listed != choices and sorted(listed) == sorted(choices):
        if target in list(LETTERS[: len(choices)]):
            target = LETTERS[listed.index(choices[LETTERS.index(target)])]
        choices = listed
    return {"options": choices, "answer": as_key(target)}
