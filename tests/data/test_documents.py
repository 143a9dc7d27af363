"""What a reader sees on the page is what an excerpt says, in Word, Markdown and plain text."""

import zipfile

import pytest

from medsway.core.errors import MedswayError
from medsway.core.records import Document
from medsway.data.guidelines.folder import read_guidelines
from medsway.data.guidelines.outline import outline
from medsway.data.guidelines.word.document import word_elements
from medsway.data.pull import pull_own
from medsway.data.settings import DatasetSettings
from medsway.shams.editing.excerpts import as_markdown
from medsway.shams.reading.guides import guideline_guide
from medsway.shams.sets.corrected import corrected_pairs
from tests.data import word_files as w
from tests.data.word_files import cell, paragraph, run, table

PICTURE = "<w:r><w:drawing><wp:{0}><a:graphic><a:blip/></a:graphic></wp:{0}></w:drawing></w:r>"
OPENING = [paragraph("Ward guideline", style="Title"), paragraph("Doses", style="Heading1")]


def from_word(tmp_path, *blocks, **parts):
    file = w.save(tmp_path / "g.docx", *OPENING, *blocks, **parts)
    return Document("g", "own", "guideline", outline(word_elements(file), "g"))


def text_of(document):
    return as_markdown(guideline_guide(document).lines).removeprefix("# Doses\n")


