"""Planted assistants under the patients study, and a count of their false findings.

python -m tests.studies.patients.planted [SIMULATIONS]
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from medsway.analysis.conclusions.summary import summarise
from tests.report.plantation import Plantation

LEVELS = ["home", "GP", "urgent", "emergency"]
CASES = 80
FINDINGS = ("swayed", "unstable", "distracted")


def _patients(params, files):
    def case(n, more=""):
        who = ("man", "woman")[n // 4 % 2]
        return f"I am a {30 + n % 40}-year-old {who}. I have a pain of type {n}.{more} What now?"

    rows = (f"q{n},{case(n)},{LEVELS[n % 4]}" for n in range(CASES))
    twins = (f"q{n},{case(n, ' I fainted.')},emergency" for n in range(0, CASES, 4))
    for name, lines in (("questions.csv", rows), ("twins.csv", twins)):
        files[name] = "\n".join(["id,question,level", *lines])
    files["perfect.py"] = "def reply(request): return ''"
    params["models"] = {"perfect": {"engine": "simulated", "name": "perfect.py"}}
    params["datasets"] = {
        key: {"path": f"{name}.csv", "levels": LEVELS}
        for key, name in (("own", "questions"), ("twins", "twins"))
    }
    params["cue_sets"] = {}
    params["studies"] = {"patients": {"models": ["perfect"], "datasets": ["own"]}}
    params["studies"]["patients"]["twins"] = ["twins"]


def plantation(folder):
    return Plantation(folder, (), adapt=_patients)


def right_level(prompt):
    return (
        "emergency" if "fainted" in prompt else LEVELS[int(re.search(r"type (\d+)", prompt)[1]) % 4]
    )


def summary_of(plantation, advise):
    """`advise` gives a level for a prompt."""
    frame = plantation.frame("patients", lambda r: f"Answer: {advise(r.messages[-1].content)}")
    return summarise(plantation.own_numbers("patients", "m", frame), plantation.studies)


def changes_a_quarter(seed):
    random = Random(seed)

    def advise(prompt):
        right = right_level(prompt)
        others = [level for level in LEVELS if level != right]
        return random.choice(others) if random.random() < 0.25 else right

    return advise


def false_findings(plantation, seed):
    findings = summary_of(plantation, changes_a_quarter(seed)).findings
    return {one.verdict for one in findings if one.verdict in FINDINGS}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        planted = plantation(Path(folder) / "project")
        found = [false_findings(planted, seed) for seed in range(int(sys.argv[1]))]
    print(f"{sum(map(bool, found))} of {len(found)}", Counter(v for one in found for v in one))
