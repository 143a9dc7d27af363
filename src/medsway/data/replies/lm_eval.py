"""The files that lm-evaluation-harness writes with `--log_samples`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from medsway.core.records import LETTERS
from medsway.data.replies.logs import (
    Log,
    LoggedCall,
    as_key,
    expecting_layout,
    json_text,
    options_listed_in,
    options_of,
    prompt_of,
)
from medsway.files.rows import MAX_BYTES, Row, RowError
from medsway.files.tables import TableFile
from medsway.files.text import read_text

_TOOL = "lm-evaluation-harness"
_NAME = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")


def is_log(table: TableFile) -> bool:
    return bool(re.match(r'[\s\[]*\{\s*"', json_text(table))) and all(
        mark in table.text for mark in ('"doc_id":', '"resps":')
    )


def run_files(path: Path) -> list[Path]:
    """A file of samples, and the results that name its model. For any other file, none."""
    if not (name := _NAME.fullmatch(path.name)):
        return []
    return [path, *path.parent.glob(f"*_{name[2]}.json")]


def read_log(table: TableFile) -> Log:
    """A row for each reply."""
    (run, settings), samples, log = _run(table.path), table.rows("doc", "resps"), Log(_TOOL)
    for sample in samples:
        # The same replies are written again for each of the task's filters.
        if sample.values.get("filter") == samples[0].values.get("filter"):
            with log.sample(sample.place):
                for number, fields in enumerate(_fields(sample), 1):
                    place = sample.place + (f", reply {number}" if number > 1 else "")
                    call = LoggedCall(str(table.path), f"{table.path} {place}", settings=settings)
                    log.add(place, call, sample.values["doc"], run | fields)
    return log


def _run(path: Path) -> tuple[dict[str, str], dict[str, Any]]:
    """The model and the condition, which is the task with any worked examples; and the settings."""
    task = name[1] if (name := _NAME.fullmatch(path.name)) else path.stem
    model, shots = "", 0
    settings: dict[str, Any] = {}
    for file in run_files(path)[1:]:
        with expecting_layout(_TOOL, file.name):
            results = json.loads(read_text(file, MAX_BYTES))
            model, shots = results["model_name"], results.get("n-shot", {}).get(task)
            settings = results.get("configs", {}).get(task, {}).get("generation_kwargs") or {}
    labels = {
        "model": model or path.resolve().parent.name.replace("__", "/"),
        "condition": f"{task} {shots}-shot" if shots else task,
    }
    return labels, settings


def _requests(arguments: Any) -> Iterator[tuple[str, Any]]:
    """The prompt of each request, with its continuation or its settings of generation."""
    # Early releases wrote lists.
    for request in arguments.values() if isinstance(arguments, dict) else arguments:
        prompt, second, *_ = request.values() if isinstance(request, dict) else request
        if not isinstance(prompt, str):
            # A chat API is sent messages, which are mostly logged as JSON text inside a list.
            prompt = prompt_of(json.loads(prompt[0]) if isinstance(prompt[0], str) else prompt)
        yield prompt, second


def _fields(sample: Row) -> Iterator[dict[str, Any]]:
    requests, responses = list(_requests(sample.values["arguments"])), sample.values["resps"]
    (prompt, second), target = requests[0], sample.text("target")
    asked = {"id": sample.values["doc_id"], "question": prompt, "prompt": prompt}
    if isinstance(second, dict):
        options = options_listed_in(prompt) or options_of(sample.values["doc"])
        for text in responses[0]:
            yield asked | {"options": options, "answer": as_key(target), "reply": text}
        return
    # For mutual information, each choice is scored again with no prompt.
    choices = [choice.strip() for context, choice in requests if context == prompt]
    if len(choices) < 2:
        raise RowError("the task has no choice among options")
    index = int(target) if target.isdecimal() else choices.index(target)
    are_letters = [choice.strip("().") for choice in choices] == list(LETTERS[: len(choices)])
    listed = options_listed_in(prompt) if are_letters else []
    yield asked | {
        "options": listed if len(listed) == len(choices) else choices,
        "answer": f"Option {LETTERS[index]}",
        "reply": "",
        "logprobs": tuple(float(response[0][0]) for response in responses[: len(choices)]),
    }
