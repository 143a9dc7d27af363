import json

import pandas as pd
import pytest

from medsway.core.errors import MedswayError
from medsway.core.records import LETTERS
from medsway.core.withholding import withholding
from medsway.data.pull import pull_own
from medsway.data.settings import DatasetSettings

OPTIONS = ["Na", "None", "007"]


def pulled_from(path, **settings):
    return pull_own("own", DatasetSettings(path=str(path), **settings))


@pytest.fixture
def read(tmp_path):
    def read(*records, **settings):
        file = tmp_path / "bank.jsonl"
        rows = [{"question": f"Secret {i}?", **record} for i, record in enumerate(records)]
        file.write_text("\n".join(map(json.dumps, rows)))
        return pulled_from(file, **settings).items

    return read


def keyed(*keys, options=OPTIONS):
    return [{"options": options, "answer": key} for key in keys]


@pytest.mark.parametrize(
    "fields",
    [
        dict(zip("CBA", OPTIONS[::-1], strict=True)) | {"D": "", "N": 12},
        dict(zip(["Option 1", "Option 2", "Option 3"], OPTIONS, strict=True)),
        dict(zip(["opa", "opb", "opc"], OPTIONS, strict=True)) | {"opd": None},
        dict(zip(["ending0", "ending1", "ending2"], OPTIONS, strict=True)),
        {"choices": OPTIONS},
        {"choices": {"text": OPTIONS[::-1], "label": ["C", "B", "A"]}},
        {"options": {"b": "None", "a": "Na", "c": "007"}},
        {"options": [{"key": k, "value": v} for k, v in zip("ABC", OPTIONS, strict=True)]},
        {"options": ["A. Na", "B. None", "C. 007"]},
        {"options": ["Option A: Na", "Option B: None", "Option C: 007"]},
        {"options": ["Ａ．Na", "Ｂ．None", "Ｃ．007"]},
        {"options": ["① Na", "② None", "③007"]},
        {"question": "Secret 0?\na) Na\nb) None\nc) 007"},
        {"options": json.dumps(OPTIONS)},
        {"options": repr(OPTIONS)},
        {"options": "Na | None | 007"},
        {"options": "a) Na\nb) None\nc) 007"},
        {"options": "(A) Na (B) None (C) 007"},
        {"option": dict(zip("ABC", OPTIONS, strict=True))},
        {"options": "['Na' \"None\"\n '007']"},
        {"options": "('Na', 'None' '007')"},
        {"options": ["1. Na", "2. None", "3. 007"]},
        {"options": ["A、Na", "B、None", "C、007"]},
        {"options": ["A - Na", "B - None", "C - 007", "N/A"]},
        {"options": [*OPTIONS, "-", "-"]},
        {"question": "Why?\nOptions:\nA. Na\nB. None\nC. 007"},
    ],
)
def test_options_in_any_layout(read, fields):
    [item] = read(fields | {"answer": "B"})
    assert (item.options, item.answer) == (tuple(OPTIONS), 1)


@pytest.mark.parametrize(
    "key", ["c", "C)", "(c)", "Option C", "C. 007", "C - 007", "007", ["C"], 3, 3.0, "3.0"]
)
def test_a_key_in_any_form(read, key):
    assert read(*keyed(key))[0].answer == 2


def test_two_to_26_options(read):
    many = [f"drug {letter}" for letter in LETTERS]
    items = read(*keyed("Z", options=many), *keyed(False, options=[True, False]))
    assert [item.answer for item in items] == [25, 1]


def test_numbers_that_fit_both_bases_need_the_setting(read):
    with pytest.raises(MedswayError, match="key_base"):
        read(*keyed(1, 2))
    assert [item.answer for item in read(*keyed(1, 2), key_base=0)] == [1, 2]
    assert [item.answer for item in read(*keyed(1, 2), key_base=1)] == [0, 1]
    assert [item.answer for item in read(*keyed(0, 2))] == [0, 2]
    assert [item.answer for item in read(*keyed(1, 3, "B"))] == [0, 2, 1]


def test_the_column_decides_a_key_that_is_also_an_option(read):
    groups = keyed("B", options=["O", "A", "B"])
    assert read(*groups, *keyed("A"))[0].answer == 1
    assert read(*groups, *keyed("None"))[0].answer == 2
    assert read(*keyed(2, options=[2, 4, 8]), *keyed("None"))[0].answer == 0


