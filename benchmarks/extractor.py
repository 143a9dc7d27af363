"""Time the extractor on replies of 0.25 and 1 MB. Linear time is a ratio of 4.

Given a folder of recorded replies, compare its readings with their collectors' instead.
"""

import json
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from medsway.core.records import LETTERS
from medsway.grading.extractor.extract import extract

OPTIONS = ("Allopurinol", "Colchicine", "Probenecid", "Febuxostat")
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
    extract(text, OPTIONS)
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
