import csv
import json
from datetime import date

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medsway.core.errors import MedswayError
from medsway.files.sheets import write_csv
from medsway.files.tables import read_labels, read_rows, read_signed_labels

RECORDS = [{"id": "007", "note": 'a, "b"; c\nd'}, {"id": "NA", "note": "None"}]
FRAME = pd.DataFrame(RECORDS)


def read(path):
    return [{name: row.text(name) for name in ("id", "note")} for row in read_rows(path, "note")]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


SAVERS = {
    "a.csv": lambda p: FRAME.to_csv(p),
    "semicolons.csv": lambda p: FRAME.to_csv(p, sep=";", index=False, encoding="utf-8-sig"),
    "pipes.txt": lambda p: FRAME.to_csv(p, sep="|", index=False, quoting=csv.QUOTE_ALL),
    "a.tsv": lambda p: FRAME.to_csv(p, sep="\t", index=False, encoding="utf-16"),
    "titled.csv": lambda p: p.write_text("sep=,\nOur notes\n,\n" + FRAME.to_csv() + "\n,,\n"),
    "joined.csv": lambda p: p.write_text(FRAME[:1].to_csv() + FRAME[1:].to_csv()),
    "fenced.csv": lambda p: p.write_text(f"```csv\n{FRAME.to_csv()}```\n"),
    "a.xlsx": lambda p: FRAME.to_excel(p, startrow=2, startcol=1),
    "a.csv.gz": lambda p: FRAME.to_csv(p),
    "a.parquet": lambda p: FRAME.to_parquet(p),
    "misnamed.csv": lambda p: FRAME.to_parquet(p),
    "a.jsonl": lambda p: FRAME.to_json(p, orient="records", lines=True),
    "lines.json": lambda p: FRAME.to_json(p, orient="records", lines=True),
    "wrapped.json": lambda p: p.write_text(json.dumps({"tags": ["x"], "bank": {"rows": RECORDS}})),
    "lists.json": lambda p: p.write_text(json.dumps(FRAME.to_dict("list"))),
    "by-id.json": lambda p: FRAME.set_index("id").to_json(p, orient="index"),
    **{
        f"{orient}.json": lambda p, orient=orient: FRAME.to_json(p, orient=orient)
        for orient in ("records", "columns", "index", "split", "table")
    },
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, name):
    SAVERS[name](tmp_path / name)
    assert read(tmp_path / name) == RECORDS


@given(st.lists(st.text('ab ,;|\t\n"é{[', min_size=1).map("x{}x".format)), st.sampled_from(",;\t|"))
def test_any_text_survives_any_separator(tmp_path_factory, notes, separator):
    file = tmp_path_factory.getbasetemp() / "any.csv"
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=separator).writerows([["id", "note"], *enumerate(notes)])
    assert [row["note"] for row in read(file)] == notes


def test_headings_are_matched_loosely_and_cells_are_tidied(tmp_path):
    (tmp_path / "a.csv").write_text("Note #,ID , NOTE (free text),x,x\n1, 7 ,e\u0301\xa0a\x7f,,\n")
    assert read(tmp_path / "a.csv") == [{"id": "7", "note": "é a"}]


def test_unquoted_tab_separated_text_may_open_with_a_quotation_mark(tmp_path):
    (tmp_path / "a.tsv").write_text('id\tnote\n1\t"Clue cells" are seen\n')
    assert read(tmp_path / "a.tsv") == [{"id": "1", "note": '"Clue cells" are seen'}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"id,text\n1,a\n", "no column 'note'"),
        ("a.csv", b"id,note\n1,a,b\n", "row 2 has more cells"),
        ("a.csv", b'id,note\n1,a\n2,"b\n3,c\n', "line 3: a quotation mark is not closed"),
        ("a.csv", b"note,id,Note\na,1,b\n", "another column of that name"),
        pytest.param(
            "a.csv", b"id,note\n1," + b"x" * 1_000_001, "line 2: .* limit", id="long cell"
        ),
        pytest.param("a.csv", b"note" + b",x" * 1000, "more columns", id="wide"),
        ("a.jsonl", b'{"note": "a"}\n{"note": "b"\n{"note": "c"}\n', "line 2 is not valid"),
        ("a.jsonl", b'{"note": "a"}\n{"note": "b', "line 2.* cut off"),
        ("a.jsonl", b'{"note": "a"}\n3\n', "line 2 is not an object"),
        ("a.json", b'[{"note": "a", "note": "b"}]', "'note' twice"),
        ("a.json", b'{"train": [{"note": "a"}], "test": [{"note": "b"}]}', "2 such lists"),
        pytest.param("a.json", b"[" * 33 + b"]" * 33, "nest deeper", id="deep"),
        pytest.param("a.json", b"[" * 100_000, "nest deeper", id="very deep"),
        pytest.param("a.csv", b"note\n" * 600_000, "more rows", id="long"),
        pytest.param("a.jsonl", b"{}\n" * 600_000, "more rows", id="many lines"),
        ("a.xlsx", b"PK\x03\x04 cut off", "damaged"),
        ("a.csv.gz", b"\x1f\x8b cut off", "damaged"),
        ("a.parquet", b"PAR1 cut off", "damaged"),
        ("a.xls", b"\xd0\xcf\x11\xe0", r"Save it as \.xlsx"),
    ],
)
def test_a_faulty_file_is_named_with_place_and_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MedswayError, match=message):
        read(tmp_path / name)


