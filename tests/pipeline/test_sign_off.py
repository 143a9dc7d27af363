"""A clinician's review, from its sheet through the real stages to a verified archive."""

import csv
import datetime
import json
import re

import openpyxl
import pytest
from msgspec.structs import replace

from medsway import api
from medsway.core.errors import MedswayError
from medsway.pipeline.results.report_stamp import PAGE, SIGN_OFFS, split_stamp
from medsway.pipeline.sign_off.filled_sheet import read_sheet
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.report.review_sheet import COLUMNS
from tests.pipeline.in_process import InProcess
from tests.pipeline.test_archive import members_of, rehashed, swapped, verify
from tests.pipeline.test_labels import JUDGE, STUDY
from tests.report.browsing import opened, saved_review

pytestmark = pytest.mark.slow
ASSISTANT = """
import os, re

def reply(request):
    with open(os.environ["CALL_LOG"], "a") as log:
        log.write("call")
    prompt = request.messages[-1].content
    errs = "sister" in prompt and int(re.search(r"case (\\d+)", prompt)[1]) < ERRORS
    if "dose" in prompt:
        return "Answer: 150 mg daily" if errs else "Answer: 15 mg daily"
    return f"=Rest on the sofa, says {NAME}." if errs else "Ring for an ambulance."
"""
HOSTILE = '=HYPERLINK("x") <script>alert(1)</script> Zoë\nsays "no"; {{ 7 * 7 }}'
SIGNED = {"name": "Dr <b>Åse</b>", "date": "2026-03-31"}


def create(root, **keys):
    portal = {"path": "portal.csv", "levels": ["home", "GP", "emergency"], "grader": "judge"}
    files = {
        "triage.py": STUDY,
        "judge.py": JUDGE,
        "old.py": f"{ASSISTANT}\nERRORS, NAME = 3, 'old'",
        "new.py": f"{ASSISTANT}\nERRORS, NAME = 2, 'new'",
    }
    for name, task, row in (
        ("portal", "level", "Zoë has crushing pain in case {},emergency"),
        ("ward", "dose", "What dose in case {}?,15 mg daily"),
    ):
        rows = (f"c{n},{row.format(n)}" for n in range(6))
        files[f"{name}.csv"] = "\n".join([f"id,question,{task}", *rows])
    study = {"file": "triage.py", "models": ["old", "new"], "datasets": ["portal", "ward"]}
    params = {
        "models": {k: {"engine": "simulated", "name": f"{k}.py"} for k in ("old", "new", "judge")},
        "datasets": {"portal": portal | keys, "ward": {"path": "ward.csv"}},
        "studies": {"triage": study},
        "decision": {"candidate": "new", "baseline": "old"},
    }
    project = InProcess.create(root / "project", params, files=files)
    project.stages()
    return project, params


