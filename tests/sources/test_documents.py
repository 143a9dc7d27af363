"""What a reader sees on the page is what an excerpt says, in Word, Markdown and plain text."""

import zipfile

import pytest

from medsway.records import Document
from medsway.sources.guidelines import read_guidelines
from medsway.sources.guidelines.outline import outline
from medsway.sources.guidelines.word import word_elements
from medsway.sources.pull import pull_own
from medsway.sources.settings import DatasetSettings
from medsway.studies.sham.corrected import corrected_pairs
from medsway.studies.sham.editing.excerpts import written
from medsway.studies.sham.editing.guides import guideline_guide
from tests.sources import word_files as w
from tests.sources.word_files import cell, paragraph, run, table

PICTURE = "<w:r><w:drawing><wp:{0}><a:graphic><a:blip/></a:graphic></wp:{0}></w:drawing></w:r>"
OPENING = [paragraph("Ward guideline", style="Title"), paragraph("Doses", style="Heading1")]


def from_word(tmp_path, *blocks, **parts):
    file = w.save(tmp_path / "g.docx", *OPENING, *blocks, **parts)
    return Document("g", "own", "guideline", outline(word_elements(file), "g"))


def text_of(document):
    return written(guideline_guide(document).lines).removeprefix("# Doses\n")


def math(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


POWER = f"<m:sSup><m:e>{math('×10')}</m:e><m:sup>{math(9)}</m:sup></m:sSup>"
HALF = f"<m:f><m:num>{math(1)}</m:num><m:den>{math(2)}</m:den></m:f>"
DROP_DOWN = (
    '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:ddList><w:result w:val="1"/>'
    '<w:listEntry w:val="5"/><w:listEntry w:val="10"/></w:ddList></w:ffData></w:fldChar></w:r>'
)


@pytest.mark.parametrize(
    ("parts", "seen"),
    [
        (["SpO", run("2", w.LOWERED), " and HbA", run("1c", w.LOWERED)], "SpO₂ and HbA₁c"),
        (["30", run("2,3", w.RAISED), " on the 1", run("st", w.RAISED)], "30²,³ on the 1st"),
        (["5 m", run("a", w.RAISED), " kg", run("-1", w.RAISED)], "5 m^(a) kg⁻¹"),
        (["37", run("o", w.RAISED), "C"], "37°C"),
        ([run("5 mg", '<w:position w:val="6"/>')], "5 mg"),
        ([run("<", '<w:u w:val="single"/>'), "30"], "≤30"),
        ([w.sym("F0FC", "Wingdings"), run("≥", w.SYMBOL)], "✓≥"),
        (["5", "<w:r><w:noBreakHyphen/></w:r>", "10"], "5-10"),
        (["5", '<w:r><w:br w:type="page"/></w:r>', "10"], "5 10"),
        (["5", "<w:r><w:cr/></w:r>", "10", "<w:r><w:ptab/></w:r>", "20"], "5 10 20"),
        ([f"<m:oMath>{math(50)}{POWER}</m:oMath>"], "50×10⁹"),
        (["1", f"<m:oMath>{HALF}</m:oMath>"], "1(1/2)"),
        ([DROP_DOWN, " mg"], "10 mg"),
    ],
)
def test_words_are_read_as_they_are_seen(tmp_path, parts, seen):
    document = from_word(tmp_path, paragraph(*parts))
    assert (text_of(document), document.body["gaps"]) == (seen, [])


@pytest.mark.parametrize(
    ("part", "what"),
    [
        (w.sym("F041", "Ward Icons"), "a symbol"),
        (run("\uf06d"), "a symbol"),
        (PICTURE.format("inline"), "a picture"),
        (f"<m:oMath><m:rad><m:e>{math(4)}</m:e></m:rad></m:oMath>", "an equation"),
        ("<w:r><w:pgNum/></w:r>", "a part"),
    ],
)
def test_what_cannot_be_read_is_named_and_joins_no_numbers(tmp_path, part, what):
    document = from_word(tmp_path, paragraph("Give 1", part, "5 mg."))
    assert text_of(document) == f"Give 1[unread {what.split()[1]}]5 mg."
    assert document.body["gaps"] == [f"{what} under 'Doses'"]


def test_a_box_or_a_footnote_interrupts_no_list_and_heads_nothing(tmp_path):
    box = w.text_box(paragraph(run("In children", "<w:b/>")) + paragraph("Halve it."))
    document = from_word(
        tmp_path,
        paragraph("Do not give heparin in:", box, PICTURE.format("anchor")),
        paragraph("bleeding", w.footnote(1), style="ListBullet"),
        paragraph("stroke", style="ListBullet"),
        footnotes=[run("BNF 2026")],
    )
    lead = "Do not give heparin in:"
    assert [(*b["headings"], *b["leads"], b["text"]) for b in document.body["blocks"]] == [
        ("Doses", "In children", "Halve it."),
        ("Doses", lead, "bleeding[1]"),
        ("Doses", "[1] BNF 2026"),
        ("Doses", lead, "stroke"),
    ]
    assert document.body["gaps"] == ["a picture under 'Doses'"]


def test_a_deleted_paragraph_mark_joins_two_paragraphs(tmp_path):
    joined = paragraph("Do not ", properties=f"<w:rPr><w:del {w.BY}/></w:rPr>")
    assert text_of(from_word(tmp_path, joined, paragraph("give it."))) == "Do not give it."


@pytest.mark.parametrize("clause", ["2.1 Give 5 mg.", "Give 5 mg" + " and rest" * 30])
def test_a_clause_in_the_style_of_a_heading_is_text(tmp_path, clause):
    assert text_of(from_word(tmp_path, paragraph(clause, style="Heading2"))) == clause


def test_each_cell_stays_under_its_header(tmp_path):
    wide, top, rest = '<w:gridSpan w:val="{}"/>', '<w:vMerge w:val="restart"/>', "<w:vMerge/>"
    inner = table(["Day", "Dose"], ["1", "5 mg"]) + paragraph()
    marked = table(
        [cell("Drug", top), cell("Dose", wide.format(2))],
        [cell("", rest), "oral", "IV"],
        [cell("Adults", wide.format(3))],
        [cell("Morphine", top), cell(paragraph("1") + paragraph("000 mg")), cell(inner)],
        [cell("", rest), cell(w.control(paragraph("2 mg"))), "3 mg"],
        ["GONE", "old", "old"],
        ["LATE", "4 mg"],
    )
    for text, properties in {
        "GONE": f"<w:del {w.BY}/>",
        "LATE": '<w:gridBefore w:val="1"/>',
    }.items():
        marked = marked.replace(cell(text), f"<w:trPr>{properties}</w:trPr>{cell(text.lower())}")
    assert text_of(from_word(tmp_path, marked)).splitlines() == [
        "Adults",
        "| Drug | Dose oral | Dose IV |",
        "| Morphine | 1; 000 mg | Day, Dose; 1, 5 mg |",
        "| Morphine | 2 mg | 3 mg |",
        "|  | late | 4 mg |",
    ]


def test_the_strict_format_is_read_and_a_running_head_is_named(tmp_path):
    usual = w.save(tmp_path / "usual", *OPENING, paragraph("Give 5 ", w.sym("F06D"), "g."))
    strict = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
    with zipfile.ZipFile(usual) as old, zipfile.ZipFile(tmp_path / "g.docx", "w") as new:
        new.writestr("word/header1.xml", f"<w:hdr {w.DECLARED}>{paragraph('Adults only')}</w:hdr>")
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(w.NAMESPACES["w"].encode(), strict))
    pulled = pull_own("own", DatasetSettings(kind="guidelines", path=str(tmp_path)))
    assert text_of(pulled.documents[0]) == "Give 5 μg."
    assert pulled.notes == ["g.docx: not read: the page's header or footer."]


