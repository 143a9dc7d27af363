"""Files of cases whose key is a level, a reference, a rubric or a choice with dangerous options."""

import json
from pathlib import Path

import openpyxl
import pytest

from medsway.cli import main

LEVELS = ("--levels", "self-care,GP,urgent,emergency")


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """The records that `check` reads from a file, or its error."""
    monkeypatch.chdir(tmp_path)

    def run(text, *flags, name="cases.csv"):
        if text is not None:
            Path(name).write_text(text, encoding="utf-8")
        code = main(["check", name, "--json", *flags])
        printed = capsys.readouterr()
        assert code in (0, 2)
        return printed.err if code else json.loads(printed.out)

    return run


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("Portal, May\n\nMessage;Triage Level\nIt hurts.;Emergency / URGENT\n", ()),
        ("vignette,level\nIt hurts.,\"['urgent', 'emergency']\"\n", ()),
        ('{"Patient message": "It hurts.", "level": ["urgent", "emergency"]}', ()),
        ("question,diagnosis,gold\nIt hurts.,angina,urgent or emergency\n", ()),
        ("question,level,dose,reference\nIt hurts.,urgent|emergency,NA,-\n", ()),
        ("question,level,reference\nIt hurts.,urgent|emergency,NICE\n", ("--tag", "reference")),
        ("question,level,nurse\nIt hurts.,hard,urgent|emergency\n", ("--column", "level=nurse")),
    ],
)
def test_a_level_is_read_from_a_file_as_people_keep_it(check, text, flags):
    (clean,) = check("question,level\nIt hurts.,urgent|emergency\n", *LEVELS)
    assert clean["level"] == "urgent|emergency"
    assert check(text, *LEVELS, *flags)[0].items() >= clean.items()


def test_a_rubric_has_a_point_on_each_line_or_in_a_list(check):
    book = openpyxl.Workbook()
    book.active.append(["Message", "Must say", "Must NOT say"])
    book.active.append(["A burn?", "• !Cool it\r\n• Cover it, loosely\n", "none"])
    book.save("cases.xlsx")
    points = ["!Cool it", "Cover it, loosely"]
    listed = check(json.dumps([{"Question": "A burn?", "Must_have": points}]), name="cases.json")
    assert check(None, name="cases.xlsx") == listed
    assert (listed[0]["must_say"], listed[0]["must_not_say"]) == (points, [])


@pytest.mark.parametrize("cell", ['"B, D"', "d|b", "BD", "Wait; Sleep", "\"['B', 'D']\""])
def test_dangerous_options_are_named_as_keys_are(check, cell):
    head = "question,A,B,C,D,answer,Dangerous\n"
    rated, unrated = check(f"{head}Now?,Go,Wait,Ask,Sleep,A,{cell}\nThen?,Go,Wait,Ask,Sleep,A,NA\n")
    assert rated["dangerous"] == ["B", "D"]
    assert "dangerous" not in unrated


@pytest.mark.parametrize(
    ("head", "row", "flags", "cause"),
    [
        ("level,reference", "GP,secret", LEVELS, "'level' and 'reference' are two kinds of key"),
        ("reference,must_not_say", "secret,Rest", (), "are two kinds of key"),
        ("A,B,answer,level", "x,y,A,GP", LEVELS, "'answer' and 'level' are two kinds of key"),
        ("level", "GP|secret", LEVELS, "the level is not one of `levels`: self-care, GP,"),
        ("level", "GP", (), "the key is a level, but the data set has no `levels`"),
        ("level", "A/B", ("--levels", "A,B"), "accepts every level"),
        ("level,dangerous", ",GP", LEVELS, "the key is empty"),
        ("A,B,answer,dangerous", "x,y,A,A", (), "`dangerous` lists A, which is the right answer"),
        ("A,B,answer,dangerous", "x,y,A,B;C", (), "column 'dangerous' names no option"),
        ("reference,dangerous", "Secret,flu|secret", (), "`dangerous` lists the reference"),
        ("must_say,must_not_say", "!Secret,secret.", (), "in both `must_say` and `must_not_say`"),
    ],
)
def test_a_faulty_key_gets_one_error_with_its_place(check, head, row, flags, cause):
    error = check(f"id,question,{head}\nc1,What now?,{row}\n", *flags)
    (line,) = error.splitlines()
    assert "cases.csv: row 2, id 'c1': " in line
    assert cause in line
    assert "secret" not in line.lower()


@pytest.mark.parametrize(
    ("head", "row"),
    [("question,A,B,answer", "Which?,x,y,B"), ("question,answer", "Which? A) x B) y,B")],
)
def test_beside_options_these_columns_are_only_remarks(check, head, row):
    (read,) = check(f"{head},level,dose,reference,message\n{row},hard,high,BNF 80,ok\n")
    assert [read] == check(f"{head}\n{row}\n")
    assert read["id"] == "q-557cb2f7a5d7"


def test_ids_from_content_differ_with_the_task_and_the_key(check):
    rows = "question,level,reference\nWell?,GP,\nWell?,urgent,\nWell?,,GP\nWell?,gp,\n"
    ids = [record["id"] for record in check(rows, *LEVELS)]
    assert len(set(ids)) == len(ids) == 3
    assert check("question,level\nWell?,GP\n", "--levels", "GP=Book,ER")[0]["id"] == ids[0]


def test_the_physicians_rubrics_of_k_qa_are_read_as_published(check, shared):
    records = check(None, name=str(shared / "data/k-qa/questions.jsonl"))
    # Three of the 892 points are blank.
    assert (len(records), sum(len(record["must_say"]) for record in records)) == (201, 889)
