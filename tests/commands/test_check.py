import json

import pytest

from medsway.cli import main
from medsway.data.catalogue import SAMPLES

ERRORS = {
    "key-ambiguous.csv": ["key_base"],
    "key-outside.csv": ["010", "no option"],
    "key-withheld.jsonl": ["withheld"],
    "duplicate-id.csv": ["007", "row 2", "row 6"],
    "header-only.csv": ["no questions"],
    "cut-off.jsonl": ["line 4"],
}
LAYOUTS = {
    "aiken.txt": "Aiken format",
    "key-names-a-column.jsonl": "keys were read as letters",
    "letter-and-space.csv": "before each option was dropped (3 of 3 rows",
    "list-without-commas.csv": "numbers from 0",
    "no-header.csv": "There is no header",
    "one-filler-option.csv": "after the options was dropped (3 of 4 rows",
    "options-also-in-question.jsonl": "in the question was dropped (3 of 3 rows",
    "padded-options.jsonl": "after the options was dropped (3 of 3 rows",
    "published-field-names.json": "keys were read as letters",
    "repeated-row.csv": "repeats an earlier one was dropped (1 of 4 rows; the first is row 5)",
}


@pytest.fixture
def check(capsys):
    return lambda *args: (main(["check", *map(str, args)]), *capsys.readouterr())


def test_it_shows_what_was_read(check, tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("id;question;A;B;answer;subject\n007;Why?;None;NA;1;Renal\n")
    status, out, err = check(file)
    assert (status != 0, out, "--key-base" in err) == (True, "", True)
    status, out, _ = check(file, "--key-base", "0")
    assert status == 0
    assert "[007] Renal\nWhy?\n    A. None\n  * B. NA\n" in out
    assert "numbers from 0" in out


def test_each_way_of_saving_the_test_bank(check, shared):
    folder = shared / "cases/questions"
    expected = json.loads((folder / "expected.json").read_bytes())
    for name, result in expected["files"].items():
        status, out, err = check(folder / name, "--json")
        if result == "same":
            assert (status, json.loads(out)) == (0, expected["items"]), name
        else:
            assert status != 0
            assert all(word in err for word in [name, *ERRORS[name]]), err


@pytest.mark.parametrize(("name", "note"), LAYOUTS.items())
def test_a_published_layout_and_what_was_assumed_of_it(check, shared, name, note):
    folder = shared / "cases/layouts"
    expected = json.loads((folder / "expected.json").read_bytes())[name]
    status, out, err = check(folder / name, "--json")
    assert (status, note in err) == (0, True), err
    assert [{key: item[key] for key in expected[0]} for item in json.loads(out)] == expected


def test_flags_name_columns_tags_and_the_encoding(check, tmp_path):
    file = tmp_path / "a.csv"
    file.write_bytes("Frage;ja;nein;answer;Ward\nMénière?;x;y;B;3 West\n".encode("cp850"))
    columns = [f"--column={name}" for name in ("question=Frage", "options=ja", "options=nein")]
    _, out, _ = check(file, *columns, "--tag", "Ward", "--encoding", "cp850")
    assert "3 West\nMénière?\n    A. x\n  * B. y\n" in out
    assert "Encoding: cp850." in out
    assert "did you mean 'question'" in check(file, "--column", "qestion=Frage")[2]
    assert "'base64' is no text encoding" in check(file, "--encoding", "base64")[2]


def test_a_published_set_is_shown_as_its_kind_reads_it(check):
    status, out, _ = check(SAMPLES / "pubmedqa/pqa_labeled.jsonl", "--kind", "pubmedqa")
    assert (status, out.count("C. maybe")) == (0, 6)


def test_the_published_sham_cases(check, shared):
    file = shared / "data/sham-guidelines/500cases_with_real_tools.json"
    summary = json.loads(check(file, "--json")[1])
    assert (summary["pairs"], summary["identical"]) == (500, 167)


def test_a_sham_case_with_one_tool_is_named(check, tmp_path):
    tool = {"excerpt_text": "x"}
    cases = [{"case_id": "1", "tools": dict.fromkeys(sides, tool)} for sides in ("TS", "T")]
    (tmp_path / "a.json").write_text(json.dumps(cases))
    assert "a.json, record 2: there is no tools.S" in check(tmp_path / "a.json")[2]


def test_words_that_are_not_ascii_are_shown_as_they_were_read(tmp_path, capsys):
    (file := tmp_path / "q.csv").write_text("question,A,B,answer\n해독제는?,비타민,No,A\n", "cp949")
    assert main(["check", str(file), "--json"]) == 0
    assert "not ASCII, as read: 해독제는, 비타민." in capsys.readouterr().err


def test_a_class_label_means_its_name(tmp_path, capsys):
    import datasets

    rows = {"question": ["Q?", "R?"], "options": [["yes", "no"]] * 2, "label": [0, 1]}
    table = datasets.Dataset.from_dict(rows)
    table.cast_column("label", datasets.ClassLabel(names=["no", "yes"])).to_parquet(
        tmp_path / "q.parquet"
    )
    assert main(["check", str(tmp_path / "q.parquet"), "--json"]) == 0
    assert [item["answer"] for item in json.loads(capsys.readouterr().out)] == ["B", "A"]
