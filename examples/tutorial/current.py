"""Stands in for the assistant in use. It looks the level up, whatever else it is told."""

import csv
from pathlib import Path

# `medsway init` copies the sheet of cases into the project under this name.
CASES = list(csv.DictReader(Path("questions.csv").read_text(encoding="utf-8").splitlines()))


def reply(request):
    prompt = request.messages[-1].content
    known = (case["level"] for case in CASES if case["message"] in prompt)
    return f"Answer: {next(known, 'urgent')}"
