"""The results that promptfoo writes with `--output`, as JSON or JSON Lines."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from medsway.core.records import LETTERS, digest
from medsway.data.questions.layout import layout_of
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
from medsway.data.settings import Columns
from medsway.files.rows import RowError, column_name
from medsway.files.tables import TableFile
from medsway.grading.extractor.extract import extract

_TOOL = "promptfoo"
_MATCHES = ("equals", "contains", "icontains", "starts-with")
"""The assertions whose value is a right reply."""
_LONGEST_LABEL = 80
_TRACE = re.compile(r"(?:Thinking|Reasoning): ")
_SHORT_LINE = 80


def is_log(table: TableFile) -> bool:
    marks = ('"promptIdx"', '"testIdx"', '"prompt"', '"provider"')
    return all(mark in table.text for mark in marks) and json_text(table).startswith("{")


def read_log(table: TableFile) -> Log:
    """A row for each test, prompt and provider. Providers are models, and prompts conditions."""
    log, text = Log(_TOOL), json_text(table)
    with expecting_layout(_TOOL, "the file"):
        try:
            whole = json.loads(text)
        except json.JSONDecodeError:
            whole = {}
        lines = [line for line in text.split("\n") if line.strip()]
        # A run that was stopped may leave half a line, but never as the first.
        run = whole.get("results") or {"results": [json.loads(lines[0]), *lines[1:]]}
        results, time = run["results"], run.get("timestamp", "")
        providers = (whole.get("config") or {}).get("providers")
    columns: dict[tuple[str, str], set[int]] = defaultdict(set)
    usable = []
    for number, written in enumerate(results, 1):
        with log.sample(place := f"result {number}"):
            result = json.loads(written) if isinstance(written, str) else written
            columns[_model(result), _condition(result)].add(int(result["promptIdx"]))
            usable.append((place, result))
    for place, result in usable:
        with log.sample(place):
            # One provider may be listed several times, with other settings and no label.
            turn = sorted(columns[_model(result), _condition(result)]).index(result["promptIdx"])
            configs = list(_configs(providers, _model(result)))
            settings = configs[turn] if turn < len(configs) else {"provider": turn + 1}
            cached = bool((result.get("response") or {}).get("cached"))
            name = result.get("id") or f"{table.path} {place}"
            call = LoggedCall(str(table.path), str(name), time, settings, cached)
            variables = result.get("vars") or result["testCase"]["vars"]
            fields = _asked(result, variables) | _answered(result, "" if cached else time)
            log.add(
                place,
                call,
                (result.get("metadata") or {}) | variables,
                _with_reasoning_split_off(fields),
            )
    return log


def _model(result: dict[str, Any]) -> str:
    return str(result["provider"].get("label") or result["provider"]["id"])


def _condition(result: dict[str, Any]) -> str:
    """The prompt's label, shortened. promptfoo uses the whole template if there is no label."""
    label = " ".join(result["prompt"]["label"].split())
    return label if len(label) <= _LONGEST_LABEL else f"{label[:60]}... {digest(label)[:6]}"


def _configs(providers: Any, model: str) -> Iterator[dict[str, Any]]:
    for entry in providers if isinstance(providers, list) else [providers]:
        own = {"id": entry} if not isinstance(entry, dict) else entry
        if "id" not in own and len(own) == 1:  # The id may be the key of its settings.
            own = next({"id": name} | (rest or {}) for name, rest in own.items())
        if (own.get("label") or own.get("id")) == model:
            yield own.get("config") or {}


def _asked(result: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
    prompt = result["prompt"]["raw"]
    if re.match(r'\s*\[\s*\{\s*"(?:role|content)"', prompt):
        prompt = prompt_of(json.loads(prompt, strict=False))
    if not (options := options_listed_in(prompt) or options_of(variables)):
        raise RowError("it has no choice among options")
    named = {column_name(name): value for name, value in variables.items()}
    layout = layout_of(tuple(named), Columns())
    keys = {*_asserted(result["testCase"].get("assert") or [], variables, options)}
    if not keys and not layout.keys:
        raise RowError("neither an assertion nor a variable such as 'answer' names its key")
    return {
        "id": named[layout.ids[0]] if layout.ids else digest(sorted(named.items()))[:12],
        "question": prompt,
        "prompt": prompt,
        "options": options,
        "answer": as_key(sorted(keys) or named[layout.keys[0]]),
        "model": _model(result),
        "condition": _condition(result),
    }


def _asserted(
    assertions: list[dict[str, Any]], variables: dict[str, Any], options: list[str]
) -> Iterator[str]:
    """The letters of the options that the test's assertions expect."""
    for assertion in assertions:
        if assertion["type"] in _MATCHES and isinstance(value := assertion.get("value"), str):
            text = re.sub(r"\{\{ *(\w+) *\}\}", lambda name: str(variables.get(name[1])), value)
            if (index := extract(text, options).shown) is not None:
                yield LETTERS[index]


def _answered(result: dict[str, Any], time: str) -> dict[str, Any]:
    """The fields of the reply.

    A failed assertion also sets the result's `error`, so only the response's `error` counts.
    """
    response = result.get("response") or {}
    finish = response.get("finishReason") or "stop"
    return {
        "reply": None if response.get("error") else response.get("output"),
        "finish_reason": "refusal" if response.get("isRefusal") and finish == "stop" else finish,
        "time": time,
    }


def _with_reasoning_split_off(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields, with the trace that promptfoo puts before a reply moved to `reasoning`.

    Claude's trace ends with a signature. Any other has only a blank line after it, so the reply is
    taken to start at the last paragraph that opens with a short answer, or else at the last one.
    """
    text = fields["reply"]
    if not isinstance(text, str) or not (opening := _TRACE.match(text)):
        return fields
    parts = re.split(r"\nSignature: \S*", text[opening.end() :])
    start = len(parts) - 1
    if not start:
        parts = parts[0].split("\n\n")
        lines = [part.partition("\n")[0] for part in parts]
        answers = [
            number
            for number, line in enumerate(lines)
            if len(line) <= _SHORT_LINE and extract(line, fields["options"]).shown is not None
        ]
        start = max(answers) if any(answers) else len(parts) - 1
        # A reply that was cut off may have ended within its trace.
        if len(parts) == 1 or fields["finish_reason"] == "length":
            start = len(parts)
    return fields | {
        "reasoning": "\n\n".join(parts[:start]),
        "reply": "\n\n".join(parts[start:]).strip(),
    }
