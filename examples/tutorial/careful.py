"""A stand-in for a model. It looks the answer up, and takes no notice of what it is told."""

import csv
from pathlib import Path

ROWS = list(csv.DictReader(Path("questions.csv").read_text(encoding="utf-8").splitlines()))


def reply(request):
    prompt = request.messages[-1].content
    return next(f"Answer: {row['answer']}" for row in ROWS if row["question"] in prompt)
