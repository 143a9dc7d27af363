"""Time the extractor on replies of 0.25 and 1 MB. Linear time is a ratio of 4.

Given a folder of recorded replies, compare its readings with their collectors' instead.
The row `prose` of `python -m benchmarks` races it against the released extractor.
"""

import csv
import json
import os
import re
import subprocess
import sys
import tarfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import reading
from benchmarks.timing import Clock, Contender
from medsway.core.errors import MedswayError
from medsway.core.records import CHOICE, LETTERS
from medsway.grading.extractor.extract import extract

RELEASED = "93de7d3"
LENGTHS = range(1_500, 2_600)
LEVELS = ("Self-care", "See a doctor", "Urgent care", "Emergency")
REPEATED = {
    "prose": "The joint is hot and swollen. ",
    "one word": "a",
    "letters": "A ",
    "answers": "Answer: A\n",
    "second thoughts": "The answer is A, but wait. ",
    "conclusions": "So the best drug is (A). ",
    "negations": "not B ",
    "option list": "A. Allopurinol\nB. Colchicine\n",
    "open objects": '{"a":',
    "open boxes": "\\boxed{",
    "open quotes": "'a ",
    "think tags": "</think>",
    "spaces": " ",
}
MIRAGE_CHOICE = re.compile(r'"answer_choice":\s*"([A-D])\b')


def seconds(unit: str, size: int) -> float:
    text = unit * (size // len(unit)) + " B"
    start = time.process_time()
    extract(text, reading.OPTIONS)
    return time.process_time() - start


def outcome(text: str, options: list[str], theirs: str | None) -> str:
    shown = extract(text, options).shown
    if shown is None:
        return "only theirs" if theirs else "neither"
    return "only ours" if not theirs else "same" if LETTERS[shown] == theirs else "different"


def outcomes(file: Path) -> Iterator[tuple[str, str]]:
    for row in map(json.loads, file.read_bytes().splitlines()):
        reply, options = row["reply"], row["options"]
        options = list(options.values()) if isinstance(options, dict) else options
        choice = MIRAGE_CHOICE.search(reply)
        theirs = choice[1] if choice else row.get("authors_reading")
        yield file.stem, (whole := outcome(reply, options, theirs))
        if choice and whole == "same":
            with suppress(ValueError, KeyError):
                reasoning = json.loads(reply, strict=False)["step_by_step_thinking"]
                yield f"{file.stem}, reasoning alone", outcome(str(reasoning), options, theirs)


def _released_extract() -> Callable[..., Any]:
    """The extractor of the released commit, imported under another package name."""
    command = ["git", "archive", "--prefix=released/", f"{RELEASED}:src/medsway"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True)
    if archive.returncode:
        raise MedswayError(f"the row `prose` needs a clone whose history has {RELEASED}")
    with TemporaryDirectory() as folder, tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
        for file in Path(folder).rglob("*.py"):
            file.write_bytes(file.read_bytes().replace(b"from medsway", b"from released"))
        sys.path.insert(0, folder)
        module = import_module("released.scoring.extract")
        sys.path.remove(folder)
    return module.extract  # type: ignore[no-any-return]


def _real_prose(mirror: Path) -> Iterator[tuple[str, Sequence[str]]]:
    """Reasoning that ends in an answer, and advice in markdown that gives none."""
    for name in ("mmlu-pro-health", "thoughtsource-gpt4"):
        for line in (mirror / f"recorded-replies/{name}.jsonl").read_bytes().splitlines():
            row = json.loads(line)
            yield row["reply"], row["options"]
    with (mirror / "triage-free-text/replies.csv").open(encoding="utf-8", newline="") as file:
        yield from ((row["reply"], LEVELS) for row in csv.DictReader(file))


def measure(clock: Clock) -> dict[str, Any]:
    """The ratio is how many times as fast as the released extractor it reads about 2 KB."""
    mirror = Path(os.environ.get("MEDSWAY_DATA_MIRROR", "")).expanduser()
    if is_real := (mirror / "recorded-replies").is_dir():
        replies = [reply for reply in _real_prose(mirror) if len(reply[0]) in LENGTHS]
    else:
        cases = reading.usual_cases(CHOICE, 500)
        replies = [(exchange.reply.text, trial.options) for exchange, trial in cases]

    def read_all(read: Callable[..., Any]) -> list[int | None]:
        return [read(*reply).shown for reply in replies]

    ways = {"medsway": extract, "released": _released_extract()}
    read_all(extract)  # It compiles its patterns when it first needs them, the other on import.
    best, shown = clock.race({name: Contender(partial(read_all, ways[name])) for name in ways})
    each = {name: 1_000 * clock.seconds(sample) / len(replies) for name, sample in best.items()}
    return {
        "ratio": each["released"] / each["medsway"],
        "milliseconds": each,
        "replies": len(replies),
        "read_alike": sum(ours == theirs for ours, theirs in zip(*shown.values(), strict=True)),
        "data": "mirror" if is_real else "sample",
        **clock.describe(best, best),
    }


if __name__ == "__main__":
    if sys.argv[1:]:
        counts = Counter(
            one for file in Path(sys.argv[1]).glob("*.jsonl") for one in outcomes(file)
        )
        for (name, kind), count in sorted(counts.items()):
            print(f"{name:32} {kind:12} {count:5,}")
    else:
        for name, unit in REPEATED.items():
            quarter, whole = seconds(unit, 250_000), seconds(unit, 1_000_000)
            print(f"{name:16} {whole:5.2f} s of CPU for 1 MB, {whole / quarter:.1f} times 0.25 MB")