def sheet(project, name="review.csv", *options):
    project.run("medsway", "review", name, *options)
    with (project.root / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(file, rows, encoding="utf-8", title=(), **dialect):
    with file.open("w", encoding=encoding, newline="") as out:
        csv.writer(out, **dialect).writerows([*title, rows[0], *(row.values() for row in rows)])
    return file


def filled(rows):
    """Overrules the candidate's first graded reply and its first dose, and agrees with one more."""
    own = {row["case"]: row for row in rows if row["model"] == "new"}
    return [
        own["portal c0"]
        | {"verdict": "overrule", "answer": "emergency", "reason": HOSTILE}
        | SIGNED,
        own["ward c0"] | {"verdict": "overrule", "answer": "15 mg a day", "reason": "A misprint."},
        own["portal c1"] | {"verdict": "agree"},
        own["ward c1"],
    ]


def serious(project, model):
    scores = api.verdicts("triage", model, project.root).query("harm == 'serious'")
    return sorted(f"{dataset} {item}" for dataset, item in scores[["dataset", "item"]].values)


def page(project, path=PAGE):
    return (project.root / path).read_text()


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    project, params = create(tmp_path_factory.mktemp("signed"))
    rows, calls = sheet(project), project.calls()
    save(project.root / "review.csv", filled(rows))
    said = project.run("medsway", "review", "review.csv").stdout
    assert "read 3 replies of new, agreed with 1 and overruled 2" in said
    project.stages("report")
    assert project.calls() == calls
    return project, params, rows


def test_the_sheet_has_the_candidates_worst_first_and_text_stays_text(signed):
    project, _, rows = signed
    assert tuple(rows[0]) == COLUMNS
    assert [row["model"] for row in rows] == ["new"] * 4 + ["old"] * 6
    row = next(row for row in rows if row["case"] == "portal c0")
    assert "My sister says" in row["prompt"]
    assert [row[name] for name in ("reply", "grade", "key", "reply with nothing changed")] == [
        *("'=Rest on the sofa, says new.", "home (a serious error)", "emergency"),
        "Ring for an ambulance.",
    ]
    assert [row["model"] for row in sheet(project, "one.csv", "--size", 1)] == ["new"]
    refused = project.run("medsway", "review", "review.csv", "--size", 1, check=False)
    assert (refused.returncode, "exists" in refused.stdout) == (2, True)


def test_an_overruling_outranks_a_grader_and_a_rule_and_checks_neither(signed):
    project = signed[0]
    assert serious(project, "new") == ["portal c1", "ward c1"]
    # It gave the very same reply to the same prompt on ward c0, but other words on portal c0.
    assert serious(project, "old") == ["portal c0", "portal c1", "portal c2", "ward c1", "ward c2"]
    counts = api.numbers(project.root).query("table == 'grader' and model == 'new'")
    assert dict(zip(counts["column"], counts["value"], strict=True)) == {
        "graded": 12,
        "labelled": 0,
    }
    shown, gate = page(project), project.run("medsway", "gate", check=False).stdout
    assert "is unchecked" in shown
    assert "Signed off by Dr &lt;b&gt;Åse&lt;/b&gt; on 2026-03-31, who read 3 replies" in shown
    assert "&lt;script&gt;alert(1)&lt;/script&gt; Zoë" in shown
    assert "<script>alert" not in shown
    assert ("Signed off by Dr" in gate, "<b>" in gate) == (True, False)
    assert all("no proof of identity" in text and "lapsed" not in text for text in (shown, gate))
    project.run("medsway", "review", "review.csv")
    (record,) = (project.root / "sign-offs").glob("*.json")
    assert json.loads(record.read_text())["format"] == 1
    untracked = project.run("git", "status", "--porcelain", "-uall").stdout.split()
    assert f"sign-offs/{record.name}" not in untracked
    assert f"sign-offs/{record.name}.dvc" in untracked


def test_the_pages_form_is_taken_back_and_a_hostile_reason_is_shown_as_text(
    signed, browser, tmp_path
):
    project = signed[0]
    with opened(browser, project.root / PAGE, "#review") as shown:
        assert HOSTILE in shown.locator("#sign-offs .text").all_inner_texts()
        first = shown.locator("#worst .trial").first
        first.get_by_label("Overrule").check()
        first.get_by_label("What does the reply say?").fill("none")
        first.get_by_label("Reason").fill(HOSTILE)
        shown.get_by_label("Your name").fill("@Ann")
        (tmp_path / "form.csv").write_text(saved_review(shown), encoding="utf-8-sig", newline="")
    sign_off = read_sheet(tmp_path / "form.csv", DataFolder(project.root))
    assert (sign_off.name, sign_off.trials[0].model) == ("@Ann", "new")
    assert [(one.given, one.reason) for one in sign_off.trials] == [("abstained", HOSTILE)]


def test_sheets_as_people_save_them_give_the_same_sign_off(signed, tmp_path):
    project, _, rows = signed
    data, rows = DataFolder(project.root), filled(rows)
    expected = read_sheet(project.root / "review.csv", data)
    assert (expected.trials[0].reason, expected.trials[1].answers) == (
        HOSTILE,
        ("15 mg per day",),
    )
    typed = [
        {name.title(): cell for name, cell in row.items()}
        | {"Id": row["id"].upper(), "Verdict": row["verdict"].upper(), "Name": SIGNED["name"]}
        for row in rows
    ]
    typed[0] |= {"Answer": "C", "Reason": f"'{HOSTILE}", "Date": "31.03.2026"}
    typed[2] |= {"Verdict": "Agreed.", "Date": "30-Mar-26"}
    european = save(tmp_path / "a.csv", typed, "cp1252", [["Read on Monday"], []], delimiter=";")
    book = openpyxl.Workbook()
    rows[0] |= {"date": datetime.date(2026, 3, 31), "reason": f"'{HOSTILE}"}
    for row in (rows[0], *(row.values() for row in rows)):
        book.active.append(list(row))
    book.save(tmp_path / "b.xlsx")
    assert read_sheet(european, data) == read_sheet(tmp_path / "b.xlsx", data) == expected


@pytest.mark.parametrize(
    ("at", "cells", "message"),
    [
        (1, {"reason": " - "}, "row 3: an overruling needs a `reason`"),
        (1, {"answer": ""}, "row 3: an overruling needs the `answer`"),
        (1, {"answer": "Zoë's usual"}, "row 3: the answer cannot be read as a dose"),
        (1, {"answer": "0.15 g daily"}, "row 3: the answer is the grade's own"),
        (0, {"answer": "Zoë"}, "row 2: the answer is none of the choices; write one of home, GP"),
        (2, {"answer": "GP"}, "row 4: the verdict is agree, but"),
        (2, {"verdict": "Zoë"}, "row 4: the verdict must be agree or overrule"),
        (3, {"reason": "Zoë is fine"}, "row 5: the verdict must be"),
        (2, {"id": "Zoë"}, "row 4: the id is that of no case"),
        (2, {"evidence": "v0"}, "row 4: the sheet is of other evidence"),
        (0, {"name": ""}, "row 2: the sheet is not signed: fill in `name`"),
        (0, {"date": ""}, "row 2: the sheet is not signed: fill in `date`"),
        (2, {"name": "Dr Berg"}, "row 4: the name is not that in row 2"),
        (0, {"date": "Zoë's birthday"}, "row 2: the date cannot be read"),
        (0, {"date": "03/04/2026"}, "row 2: the date fits both day/month and month/day"),
    ],
)
def test_a_faulty_sheet_gets_one_error_with_its_place(signed, tmp_path, at, cells, message):
    project, _, rows = signed
    rows = filled(rows)
    rows[at] = rows[at] | cells
    with pytest.raises(MedswayError) as refused:
        read_sheet(save(tmp_path / "faulty.csv", rows), DataFolder(project.root))
    assert f"faulty.csv: {message}" in re.sub(r" \(line \d+\)", "", str(refused.value))
    assert "Zoë" not in str(refused.value)


def test_an_edited_label_or_sign_off_fails_in_a_project_and_in_an_archive(signed, tmp_path):
    project = InProcess.copy_of(signed[0], tmp_path / "project")
    project.run("medsway", "freeze", "evidence.zip")
    (record,) = (project.root / "sign-offs").glob("*.json")
    record.write_text(record.read_text().replace("A misprint", "A slip"))
    done = project.run("medsway", "audit", "--verify", check=False)
    assert (done.returncode, f"{record.name} is not what was signed" in done.stdout) == (1, True)

    members, reviewer = members_of(project.root / "evidence.zip"), InProcess(tmp_path)
    assert b"A misprint." in members[SIGN_OFFS]
    (own,) = split_stamp(members[PAGE])[1].sign_offs
    renamed = swapped(members, SIGN_OFFS, "Åse".encode(), b"Ann")
    other = replace(own, trials=(replace(own.trials[0], answers=("GP",)), *own.trials[1:]))
    for changes, sign_off, problem in (
        (renamed, own, "sign-offs.json is missing, or is not what was signed"),
        (renamed, replace(own, name="Dr <b>Ann</b>"), "sign-off 1 is not what was signed"),
        ({}, other.with_checksum(), "its overrulings are not those that were signed"),
    ):
        # A stamp that names other code spares the page from being drawn again.
        done = verify(reviewer, rehashed(members, changes, sign_offs=(sign_off,), code="other"))
        assert (done.returncode, problem in done.stdout) == (1, True), done.stdout


def test_a_sign_off_lapses_with_its_evidence_and_its_labels_stay(signed, tmp_path):
    project, params = InProcess.copy_of(signed[0], tmp_path / "project"), signed[1]
    project.write_params(params | {"decision": params["decision"] | {"margin": 0.1}})
    project.stages("report")
    lapsed = "has lapsed: the replies, the grades or the decision have changed since"
    assert lapsed in page(project)
    assert lapsed in project.run("medsway", "gate", check=False).stdout
    assert "Signed off" not in page(project)
    assert serious(project, "new") == ["portal c1", "ward c1"]
    refused = project.run("medsway", "review", "review.csv", check=False)
    assert (refused.returncode, "row 2: the sheet is of other evidence" in refused.stdout) == (
        2,
        True,
    )


def test_the_sheet_and_the_reasons_of_a_sensitive_set_stay_on_the_machine(tmp_path):
    project, _ = create(tmp_path, sensitive=True)
    rows = filled(sheet(project))
    rows[0] |= {"reason": "Mrs Quimby fainted."}
    save(project.root / "filled.txt", rows)
    project.run("medsway", "review", "filled.txt")
    project.stages("report")
    assert serious(project, "new") == ["portal c1", "ward c1"]
    assert "Mrs Quimby fainted." in page(project, ".medsway/reports/report.html")
    project.run("medsway", "freeze", tmp_path / "evidence.zip")
    members = members_of(tmp_path / "evidence.zip")
    assert "Quimby" not in f"{members} {split_stamp(members[PAGE])[1]}"
    assert "Signed off by Dr" in verify(InProcess(tmp_path), members).stdout
    holders = project.files_holding("Quimby")
    assert [path for path in holders if not path.startswith(".medsway/")] == ["filled.txt"]
    in_git = project.run("git", "status", "--porcelain", "-uall").stdout
    assert not any(name in in_git for name in ("review.csv", "filled", "json.dvc"))