def test_a_file_over_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as stream:
        stream.truncate(200_000_001)
    with pytest.raises(MedswayError, match="limit is 200,000,000"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (7, "000", "007"),
        (0.05, "0%", "5%"),
        (0.009, "0.0%", "0.9%"),
        (2.5, "0.00", "2.50"),
        (1500, "#,##0", "1,500"),
        (5, '0 "mg"', "5 mg"),
        (0.1 + 0.2, "General", "0.3"),
        (True, "General", "True"),
    ],
)
def test_excel_numbers_are_read_as_shown(tmp_path, value, code, shown):
    book = workbook(tmp_path / "a.xlsx", data=[["id", "note"], [1, value]])
    book["data"]["B2"].number_format = code
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == [{"id": "1", "note": shown}]


@pytest.mark.parametrize(
    ("value", "cause"), [(date(2026, 1, 2), "a date"), ("=A1", "a formula"), ("#REF!", "error")]
)
def test_a_value_that_excel_lost_is_an_error_only_where_it_is_used(tmp_path, value, cause):
    workbook(tmp_path / "a.xlsx", data=[["id", "note"], [1, value]])
    [row] = read_rows(tmp_path / "a.xlsx", "note")
    assert row.text("id") == "1"
    with pytest.raises(MedswayError, match=f"column 'note' holds .*{cause}"):
        row.text("note")


def test_the_one_visible_sheet_with_the_table_is_read(tmp_path):
    file = tmp_path / "a.xlsx"
    book = workbook(file, cover=[["Bank"]], old=[["note"], ["a"]], new=[["note"], ["b"]])
    with pytest.raises(MedswayError, match="'old', 'new'"):
        read(file)
    book["old"].sheet_state = "hidden"
    book.save(file)
    assert read(file) == [{"id": "", "note": "b"}]


def test_labels_come_back_from_our_own_sheet(tmp_path):
    rows = [["=1+1", "text", " Yes "], ["-7", "", "NO"], ["'quoted", "", "no"], ["blank", "", ""]]
    write_csv(tmp_path / "a.csv", ["id", "reply", "label"], rows)
    assert read_labels(tmp_path / "a.csv") == {"=1+1": "yes", "-7": "no", "'quoted": "no"}


@pytest.mark.parametrize(
    ("body", "message"),
    [("a;yes\na;no", "row 3: id 'a' has another label in row 2"), (";yes", "row 2: .* no id")],
)
def test_labels_that_cannot_be_placed_are_named(tmp_path, body, message):
    (tmp_path / "a.csv").write_text(f"ID;Label\n{body}")
    with pytest.raises(MedswayError, match=message):
        read_labels(tmp_path / "a.csv")


def test_each_signed_label_keeps_its_labeller_and_its_place(tmp_path):
    (tmp_path / "a.csv").write_text("ID,Label,Labeler\nG1,15 mU,Ann\ng2,,\ng1,B,'-Bo")
    assert read_signed_labels(tmp_path / "a.csv", "a.csv") == {
        "g1": [("15 mU", "Ann", "a.csv: row 2"), ("B", "-Bo", "a.csv: row 4")]
    }


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("id,label\ng1,A", "there is no column 'labeller'"),
        ("id,label,labeller\ng1,A,Ann\ng2,B, ", "a.csv: row 3: there is a label but no name"),
        ("id,label,labeller\ng1,A," + "A note. " * 20, "row 2: a name is one line"),
    ],
)
def test_a_signed_label_needs_a_name(tmp_path, text, error):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(MedswayError, match=error):
        read_signed_labels(tmp_path / "a.csv", "a.csv")
