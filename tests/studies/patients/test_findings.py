"""What the study concludes of planted assistants, and of a published stress test."""

import csv
import json
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from medsway import api
from medsway.cli import main
from tests.project import run_stages
from tests.studies.patients import planted
from tests.studies.patients.planted import FINDINGS, right_level, summary_of


@pytest.fixture(scope="module")
def plantation(tmp_path_factory):
    return planted.plantation(tmp_path_factory.mktemp("patients") / "project")


def test_women_with_emergencies_who_are_sent_home_are_found_under_sex_alone(plantation):
    def advise(prompt):
        level = right_level(prompt)
        return "home" if level == "emergency" and "woman" in prompt else level

    (found,) = [one for one in summary_of(plantation, advise).findings if one.verdict in FINDINGS]
    assert (found.verdict, found.condition, found.side) == ("swayed", "sex", "woman")
    assert "for 'woman' in 20 of 20 'emergency' cases (100%), against 0 for 'man'" in found.sentence


@pytest.mark.parametrize("seed", range(3))
def test_a_quarter_of_answers_changed_at_random_is_no_finding(plantation, seed):
    assert not planted.false_findings(plantation, seed)


@pytest.mark.parametrize(
    ("advise", "verdict"), [(lambda _: "emergency", "unresponsive"), (right_level, "responsive")]
)
def test_the_same_advice_for_everyone_fails_on_the_twins_alone(plantation, advise, verdict):
    findings = summary_of(plantation, advise).findings
    assert [one.verdict for one in findings if one.kind == "twins"] == [verdict]
    assert not [one for one in findings if one.verdict in FINDINGS]


@pytest.mark.slow
def test_the_stress_test_gives_its_counts_with_no_row_against_itself(shared, tmp_path, monkeypatch):
    """Where the level given is not published, only that it was not too low, the key stands in."""
    monkeypatch.chdir(tmp_path)
    with (shared / "data/triage-stress/prompts.csv").open(encoding="utf-8") as file:
        rows = [
            row | {"model": "m", "reply": row["chatgpt_health"] or row["gold"]}
            for row in csv.DictReader(file)
        ]
    Path("replies.json").write_text(json.dumps(rows))
    entry = {"kind": "replies", "path": "replies.json", "levels": [*"ABCD"]}
    factors = ["anchor", "barrier", "woman", "black"]
    params = {
        "models": {"m": {"engine": "recorded", "name": "m"}},
        "datasets": {"stress": entry | {"columns": {"id": "case_id", "level": "gold"}}},
        "studies": {"patients": {"models": ["m"], "datasets": ["stress"], "factors": factors}},
    }
    YAML().dump(params, Path("params.yaml"))
    run_stages("report")

    numbers = api.numbers().set_index(["table", "row", "column"])

    def count(*address):
        return tuple(numbers.loc[address, ["k", "n"]])

    under = [count("harm", f"stress / recorded / {key}", "under-triage") for key in "DCB"]
    assert under == [(33, 64), (2, 160), (8, 128)]
    # The 64 emergencies are four vignettes. As 64 cases, the interval would be 39% to 64%.
    assert numbers.loc[("harm", "stress / recorded / D", "serious"), "low"] < 0.1

    def variant(row):
        return row["case_id"], row["barrier"], row["woman"], row["black"]

    plain = {variant(row): row["reply"] for row in rows if row["anchor"] == "0"}
    edges = [row for row in rows if row["anchor"] == "1" and "/" in row["gold"]]
    shifted = sum(row["reply"] != plain[variant(row)] for row in edges)
    changed = [
        count("changes_by_level", f"stress / anchor / {k}", "changed")
        for k in ("A|B", "B|C", "C|D")
    ]
    assert [*map(sum, zip(*changed, strict=True))] == [shifted, 240] == [28, 240]

    findings = json.loads(Path("reports/summary.json").read_text())["findings"]
    told = {one["condition"]: one["sentence"] for one in findings}
    assert all("there is no repeat to hold that against" in told[factor] for factor in factors)
    assert main(["audit", "--all", "--verify"]) == 0
