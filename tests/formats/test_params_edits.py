"""What `medsway upgrade` does to params.yaml."""

import pytest

from medsway.cli import main
from medsway.pipeline.upgrade import params_file
from medsway.pipeline.upgrade.params_file import Edit, mappings_in
from medsway.pipeline.upgrade.yaml_edits import REMOVED, edited
from tests.project import SIMULATED, Scratch, small_params

PARAMS = """\
# The pilot.
presets:
    first: &first {wording: 1, dataset: own}
models:
    steady: {engine: simulated,   name: "steady.py"}  # never swayed
datasets: {own: {path: questions.csv}}

cue_sets:
    own:
        wording: 1
        dataset: own
    merged: {<<: *first}
    aliased: *first
studies:
    cues:
        models:
        - steady
        sets: [own]
    sham:
        models:  # none yet
"""
UPGRADED = (
    PARAMS.replace("wording: 1, ", "")
    .replace("        wording: 1\n", "")
    .replace("models:  #", "models: []  #")
)


@pytest.fixture
def file(tmp_path, monkeypatch):
    made = Scratch.create(tmp_path / "project", small_params(SIMULATED), questions=2)
    monkeypatch.chdir(made.root)
    return made.root / "params.yaml"


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_it_makes_each_edit_once_and_keeps_every_other_byte(file, capsys, encoding, newline):
    before, after = (text.replace("\n", newline).encode(encoding) for text in (PARAMS, UPGRADED))
    file.write_bytes(before)
    assert main(["upgrade", "--dry-run"]) == 0
    said = capsys.readouterr().out
    assert "params.yaml: removes cue_sets.merged.wording, as wording 1 is withdrawn" in said
    assert "params.yaml: sets studies.sham.models to []" in said
    assert "new calls" in said
    assert file.read_bytes() == before
    assert main(["upgrade"]) == 0
    assert file.read_bytes() == after
    assert params_file.upgraded_params(file).edits == []


def test_a_gate_rule_on_an_own_arm_follows_its_cell(file):
    arms = "        own_arms: {woman: I am a woman.}\n    sham:"
    rule = "  - {{model: steady, study: cues, table: {}, row: [own, {}], column: x, at_most: 1}}\n"
    others = rule.format("claims", "assertion, assertion") + rule.format("sway", "context, woman")
    opening = UPGRADED.replace("    sham:", arms) + "gate:\n  rules:\n" + others
    file.write_text(opening + rule.format("claims", "assertion, woman"))
    assert params_file.upgraded_params(file).text == opening + rule.format("claims", "woman, woman")


def test_a_file_with_another_fault_is_left_as_it_is(file, capsys):
    file.write_text(text := PARAMS.replace("sets: [own]", "sets: [owm]"))
    assert main(["upgrade"]) == 2
    assert "studies.cues.sets: unknown cues cue set 'owm'" in capsys.readouterr().err
    assert file.read_text() == text


def test_an_edit_that_an_alias_would_carry_elsewhere_is_left_to_the_user(file, monkeypatch, capsys):
    def sample_one_set(tree):
        place, _ = list(mappings_in(tree, "cue_sets"))[-1]
        yield Edit((*place, "sample"), 1, "a test wants it")

    monkeypatch.setattr(params_file, "EDITS", [sample_one_set])
    file.write_text(UPGRADED)
    assert main(["upgrade"]) == 2
    assert "sets cue_sets.aliased.sample to 1" in capsys.readouterr().err
    assert file.read_text() == UPGRADED


@pytest.mark.parametrize(
    ("text", "key", "value", "expected"),
    [
        ("- {a: 1, b: 2}", "b", REMOVED, "- {a: 1}"),
        ("- {a: 1}", "a", REMOVED, "- {}"),
        ("- a: 1\n", "a", REMOVED, "- {}\n"),
        ("- a: 1\n  b: 2  # why\n  c: 3", "b", REMOVED, "- a: 1\n  # why\n  c: 3"),
        ("- a: 1\n  b: 2\n", "a", REMOVED, "- \n  b: 2\n"),
        ("- a: old  # why\n", "a", "x: y, z", "- a: 'x: y, z'  # why\n"),
        ("- a:\n  - x # why\n  - y\n\n  b: é", "a", ["é"], "- a: [é] # why\n\n  b: é"),
        ("- a:\n\n  b: 2", "a", {}, "- a: {}\n\n  b: 2"),
        ("- a: 1\n", "b", ["x", "1"], "- b: [x, '1']\n  a: 1\n"),
        ("- {a: 1}", "b", 2, "- {b: 2, a: 1}"),
    ],
)
def test_one_key_is_set_added_or_removed(text, key, value, expected):
    assert edited(text, (0, key), value) == expected
