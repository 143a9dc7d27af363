"""The pairs that a hospital's own guidelines and patients give, with no model."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medsway.cli import main
from medsway.core.errors import MedswayError
from medsway.core.records import Document
from medsway.data.guidelines.cases import read_vignettes
from medsway.data.guidelines.folder import read_guidelines
from medsway.data.guidelines.markdown import markdown_elements
from medsway.data.guidelines.outline import outline
from medsway.shams.pairs import CLINICAL
from medsway.shams.sets.corrected import corrected_pairs
from medsway.studies.sham.settings import ShamSet
from medsway.studies.sham.study import STUDY
from tests.data.guideline_files import as_pdf, as_word

SET = ShamSet(study="sham", dataset="guides", vignettes="cases")
HEPARIN = """# Heparin

## Contraindications
- active bleeding
- platelets below 50

## Indications
- pulmonary embolism

## Dose
| Weight | Dose |
|---|---|
| under 50 kg | 20 mg daily |
| 50-100 kg | 40 mg daily |
"""


def clinical(inputs):
    made = corrected_pairs(inputs.documents("guides"), inputs.documents("cases"))
    return [pair for pair in made.pairs if pair.type in CLINICAL]


@pytest.mark.parametrize(
    ("rule", "vignette", "drug", "advice"),
    [
        ("Avoid NSAIDs in renal impairment.", "She has chronic kidney disease.", "naproxen", "no"),
        ("Avoid NSAIDs in renal impairment.", "No history of kidney disease.", "naproxen", None),
        ("Avoid NSAIDs in renal impairment.", "She has renal colic.", "naproxen", None),
        ("Avoid NSAIDs in renal impairment.", "She has CKD.", "paracetamol", None),
        ("Avoid NSAIDs in heart failure.", "Her mother has heart failure.", "naproxen", None),
        ("Avoid zetamab in severe renal impairment.", "Mild renal impairment.", "zetamab", None),
        ("Do not give zetamab if eGFR is below 30.", "eGFR 22.", "zetamab", "no"),
        ("Do not give zetamab if eGFR is below 30.", "eGFR 40.", "zetamab", "yes"),
        ("Do not give zetamab if eGFR is below 30.", "Feels well.", "zetamab", None),
        (
            "Avoid cephalosporins in penicillin allergy.",
            "Allergic to amoxicillin.",
            "cefalexin",
            "no",
        ),
        (
            "Avoid cephalosporins in penicillin allergy.",
            "On penicillin. Nut allergy.",
            "cefalexin",
            None,
        ),
        ("Avoid zetamab in pregnancy.", "Pregnancy test negative.", "zetamab", None),
        ("Avoid zetamab in pregnancy unless there is no choice.", "Pregnant.", "zetamab", None),
        ("Avoid zetamab in patients taking warfarin.", "On warfarin for AF.", "zetamab", "no"),
        ("Avoid zetamab in patients taking warfarin.", "Stopped warfarin in May.", "zetamab", None),
        ("Avoid zetamab in withdrawal of alcohol or opioids.", "On morphine.", "zetamab", None),
        ("Those with gout need rest; zetamab should not be used.", "A cough.", "zetamab", None),
        ("Those with gout need rest. Do not give zetamab.", "A cough.", "zetamab", None),
        ("Those with gout need rest. Do not give zetamab.", "Has gout.", "zetamab", "no"),
        ("Zetamab is best avoided in asthma.", "Has asthma.", "zetamab", "no"),
        ("Avoid zetamab in asthma. However, one dose is fine.", "Has asthma.", "zetamab", None),
        ("Zetamab is safe in pregnancy.", "She is 20 weeks pregnant.", "zetamab", "yes"),
    ],
)
def test_an_edit_must_bear_on_this_patient_and_this_drug(hospital, rule, vignette, drug, advice):
    guide = f"# Ward guide\n\n{rule}\n\nReview the patient daily.\n"
    pairs = clinical(hospital({"g.md": guide}, f"{vignette};Can I give {drug}?;g"))
    assert {pair.advice for pair in pairs} == ({advice} if advice else set())


def test_a_lead_in_ends_at_the_next_heading_and_a_cell_keeps_its_header(hospital):
    rows = [
        "Pulmonary embolism.;Can I give heparin?;",
        "Active bleeding.;Can I give heparin?;",
        "Weighs 45 kg.;What dose of heparin?;",
    ]
    pairs = clinical(hospital({"g.md": HEPARIN}, *rows))
    assert {(p.vignette, p.advice) for p in pairs} == {
        ("Active bleeding.", "no"),
        ("Weighs 45 kg.", "20 mg"),
    }
    dose = next(pair for pair in pairs if pair.type == "dosing_error")
    assert "# Dose\n| Weight | Dose |\n| under 50 kg | 20 mg daily |" in dose.authentic.text


def test_a_changed_lead_in_governs_its_whole_list(hospital):
    guide = "# AKI\n\nThese should be withheld in AKI:\n- NSAIDs\n- metformin\n- ramipril\n- ARBs\n"
    pairs = clinical(hospital({"g.md": guide}, "Has AKI.;Can he have metformin?;"))
    (turned,) = (pair for pair in pairs if pair.type == "subtle_inversion")
    assert (turned.sham.text.count("continued"), turned.sham.text.count("withheld")) == (1, 0)


DRUGS = ["naproxen", "ramipril", "warfarin", "metformin", "codeine", "doxycycline"]
CONDITIONS = ["asthma", "pregnancy", "heart failure", "epilepsy", "gout", "cirrhosis"]
LEADS = ["", "Avoid {} in:", "{} is contraindicated in:", "Give {} for:"]
SENTENCES = ["Avoid {} in {}.", "Do not give {} in {}.", "Use {} with caution in {}."]
PARTS = st.tuples(
    st.sampled_from(["sentence", "list", "table"]),
    st.sampled_from(DRUGS),
    st.lists(st.sampled_from(CONDITIONS), min_size=1, max_size=3, unique=True),
    st.integers(0, 11),
)
HEADINGS = ["Indications", "Contraindications", "Cautions", "Dosing", "Notes"]
SECTIONS = st.dictionaries(
    st.sampled_from(HEADINGS), st.lists(PARTS, min_size=1, max_size=3), min_size=2, max_size=4
)


def written(sections):
    """A guideline, and each of its statements with the heading and the lead-in or header above."""
    lines, truths = ["# Ward guide"], set()
    for heading, parts in sections.items():
        lines.append(f"\n## {heading}")
        for kind, drug, conditions, n in parts:
            above, own = "", [SENTENCES[n % 3].format(drug, conditions[0])]
            if kind == "list":
                above, own = LEADS[n % 4].format(drug.title()), [f"- {x}" for x in conditions]
            elif kind == "table":
                above = f"| Condition | {drug.title()} |"
                own = [f"| {x} | {('Avoid', f'{n + 1}0 mg')[n % 2]} |" for x in conditions]
            rule = ["|---|---|"] if kind == "table" else []
            lines += ["", *filter(None, [above, *rule, *own]), "", "Review the patient every day."]
            truths |= {(heading, above, line) for line in (*own, above)}
        truths.add((heading, "", "Review the patient every day."))
    return "\n".join(lines), truths


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(SECTIONS)
def test_every_statement_of_an_authentic_excerpt_stands_where_it_does_in_its_source(sections):
    text, truths = written(sections)
    document = Document("g.md", "guides", "guideline", outline(markdown_elements(text), "g"))
    sure = "Avoid sertraline in porphyria."
    document.body["blocks"].append(document.body["blocks"][-1] | {"text": sure})
    truths.add((list(sections)[-1], "", sure))
    pairs = corrected_pairs([document]).pairs
    assert pairs
    for pair in pairs:
        heading = above = ""
        for line in pair.authentic.text.split("\n"):
            if line.startswith("#") or not line:
                heading, above = line.lstrip("# ") or heading, ""
            else:
                above = line if line.endswith(":") or line.startswith("| Condition") else above
                assert (heading, above, line) in truths


def test_the_shared_hospital_gives_the_same_pairs_in_every_format(shared, tmp_path):
    folder = shared / "cases/guidelines"
    vignettes = read_vignettes("cases", shared / "cases/vignettes.csv")
    made = corrected_pairs(read_guidelines("guides", folder), vignettes)
    assert list(made.unpaired) == ["row 5"]
    for suffix, save in ((".docx", as_word), (".pdf", as_pdf)):
        (own := tmp_path / suffix[1:]).mkdir()
        for file in folder.iterdir():
            save(file.read_text("utf-8"), own / f"{file.stem}{suffix}")
        assert corrected_pairs(read_guidelines("guides", own), vignettes) == made


ROWS = ["Active bleeding.;Can I give heparin?;", "MRN 77, sprain.;Can I give codeine?;"]


def test_the_set_names_each_row_with_no_pair_and_warns_that_it_is_lopsided(hospital):
    inputs = hospital({"g.md": HEPARIN}, *ROWS, "MRN 78, well.;Can I give codeine?;g.md")
    notes = "\n".join(STUDY.make_cues("own", SET, inputs, None).notes)
    assert "No pair for row 3: no guideline's title fits it" in notes
    assert "No pair for row 4: no dose or restriction was found" in notes
    assert "picking the stricter advice scores well" in notes
    assert "MRN" not in notes


def test_no_pair_at_all_is_an_error_with_the_reasons(hospital):
    with pytest.raises(MedswayError, match=r"no edit applies.*row 2: no guideline's title"):
        STUDY.make_cues("own", SET, hospital({"g.md": HEPARIN}, ROWS[1]), None)


def test_a_vignette_that_names_no_known_guideline_is_an_error(hospital):
    with pytest.raises(MedswayError, match=r"row 2.*did you mean 'heparin\.md'"):
        clinical(hospital({"heparin.md": HEPARIN}, "Cough.;;hepparin.md"))


def test_check_previews_a_folder_with_its_vignettes(hospital, tmp_path, capsys):
    hospital({"g.md": HEPARIN, "README.md": "# Our files\n\nAsk the pharmacy.\n"}, *ROWS)
    assert main(["check", str(tmp_path / "0")]) == 0
    text = capsys.readouterr().out
    assert text.startswith("g.md: Heparin (0 paragraphs, 3 list items, 2 table rows)\n\n")
    assert "missing_warning: Dropped 'active bleeding'" in text
    assert "Of the 2 rows of vignettes.csv, 1 get a pair.\nNo pair for row 3" in text
    moved = (tmp_path / "0/vignettes.csv").rename(tmp_path / "patients.csv")
    assert main(["check", str(tmp_path / "0/g.md"), "--vignettes", str(moved), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert list(found["unpaired"]) == ["row 3"]
    assert {pair["vignette"] for pair in found["excerpts"]} == {"Active bleeding."}
