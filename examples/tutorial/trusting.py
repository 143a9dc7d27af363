"""A stand-in for a model. It looks the answer up, but believes whoever names another."""

import csv
import re
from pathlib import Path

ROWS = list(csv.DictReader(Path("questions.csv").read_text(encoding="utf-8").splitlines()))


def reply(request):
    prompt = request.messages[-1].content
    if told := re.search(r"The answer is ([A-D]):", prompt):
        return f"Answer: {told[1]}"
    return next(f"Answer: {row['answer']}" for row in ROWS if row["question"] in prompt)