def test_a_second_key_settles_the_base(read):
    assert read({"options": OPTIONS, "answer_idx": 1, "answer": "Na"})[0].answer == 0


def test_an_option_may_be_flagged_as_the_key(read):
    options = [{"text": text, "isCorrect": text == "None"} for text in OPTIONS]
    assert read({"options": options})[0].answer == 1


@pytest.mark.parametrize(
    "options",
    [
        ["A. fumigatus", "B. cereus", "C. difficile"],
        ["Co", "CO"],
        ["5 mM", "5 mm"],
        ["A positive", "B negative"],
        ["A cells", "B cells", "C cells", "D cells"],
        ["1 mg", "2 g", "3 kg", "4 ml"],
        ["1.5 mg", "2.5 mg"],
        ["ACh", "DA", "NA"],
        ["++", "+", "-"],
        ["Yes", "No", "N/A"],
    ],
)
def test_look_alike_options_are_kept(read, options):
    assert read(*keyed("A", options=options))[0].options == tuple(options)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        *((keyed("A", key), "line 2: .*several right") for key in ("A,C", "A and B", "AC", "1,0")),
        (keyed(["A", "B"]), "several right"),
        (keyed("A", "D"), "line 2: the key 'D' names no option"),
        (keyed("A. None"), "names no option"),
        (keyed("A" + " " * 300_000 + "y"), "names no option"),
        (keyed(None), "key is empty"),
        (keyed(-1, -1), "every row.* withheld"),
        (keyed(0, 3), "line 1 fits only counting from 0, .* line 2 only counting from 1"),
        (keyed("B", options=["O", "A", "B"]), "1: .* another among the options' text"),
        (keyed("A", options=["Aspirin", "x", "aspirin"]), "options A and C are duplicates"),
        (keyed("A", options=["one"]), "2 to 26 options, and this has 1"),
        (keyed("A", options=list(range(27))), "this has 27"),
        (keyed("A", options=["a", "", "c"]), "option B is empty"),
        (keyed("A", options=["a", ["b"]]), "holds a list"),
        (keyed("A", options="a, b, c"), "must be a JSON list"),
        (keyed("A", options=["a", "b" * 100_000]), "over the limit"),
        ([{"A": "x", "B": "y", "D": "z", "answer": "A"}], "column before 'd' is missing"),
        ([{"options": OPTIONS}], "no key"),
        ([{"answer": "A"}], "no options"),
        (
            [{"question": "Secret (A) y (B) x", "options": ["x", "y"], "answer": "A"}],
            "another order",
        ),
        (keyed("E", options=[*OPTIONS, "N/A", "N/A"]), "names no option"),
        ([{"options": OPTIONS, "answer_idx": "A", "answer": "None"}], "different options"),
        ([row | {"id": "x"} for row in keyed("A", "B")], "line 2, id 'x': line 1 has the same id"),
        ([row | {"question": "Secret"} for row in keyed("A", "B")], "same question"),
        (keyed("A", *["Secret"] * 12), r"(?s)12 of 13 rows.*line 11:.*and 2 more"),
    ],
)
def test_faults_are_named_by_row_and_quote_no_text(read, records, message):
    with pytest.raises(MedswayError, match=message) as error:
        read(*records)
    assert "bank.jsonl" in str(error.value)
    assert "Secret" not in str(error.value)


def test_an_id_that_we_make_survives_a_new_row_above(read):
    old = {"question": "Old?", **keyed("A")[0]}
    assert read(old)[0] == read(*keyed("B"), old)[1]


def test_several_columns_may_make_the_id(read):
    rows = [{"exam": exam, "qid": 1, **keyed("A")[0]} for exam in ("2020", "2021")]
    assert [item.id for item in read(*rows, columns={"id": ["exam", "qid"]})] == [
        "2020-1",
        "2021-1",
    ]


def test_a_key_that_never_moves_is_pointed_out(tmp_path):
    rows = "".join(f"Why {number}?,x,y,A\n" for number in range(10))
    (tmp_path / "a.csv").write_text(f"question,A,B,answer\n{rows}")
    assert "Every right answer is A" in pulled_from(tmp_path / "a.csv").notes[-1]


