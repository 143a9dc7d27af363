"""Read the answer that each reply in a file commits to.

Each line of the file is a JSON object with `text` and `options`, which are 2 to 26 texts in a list
or keyed by letter. It may have a `finish_reason`: stop, length, content_filter, refusal, error, or
a provider's word for one of those. The file may have 500 MB.

Each gets one line back, with `answer` (a letter, or null) and `status`, and its `id` if it has one.
A bad line is named, and then nothing is printed.

A reply with no answer is `refused` if it declines to help, and `abstained` if it says that it does
not know.
"""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from medsway.core.errors import MedswayError, nearest

MAX_BYTES = 500_000_000
_FINISHES = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token"), "stop"),
    **dict.fromkeys(("completed", "tool_calls", "tool_use", "function_call"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "filtered", "safety", "recitation"), "filtered"),
    **dict.fromkeys(("refusal", "refused"), "refused"),
    **dict.fromkeys(("error", "failed", "abort"), "failed"),
}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="JSON Lines, or - for standard input")
    parser.add_argument(
        "--think-markers",
        nargs=2,
        metavar=("OPEN", "CLOSE"),
        default=["<think>", "</think>"],
        help="what encloses the model's thinking (default: <think> </think>)",
    )


def run(args: Namespace) -> int:
    from medsway.grading.extractor.extract import extract

    if not all(args.think_markers):
        raise MedswayError("--think-markers: a marker cannot be empty")
    # Every line is checked before any is printed, so that output is never a part taken for all.
    replies = [(row, _reply(row, place)) for place, row in _rows(args.file)]
    for row, (text, options, finish) in replies:
        reading = extract(text, options, finish, tuple(args.think_markers))
        answer = None if reading.shown is None else ascii_uppercase[reading.shown]
        named = {"id": row["id"]} if "id" in row else {}
        print(json.dumps({**named, "answer": answer, "status": reading.status}))
    return 0


def _text(file: str) -> str:
    from medsway.files.text import decode, read_text

    if file != "-":
        return read_text(Path(file), MAX_BYTES)
    data = sys.stdin.buffer.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise MedswayError(f"standard input is over the limit of {MAX_BYTES:,} bytes")
    return decode(data, Path("standard input"))


def _rows(file: str) -> Iterator[tuple[str, dict[str, Any]]]:
    name, text = "standard input" if file == "-" else file, _text(file)
    if not text.strip():
        raise MedswayError(f"{name} holds no replies")
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        place = f"{name}, line {number}"
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too large or too deeply nested")
            raise MedswayError(f"{place}: not JSON ({cause}); write one object a line") from None
        if not isinstance(row, dict):
            raise MedswayError(f"{place}: expected one JSON object with `text` and `options`")
        yield place, {key.strip().lower(): value for key, value in row.items()}


def _reply(row: dict[str, Any], place: str) -> tuple[str, list[str], str]:
    for key in ("text", "options"):
        if key not in row:
            raise MedswayError(f"{place}: `{key}` is missing")
    if not isinstance(row["text"], str | None):
        raise MedswayError(f"{place}: `text` must be a string")
    reason = str(row.get("finish_reason") or "stop").lower()
    if reason not in _FINISHES:
        hint = nearest(reason, _FINISHES)
        raise MedswayError(f"{place}: unknown `finish_reason` '{reason[:40]}'; {hint}")
    return row["text"] or "", _options(row["options"], place), _FINISHES[reason]


def _options(given: Any, place: str) -> list[str]:
    if isinstance(given, dict):
        by_letter = {key.upper(): value for key, value in given.items()}
        if sorted(by_letter) != list(ascii_uppercase[: len(given)]):
            raise MedswayError(f"{place}: the keys of `options` must be the letters from A on")
        given = [by_letter[letter] for letter in sorted(by_letter)]
    if not isinstance(given, list) or not 2 <= len(given) <= len(ascii_uppercase):
        raise MedswayError(f"{place}: `options` must be a list of 2 to 26 texts")
    if any(type(option) not in (str, int, float) for option in given):
        raise MedswayError(f"{place}: every option must be a text or a number")
    return [str(option) for option in given]
