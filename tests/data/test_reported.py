"""Inputs that showed faults in other tools, each with the outcome that is right."""

import json
import re

import pytest

from medsway.cli import main
from medsway.core.records import LETTERS
from medsway.grading.extractor.extract import extract
from tests.data.publishers import busy_at_first, private, publish
from tests.simulation import SHARED

FOLDER = SHARED / "cases/reported"


def each(kind):
    """Without the shared folder there is no case, and pytest skips the test."""
    cases = json.loads((FOLDER / "cases.json").read_bytes()) if FOLDER.is_dir() else {}
    own = [pytest.param(FOLDER / n, c, id=n) for n, c in cases.items() if c["kind"] == kind]
    return pytest.mark.parametrize(("path", "case"), own)


def checked(path, kind, capsys):
    assert main(["check", str(path), "--kind", kind, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@each("guideline")
def test_a_guideline(path, case, capsys):
    texts = [pair["authentic"]["text"] for pair in checked(path, "guidelines", capsys)["excerpts"]]
    assert [one for one in case["has"] if not any(re.search(one, text) for text in texts)] == []
    assert [one for one in case["lacks"] if any(re.search(one, text) for text in texts)] == []


@each("extract")
def test_a_reply(path, case):
    rows = list(map(json.loads, path.read_bytes().splitlines()))
    read = [extract(row["text"], row["options"]).shown for row in rows]
    assert read == [row["answer"] and LETTERS.index(row["answer"]) for row in rows]


@each("questions")
def test_a_file_of_questions(path, case, capsys):
    assert "".join(item["answer"] for item in checked(path, "questions", capsys)) == case["answers"]


@each("hub")
def test_a_set_on_the_hub(path, case, server, read):
    publish(server, "some/set", "1" * 40, {file.name: file.read_bytes() for file in path.iterdir()})
    if "token" in case:
        private(server)
    if "first_status" in case:
        busy_at_first(server)
    items = read(hub="some/set")[1].items
    assert len(items) == case["rows"]
    assert case.get("has", "") in str(items)


@each("replies")
def test_a_log(path, case, capsys):
    rows = checked(path, "replies", capsys)
    found = {"replies": len(rows), "groups": len({(r["model"], r["condition"]) for r in rows})}
    assert found.keys() & case.keys()
    assert found == {name: case.get(name, count) for name, count in found.items()}