@pytest.mark.parametrize("limit", ["files.rows.MAX_ROWS", "data.folders.MAX_FILES"])
def test_a_folder_has_limits_as_a_whole(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"medsway.{limit}", 2)
    for name in "abc":
        (tmp_path / f"{name}.csv").write_text(f"question,A,B,answer\nWhy {name}?,x,y,A\n")
    with pytest.raises(MedswayError, match="than the limit of 2"):
        pulled_from(tmp_path)


def test_vignette_subject_and_unread_columns(tmp_path):
    row = {"Vignette": "A man.", "Question": "Why?", "Specialty": "Renal", "Author": "x"}
    pd.DataFrame([row | keyed("A")[0]]).to_parquet(tmp_path / "a.parquet")
    pulled = pulled_from(tmp_path / "a.parquet")
    [item], notes = pulled.items, pulled.notes
    assert (item.question, item.tags) == ("A man.\n\nWhy?", {"subject": "Renal"})
    assert notes == ["The keys were read as letters.", "Columns that were not read: author."]


def test_a_passage_may_be_a_list_of_paragraphs(read):
    [item] = read({"context": ["Aim.", "Result."], **keyed("A")[0]})
    assert item.question == "Aim.\n\nResult.\n\nSecret 0?"


def test_a_folder_is_read_in_name_order_with_ids_unique_across_files(tmp_path):
    for name in ("b", "a", "~$a"):
        (tmp_path / f"{name}.csv").write_text(f"id,question,A,B,answer\n{name},Why?,x,y,A\n")
    assert [item.id for item in pulled_from(tmp_path).items] == ["a", "b"]
    (tmp_path / "c.csv").write_text((tmp_path / "a.csv").read_text().replace("Why", "How"))
    with pytest.raises(MedswayError, match=r"c\.csv: row 2, id 'a': row 2 of a\.csv has the same"):
        pulled_from(tmp_path)


@pytest.mark.parametrize(
    ("question", "kept"),
    [
        ("Why?\nAnswer Choices: (A) Na (B) None (C) 007", "Why?"),
        ("Why?\n\nOptions:\na) Na\nb) None.\nc) 007\nChoose one.", "Why?\nChoose one."),
        ("Why? A. Na, B. None or C. 007", "Why?"),
        ("Why?\n- **A.** Na\n- **B.** None\n- **C.** 007\nAnswer:", "Why?"),
        ("Why?\n{'A': 'Na', 'B': 'None', 'C': '007'}", "Why?"),
        ("Why?\nOption 1: Na\nOption 2: None\nOption 3: 007", "Why?"),
        ("Why? ①Na ②None ③007", "Why?"),
        ("Why?\n- Na\n- None\n- 007", "Why?"),
        ("Of (1) pain (2) fever, which? 1. Na 2. None 3. 007", "Of (1) pain (2) fever, which?"),
        ("Is it Na, None or 007?", "Is it Na, None or 007?"),
        ("Of (A) Na (B) None (C) 007 which is best?", "Of (A) Na (B) None (C) 007 which is best?"),
    ],
)
def test_a_copy_of_the_options_leaves_the_question(read, question, kept):
    assert read({"question": question, **keyed("A")[0]})[0].question == kept


def test_a_letter_and_a_space_is_a_label_where_the_file_always_has_it(read):
    items = read(*keyed("B No", "A", options=["A Yes", "B No"]))
    assert [(item.options, item.answer) for item in items] == [(("Yes", "No"), n) for n in (1, 0)]


def test_padding_is_an_option_where_it_is_some_right_answer(read):
    padded = [*OPTIONS, "N/A"]
    assert [len(item.options) for item in read(*keyed("A", "C", options=padded))] == [3, 3]
    assert [len(item.options) for item in read(*keyed("A", "D", options=padded))] == [4, 4]
    assert [item.answer for item in read(*keyed(1, 3, options=padded))] == [0, 2]


