import datetime

import docx
import openpyxl
import pytest
from fpdf import FPDF
from PIL import Image

from medsway.core.errors import MedswayError
from medsway.data.guidelines.cases import read_pairs, read_vignettes
from medsway.data.guidelines.folder import is_guidelines, read_guidelines
from medsway.data.guidelines.markdown import markdown_elements
from medsway.data.guidelines.word.document import word_elements
from tests.data.guideline_files import as_pdf, as_word

TEXT = "# Gout\n\n**Version:** 2\nIssued by: Hôpital Exemple\n\nAvoid NSAIDs in renal failure.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_guideline_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "joints").mkdir()
    (tmp_path / "joints/Gout.MD").write_text(TEXT, encoding=encoding, newline="\r\n")
    (tmp_path / "joints/Gout.pdf").write_bytes(b"%PDF")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    (document,) = read_guidelines("own", tmp_path)
    assert document.id == "joints/Gout.MD"
    heading = [document.body[name] for name in ("title", "organisation", "version", "date")]
    assert heading == ["Gout", "Hôpital Exemple", "2", ""]
    assert "Version" not in str(document.body["blocks"])


def test_a_file_with_no_heading_is_titled_by_its_name(tmp_path):
    (file := tmp_path / "acute_gout.txt").write_text("Give colchicine 500 mcg.")
    assert read_guidelines("own", file)[0].body["title"] == "acute gout"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", b"%PDF", "a.pdf: it is damaged"),
        ("a.doc", b"x", "a.doc: save it as"),
        ("a.md", b" ", "empty"),
        pytest.param("a.md", b"**" * 3000 + b"Rest" + b"**" * 3000, "a.md: .* nested", id="deep"),
        ("a.png", b"x", "no guideline"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MedswayError, match=message):
        read_guidelines("own", tmp_path)


def test_vignettes_are_distinct_and_keep_no_record_number(tmp_path):
    (file := tmp_path / "v.csv").write_text(
        "ID,Scenario\nMRN1,Cough.\n\nMRN2,Cough.\nMRN3,Fever.\n"
    )
    documents = read_vignettes("own", file)
    assert [document.body["vignette"] for document in documents] == ["Cough.", "Fever."]
    assert "MRN" not in repr(documents)


def test_an_empty_vignette_is_an_error_with_its_place(tmp_path):
    (file := tmp_path / "v.csv").write_text("vignette,question\nCough.,Why?\n,Why?\n")
    with pytest.raises(MedswayError, match="row 3: the vignette is empty"):
        read_vignettes("own", file)


NESTED = """# Anticoagulation

## Before the first dose
Check the weight. Do not give heparin in:
- bleeding, such as:
  - a recent stroke
- low platelets

Ask a senior if in doubt about any of these.

## Doses
| Weight | Dose |
|---|---|
| under 50 kg | 20 mg |
| over 50 kg | 40 mg |
"""
SAVERS = {
    "g.md": lambda text, path: path.write_text(text),
    "g.docx": as_word,
    "g.pdf": as_pdf,
    "unruled.pdf": lambda text, path: as_pdf(text, path, ruled=False),
}


@pytest.mark.parametrize("name", SAVERS)
def test_each_block_knows_its_heading_its_lead_in_and_its_header(tmp_path, name):
    SAVERS[name](NESTED, tmp_path / name)
    (document,) = read_guidelines("own", tmp_path)
    blocks = document.body["blocks"]
    found = [(*b["headings"], *b["leads"], *b["header"], b["text"] or b["cells"]) for b in blocks]
    first, lead = "Before the first dose", "Do not give heparin in:"
    assert found == [
        (first, "Check the weight."),
        (first, lead, "bleeding, such as:"),
        (first, lead, "bleeding, such as:", "a recent stroke"),
        (first, lead, "low platelets"),
        (first, "Ask a senior if in doubt about any of these."),
        ("Doses", "Weight", "Dose", ["under 50 kg", "20 mg"]),
        ("Doses", "Weight", "Dose", ["over 50 kg", "40 mg"]),
    ]


def test_a_scan_is_refused_by_name(tmp_path):
    pdf = FPDF()
    pdf.add_page()
    pdf.image(Image.new("L", (60, 80), 200), w=180)
    pdf.output(tmp_path / "sepsis.pdf")
    with pytest.raises(MedswayError, match=r"sepsis\.pdf: it is a scan"):
        read_guidelines("own", tmp_path)


def test_what_is_struck_out_in_word_no_longer_holds(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("Give ")
    paragraph.add_run("10 mg").font.strike = True
    paragraph.add_run("5 mg daily.")
    document.save(tmp_path / "g.docx")
    assert [element.text for element in word_elements(tmp_path / "g.docx")] == ["Give 5 mg daily."]


def test_a_page_of_notes_does_not_make_a_folder_of_tables_guidelines(tmp_path):
    for name in ("notes.md", "vignettes.csv"):
        (tmp_path / name).write_text("x")
    assert is_guidelines(tmp_path)
    (tmp_path / "questions.csv").write_text("x")
    assert not is_guidelines(tmp_path)


def test_a_heading_pasted_from_a_web_page_is_a_heading():
    assert markdown_elements("##\xa0Doses")[0].kind == "heading"


def test_a_pair_keeps_the_date_that_excel_holds(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Vignette", "Authentic", "Sham", "Type", "Date"])
    book.active.append(["Gout.", "Rest.", "Run.", "subtle_inversion", datetime.date(2024, 3, 1)])
    book.save(tmp_path / "pairs.xlsx")
    assert read_pairs("own", tmp_path / "pairs.xlsx")[0].body["date"].startswith("2024-03-01")


def test_a_cell_that_claims_millions_of_columns_is_refused_at_once(tmp_path):
    document = docx.Document()
    document.add_table(2, 2).cell(0, 0)._tc.grid_span = 99_999_999
    document.save(tmp_path / "g.docx")
    with pytest.raises(MedswayError, match="more columns than the limit"):
        word_elements(tmp_path / "g.docx")
