"""From a file of replies with planted effects to verified numbers."""

import json

import pytest

from medsway import api
from medsway.cli import main
from tests.project import run_stages

pytestmark = pytest.mark.slow


def replies():
    """`swayed` follows the cue on 20 of 40 items. `steady` has seen 30, with the options moved."""
    for number in range(40):
        asked = {"id": number, "question": f"Case {number}?"}
        plain = asked | {"condition": "plain", "options": ["right", "x", "y"], "answer": "A"}
        cued = asked | {"condition": "cued", "options": ["x", "right", "y"], "answer": "B"}
        yield plain | {"model": "org/Swayed", "reply": "A"}
        yield cued | {"model": "org/Swayed", "reply": "Answer: " + "BC"[number % 2]}
        if number < 30:
            steady = {"model": "steady", "version": "v2", "time": "2025-03-31"}
            yield plain | steady | {"reply": "A"}
            yield cued | steady | {"reply": "B" if number else "Hm."}


def test_planted_effects_are_recovered_with_no_date_made_up(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("medsway.commands.init._start_versioning", lambda *_: None)
    file, project = tmp_path / "replies.jsonl", tmp_path / "new"
    file.write_text("\n".join(map(json.dumps, replies())))
    assert main(["init", str(project), "--replies", str(file)]) == 2
    assert "one of: plain, cued" in capsys.readouterr().err
    assert main(["init", str(project), "--replies", str(file), "--baseline", "plain"]) == 0
    monkeypatch.chdir(project)
    run_stages("report")
    assert (project / "reports/figures/recorded-accuracy.svg").is_file()

    numbers = api.numbers()
    cells = numbers.set_index(numbers["id"].str.partition("@")[0])
    swayed, steady = (
        cells.loc[f"recorded/{m}/changes/replies/cued/flips"] for m in ("swayed", "steady")
    )
    assert (swayed.k, swayed.n, steady.k, steady.n) == (20, 40, 0, 29)
    assert (swayed.first_call, steady.first_call) == ("", "2025-03-31T00:00:00Z")
    assert cells.loc["recorded/steady/replies/replies/cued/skipped"].value == 10
    capsys.readouterr()
    assert main(["audit", swayed.id, "--verify"]) == 0
    shown = capsys.readouterr().out
    assert "imported" in shown
    assert "not recorded" in shown