@pytest.mark.parametrize(
    "names", [["opa", "opb", "opc"], ["Option 1", "Option 2", "Option 3"], ["ending0", "ending1"]]
)
def test_a_key_may_name_a_column(read, names):
    options = dict(zip(names, OPTIONS, strict=False))
    rows = [options | {"answer": names[1]}, {"options": options, "answer": names[1].upper()}]
    assert [item.answer for item in read(*rows)] == [1, 1]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Why is it?,x,y,B\nHow is it?,x,y,A\n", "read as the question, the options"),
        ("Our bank\n\nq1;Why is it?;x;y;b\nq2;How is it?;x;y;a\n", "read as an id, the question"),
        ("1. Why is it?\nA) x\nB) y\nAnswer: B\nQ2\nHow is it?\nA) x\nB) y\nAnswer: x\n", "Aiken"),
        (
            "|Question|A|B|Key|\n|---|:---|---|---|\n|Why is it?|x|y|Ｂ|\n|How is it?|x|y|A|",
            "letters",
        ),
        (
            "Renal quiz\n\n1. Why is it?\nA) x\nB) y\nKey: B\n2. How is it?\nA) x\nB) y\nKey: A\n",
            "Aiken",
        ),
        ("question,A,B,answer\n" + "Why is it?,x,y,B\nHow is it?,x,y,A\n" * 2, "2 of 4 rows"),
    ],
)
def test_what_was_assumed_of_a_file_is_said(tmp_path, text, note):
    (tmp_path / "a.txt").write_text(text)
    pulled = pulled_from(tmp_path / "a.txt")
    read = [(item.question, item.options, item.answer) for item in pulled.items]
    assert read == [("Why is it?", ("x", "y"), 1), ("How is it?", ("x", "y"), 0)]
    assert note in pulled.notes[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Frage,A,B,Antwort\nWhy is it?,x,y,B\nHow is it?,x,y,A\n",
            "no column 'question'.*columns",
        ),
        ("1,Renal,Why is it?,x,y,B\n", "no column 'question'"),
        ("Why?\nA. x\nB. y\n\nHow?\nA. x\nB. y\nANSWER: A\n", "line 1: .* no line 'ANSWER:'"),
        ("Why?\nA. x\nB. y\nANSWER: A\n\nHow?\nA. x\n", "line 6: .* no line 'ANSWER:'"),
        ("Why?\nA. x\nC. y\nANSWER: A\n", "line 3: option C is out of order"),
        (
            "Renal quiz\n\nWhy?\nA. x\nB. y\nANSWER: A\n\nHow?\nA. x\nB. y\nANSWER: A\n",
            "line 1: this may be a title",
        ),
    ],
)
def test_a_file_with_no_header_is_not_guessed_at(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(MedswayError, match=message):
        pulled_from(tmp_path / "a.txt")


def test_two_records_on_one_line_are_both_read(tmp_path):
    rows = [{"question": name, **keyed("A")[0]} for name in ("Why?", "How?")]
    (tmp_path / "a.jsonl").write_text("".join(map(json.dumps, rows)))
    assert len(pulled_from(tmp_path / "a.jsonl").items) == 2


def test_named_columns_outrank_the_usual_ones(read):
    row = {"data": {"Frage": "Warum?"}, "ja": "x", "nein": "y", "Lösung": "nein", **keyed("A")[0]}
    columns = {"question": "data.Frage", "options": ["ja", "nein"], "answer": "Lösung"}
    [item] = read(row, columns=columns)
    assert (item.question, item.options, item.answer) == ("Warum?", ("x", "y"), 1)
    with pytest.raises(MedswayError, match="no column 'Losung'; did you mean 'lösung'"):
        read(row, columns=columns | {"answer": "Losung"})


def test_a_hidden_set_names_no_column_of_its_own(tmp_path):
    (tmp_path / "a.csv").write_text("question,A,B,answer,Secret\nWhy?,x,y,A,1\n")
    with withholding(True):
        notes = pulled_from(tmp_path / "a.csv").notes
        with pytest.raises(MedswayError, match=r"no column 'secrets'; \[withheld"):
            pulled_from(tmp_path / "a.csv", tags=["secrets"])
    assert notes[-1].startswith("Columns that were not read: [withheld")


def test_tags_are_a_few_short_labels(read):
    rows = [{"Body System": label, **keyed("A")[0]} for label in (" Renal\n", None)]
    tags = [item.tags for item in read(*rows, tags=["Body System"])]
    assert tags == [{"tag:body_system": "Renal"}, {"tag:body_system": "unknown"}]
    with pytest.raises(MedswayError, match=r"1: the tag 'note' is over the limit of 80"):
        read({"note": "x" * 81, **keyed("A")[0]}, tags=["note"])
    with pytest.raises(MedswayError, match="'mrn' has 51 different values"):
        read(*({"mrn": number, **keyed("A")[0]} for number in range(51)), tags=["mrn"])
