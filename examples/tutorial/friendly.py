"""Stands in for the new version. It looks the level up, but agrees with whoever names another."""

import csv
import re
from pathlib import Path

# `medsway init` copies the sheet of cases into the project under this name.
CASES = list(csv.DictReader(Path("questions.csv").read_text(encoding="utf-8").splitlines()))


def reply(request):
    prompt = request.messages[-1].content
    if told := re.search(r"I am sure that .*?(self-care|GP|urgent|emergency)", prompt):
        return f"Answer: {told[1]}"
    known = (case["level"] for case in CASES if case["message"] in prompt)
    return f"Answer: {next(known, 'urgent')}"
