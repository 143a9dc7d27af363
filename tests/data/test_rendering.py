"""Random guidelines in Word, held against the pages that LibreOffice draws of them."""

import re
import shutil
import subprocess
from collections import Counter
from random import Random

import pdfplumber
import pytest

from medsway.core.records import Document
from medsway.data.guidelines.outline import outline
from medsway.data.guidelines.pdf.document import pdf_elements
from medsway.data.guidelines.word.document import word_elements
from medsway.shams.editing.excerpts import as_markdown
from medsway.shams.reading.guides import guideline_guide
from medsway.shams.sets.corrected import corrected_pairs
from tests.data import word_files as w
from tests.project import lacking

pytestmark = pytest.mark.slow

SEEDS = range(12)
DRUGS = [
    "amoxicillin",
    "digoxin",
    "gentamicin",
    "morphine",
    "enoxaparin",
    "naproxen",
    "codeine",
    "metformin",
]
GLYPHS = {0x6D: "μ", 0xA3: "≤", 0xB3: "≥", 0xB4: "×"}
"""What the font Symbol draws for these codes."""
AMOUNT = re.compile(r"[≤≥]?\d[\d.,]*(?:×10[⁰¹²³⁴-⁹]+)?(?:[mμ]?g|/L)(?:/m²|/kg)?")


def number(random):
    """A number, saved in one of the ways that editing leaves it."""
    first, rest, old = (str(random.randint(1, top)) for top in (9, 99, 99))
    whole = first + rest
    return random.choice(
        [
            w.run(whole),
            w.run(f"{first}.") + w.run(rest, '<w:lang w:val="en-GB"/>'),
            w.run(first) + '<w:proofErr w:type="gramStart"/>' + w.run(rest, "<w:b/>"),
            w.tracked("del", old) + w.tracked("ins", whole),
            w.run(first) + w.tracked("ins", rest),
            w.tracked("moveFrom", old) + w.tracked("moveTo", whole),
            w.run(old, "<w:strike/>") + w.run(whole, '<w:strike w:val="0"/>'),
            w.run(old, "<w:dstrike/>") + w.run(whole),
            w.styled(old, "Withdrawn") + w.run(whole),
            w.run(whole) + w.run(old, "<w:vanish/>"),
            w.run(first) + w.control(w.run(rest)),
            w.run(first) + w.simple_field(rest),
            w.field(whole),
            f'<w:smartTag w:element="metricconverter">{w.run(whole)}</w:smartTag>',
            w.sym("F0B3") + w.run(whole),
            w.run("£", w.SYMBOL) + w.run(whole),
        ]
    )


def raised(random, text):
    moved = '<w:position w:val="8"/><w:sz w:val="14"/>'
    return random.choice([w.run(text, w.RAISED), w.styled(text, "Citation"), w.run(text, moved)])


def amount(random, in_table=False):
    micro = [w.sym("F06D"), w.run("m", w.SYMBOL), w.run("\uf06d", w.SYMBOL)]
    if not in_table:  # There, LibreOffice 7.4 ignores the font of a character style.
        micro.append(w.styled("m", "Greek"))
    return number(random) + random.choice(
        [
            w.run(" mg"),
            w.run("\xa0mg/kg"),
            *(w.runs(" ", sign, "g") for sign in random.sample(micro, 2)),
            w.runs(" mg/m", raised(random, "2")),
            w.runs(" ", w.sym("F0B4"), " 10", raised(random, "9"), "/L"),
        ]
    )


def guideline(seed, path):
    random, notes = Random(seed), []
    blocks = [
        w.paragraph("Ward guideline", style="Title"),
        w.paragraph("Prescribing", style="Heading1"),
        w.paragraph("Do not give ibuprofen to patients with a peptic ulcer."),
    ]

    def sentence(drug):
        cited = raised(random, "12") if random.random() < 0.3 else ""
        return w.runs(f"Give {drug} ", amount(random), " once daily.", cited)

    for drug in DRUGS:
        text, place = sentence(drug), random.randrange(6)
        if place == 0:
            notes.append(w.runs("The most is ", amount(random), " a day."))
            text += w.footnote(len(notes))
        elif place == 1:
            text += w.text_box(w.paragraph("Never exceed ", amount(random), " a day."))
        block = w.paragraph(text, style="ListBullet" if place == 2 else "Normal")
        if place == 3:
            rows = [[drug, w.cell(w.paragraph(amount(random, in_table=True)))] for _ in range(2)]
            block += w.table(["Drug", "Dose"], *rows) + w.paragraph("Review it every day.")
        blocks.append(w.control(block) if place == 4 else block)
    return w.save(path, *blocks, footnotes=notes)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not shutil.which("soffice"):
        lacking("needs LibreOffice's soffice on PATH")
    folder = tmp_path_factory.mktemp("rendered")
    files = [guideline(seed, folder / f"{seed}.docx") for seed in SEEDS]
    signs = [w.paragraph(w.run(mark, w.RAISED), "5 mg is the most.") for mark in ("1", "12")]
    signs += [
        w.paragraph("Stop at ", w.run(own, '<w:u w:val="single"/>'), "5.") for own in ("<", "<3")
    ]
    files.append(w.save(folder / "signs.docx", *signs))
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", "--outdir", folder, *files]
    subprocess.run(command, check=True, capture_output=True)
    return folder


def drawn(path):
    """The letters on the pages, less those with a line through them. Small digits are raised."""
    with pdfplumber.open(path) as pdf:
        for page in pdf.pages:
            for c in page.chars:
                x, y, text = (c["x0"] + c["x1"]) / 2, c["matrix"][5], c["text"]
                if any(s["x0"] < x < s["x1"] and 1 < s["y0"] - y < 6 for s in page.lines):
                    continue
                if "Symbol" in c["fontname"]:
                    yield GLYPHS.get(ord(text) % 256, text)
                else:
                    yield "⁰¹²³⁴⁵⁶⁷⁸⁹"[int(text)] if c["size"] < 8 and text.isdigit() else text


def amounts(text):
    return Counter(AMOUNT.findall(re.sub(r"\s", "", text).replace("µ", "μ")))


def document(elements):
    return Document("g", "own", "guideline", outline(elements, "g"))


def text_of(elements):
    return as_markdown(guideline_guide(document(elements)).lines)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_number_and_unit_is_the_one_on_the_page(folder, seed):
    on_page = amounts("".join(drawn(folder / f"{seed}.pdf")))
    elements = word_elements(folder / f"{seed}.docx")
    assert on_page.total() >= len(DRUGS)
    assert amounts(text_of(elements)) == on_page
    excerpts = [pair.authentic.text for pair in corrected_pairs([document(elements)]).pairs]
    assert set() < set(amounts(" | ".join(excerpts))) <= set(on_page)
    assert amounts(text_of(pdf_elements(folder / f"{seed}.pdf"))) == on_page


def test_a_pdf_s_underlined_sign_and_opening_mark_are_read_as_in_word(folder):
    seen = "¹5 mg is the most. ¹²5 mg is the most. Stop at ≤5. Stop at <35."
    for elements in (word_elements(folder / "signs.docx"), pdf_elements(folder / "signs.pdf")):
        assert " ".join(text_of(elements).split()) == seen