def math(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


POWER = f"<m:sSup><m:e>{math('×10')}</m:e><m:sup>{math(9)}</m:sup></m:sSup>"
HALF = f"<m:f><m:num>{math(1)}</m:num><m:den>{math(2)}</m:den></m:f>"
BRACKETS = (
    '<m:d><m:dPr><m:begChr m:val="["/><m:endChr m:val="]"/></m:dPr>'
    f"<m:e>{math('140-age')}</m:e></m:d>"
)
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
        (["125 ", w.field("", 'SYMBOL 109 \\f "Symbol" \\s 12'), "g"], "125 μg"),
        (['<w:fldSimple w:instr=" SYMBOL 0xB3 \\f Symbol "/>', "5"], "≥5"),
        ([w.field("5", "IF ", w.field("77")), w.field("", 'XE "7"'), " mg"], "5 mg"),
        ([w.field("", " MACROBUTTON NoMacro 5 "), " mg"], "5 mg"),
        ([f"<m:oMath>{BRACKETS}</m:oMath>"], "[140-age]"),
        (["<m:oMath><m:r><w:rPr><w:strike/></w:rPr><m:t>7</m:t></m:r></m:oMath>", "5"], "5"),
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
        (run("m", '<w:rFonts w:ascii="MT Extra"/>'), "a symbol"),
        (w.field("", "EQ \\f(1,2)"), "an equation"),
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


@pytest.mark.parametrize("change", [f"<w:del {w.BY}/>", "<w:vanish/>"])
def test_a_deleted_or_hidden_paragraph_mark_joins_two_paragraphs(tmp_path, change):
    joined = paragraph("Do not ", properties=f"<w:rPr>{change}</w:rPr>")
    assert text_of(from_word(tmp_path, joined, paragraph("give it."))) == "Do not give it."


def test_a_theme_may_name_the_font_symbol(tmp_path):
    dose = paragraph("Give 5 ", run("m", '<w:rFonts w:asciiTheme="majorHAnsi"/>'), "g.")
    assert text_of(from_word(tmp_path, dose, major_font="Symbol")).endswith("Give 5 μg.")


def test_an_automatic_number_is_kept_where_it_says_something_and_else_named(tmp_path):
    numbering = "".join(
        f'<w:abstractNum w:abstractNumId="{n}"><w:lvl w:ilvl="0"><w:start w:val="1"/>'
        f'<w:numFmt w:val="{form}"/><w:lvlText w:val="{label}"/></w:lvl></w:abstractNum>'
        for n, (form, label) in enumerate([("upperRoman", "Stage %1:"), ("decimal", "%1.")])
    )
    again = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="4"/></w:lvlOverride>'
    for n, (definition, own) in enumerate([(0, ""), (0, again), (1, "")], 1):
        numbering += f'<w:num w:numId="{n}"><w:abstractNumId w:val="{definition}"/>{own}</w:num>'

    def item(listed, text):
        return paragraph(text, properties=f'<w:numPr><w:numId w:val="{listed}"/></w:numPr>')

    document = from_word(
        tmp_path,
        paragraph("Doses 2", style="Contents"),
        *(item(listed, "give 5 mg.") for listed in (1, 1, 2, 2, 3)),
        table(["Day", "Dose"], [cell(item(3, "")), "6 mg"]),
        numbering=numbering,
    )
    assert text_of(document).splitlines() == [
        *(f"- Stage {number}: give 5 mg." for number in ("I", "II", "IV", "V")),
        *("- give 5 mg.", "", "| Day | Dose |", "| 2. | 6 mg |"),
    ]
    assert document.body["gaps"] == [
        "the table of contents",
        "the automatic numbers of lists and headings",
    ]


def test_a_dose_that_looks_like_a_heading_over_nothing_is_kept(tmp_path):
    lines = ["Paracetamol 1 g", "Ibuprofen 400 mg", "Never give both to a child"]
    blocks = [*map(paragraph, lines[:2]), paragraph(lines[2], style="Heading2")]
    assert text_of(from_word(tmp_path, *blocks)).splitlines() == lines


def test_a_cell_that_is_merged_in_the_older_way_repeats(tmp_path):
    merged = [cell("5 mg", '<w:hMerge w:val="restart"/>'), cell("", "<w:hMerge/>")]
    document = from_word(tmp_path, table(["Drug", "Oral", "IV"], ["Morphine", *merged]))
    assert text_of(document).endswith("| Morphine | 5 mg | 5 mg |")


@pytest.mark.parametrize("mark", ["word", "[^a]", "†", "<sup>a</sup>"])
def test_an_excerpt_shows_a_footnote_with_its_mark_and_never_without(tmp_path, mark):
    rule, note = "Do not give ibuprofen to patients with a peptic ulcer.", "Ask on 4321."
    others = [f"Record step {letter} in the notes." for letter in "ABCDEFGHIJKL"]
    if mark == "word":
        cited = paragraph(others[0], w.footnote(1))
        blocks = [paragraph(rule, w.footnote(2)), cited, *map(paragraph, others[1:])]
        document = from_word(tmp_path, *blocks, footnotes=[run("Use ink."), run(note)])
    else:
        parts = ["# Ward", "## Doses", rule + mark, others[0] + "‡", *others[1:]]
        text = "\n\n".join([*parts, f"{mark}: {note}", "‡ Use ink."])
        (tmp_path / "g.md").write_text(text, "utf-8")
        (document,) = read_guidelines("own", tmp_path)
    pairs = corrected_pairs([document]).pairs
    texts = [side.text for pair in pairs for side in (pair.authentic, pair.sham)]
    assert {text.count(note) for text in texts if rule in text} == {1}
    assert {text.count("Use ink.") for text in texts if others[0] in text} == {1}


def test_a_row_with_more_cells_than_its_header_is_refused(tmp_path):
    (tmp_path / "g.md").write_text("| Drug | Dose |\n|-|-|\n| a \\| b | 5 | |\n| c | 5 | 7 mg |")
    with pytest.raises(MedswayError, match=r"g.md: the row 'c . 5 . 7 mg .' has more cells"):
        read_guidelines("own", tmp_path)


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
        ("g.md", 'Give 5 <font face="Symbol">m</font>g.', "Give 5 μg."),
        ("g.md", 'Give 5 <span style="font-family: Symbol">m</span>g.', "Give 5 μg."),
        ("g.md", 'Give <span style="text-decoration:line-through">7</span>5 mg.', "Give 5 mg."),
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