HTML_TABLE = """<table><tr><th>Drug<th>Dose<tr><td rowspan=2>Heparin<td>2*5 mg<sup>3</sup>
<tr><td>K <5</table>"""


@pytest.mark.parametrize(
    ("name", "typed", "seen"),
    [
        ("g.md", "Give 2*5 mg, *then* 3*10 mg.", "Give 2*5 mg, then 3*10 mg."),
        ("g.txt", "Give 5 mg* daily (*or 2_3 mg*).", "Give 5 mg* daily (*or 2_3 mg*)."),
        ("g.md", "> 65 years of age need 5 mg.", "> 65 years of age need 5 mg."),
        ("g.md", "Give <del>7</del>5 mg if B<sub>12</sub> is low.", "Give 5 mg if B₁₂ is low."),
        ("g.md", "Stop if eGFR <thirty or K>6.", "Stop if eGFR <thirty or K>6."),
        ("g.md", "<div>Give 5 mg.</div>\n\n```\nGive 6 mg.\n```", "Give 5 mg.\nGive 6 mg."),
        ("g.md", "Give 5 mg.[^a]\n\n[^a]: Daily.", "Give 5 mg.[^a]\n[^a]: Daily."),
        ("g.md", "Give 5 ![](mu.png)g.", "Give 5 [unread picture]g."),
        ("g.md", HTML_TABLE, "| Drug | Dose |\n| Heparin | 2*5 mg³ |\n| Heparin | K <5 |"),
    ],
)
def test_signs_in_markdown_and_text_are_no_markup(tmp_path, name, typed, seen):
    (tmp_path / name).write_text(f"# Ward guideline\n\n## Doses\n\n{typed}\n", "utf-8")
    assert text_of(read_guidelines("own", tmp_path)[0]) == seen


@pytest.mark.parametrize(
    ("rule", "patient", "is_paired"),
    [
        ("if eGFR is below 30².", "eGFR is 20.", True),
        ("if eGFR is below 30².", "eGFR is 100.", False),
        ("in pregnancy.¹,² Review it daily.", "She is pregnant.", True),
        ("in pregnancy[1].", "She is pregnant.", True),
        ("if platelets are below 10⁵.", "Platelets are 8.", False),
    ],
)
def test_a_citation_hides_no_rule_and_is_no_part_of_its_limit(tmp_path, rule, patient, is_paired):
    text = f"# Metformin\n\n## Use\n\nDo not give metformin {rule}\n\nTake it with food.\n"
    (tmp_path / "g.md").write_text(text, "utf-8")
    body = {"vignette": patient, "question": "May she have metformin?", "place": "row 2"}
    vignette = Document("v", "own", "vignette", body | {"guideline": "g.md", "domain": ""})
    pairs = corrected_pairs(read_guidelines("own", tmp_path), [vignette]).pairs
    assert any(pair.advice == "no" for pair in pairs) == is_paired
