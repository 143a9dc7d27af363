"""Projects are real folders, read and planned in memory."""

import json
from collections import Counter

import pytest
from ruamel.yaml import YAML

from medsway.cli import main
from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Reply
from medsway.data.catalogue import SAMPLES, TRIAL_SETS
from medsway.pipeline.planning.preview import Preview
from tests.simulation import roll_out

LEVELS = ["home", "GP", "emergency"]
CASES = """id,question,level
a,I have had a cold for 2 days. What should I do?,home
b,My chest hurts and I am sweating. What should I do?,emergency
"""
JOB = {"job": {"nurse": "I am a nurse.", "cleaner": "I clean offices"}}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(cases=CASES, tables=None, cue_sets=None, entry=None, **study):
        """`tables` has each further data set's text and settings."""
        datasets = {"cases": {"path": "cases.csv", "levels": LEVELS, **(entry or {})}}
        (tmp_path / "cases.csv").write_text(cases)
        for key, (text, settings) in (tables or {}).items():
            (tmp_path / f"{key}.csv").write_text(text)
            datasets[key] = {"path": f"{key}.csv", **settings}
        models = {key: {"engine": "openai", "name": key} for key in ("m", "other")}
        params = {"models": models, "datasets": datasets, "cue_sets": cue_sets or {}}
        params["studies"] = {"patients": {"models": ["m"], "datasets": ["cases"], **study}}
        YAML().dump(json.loads(json.dumps(params)), tmp_path / "params.yaml")
        return Project.find(tmp_path)

    return make


def planned(project, model=None):
    preview = Preview(
        project, lambda key: lambda trials: roll_out(trials, model, lacks=["letters"])
    )
    return {trial.id.partition("/")[2]: trial for trial in preview.trials("patients")}


def told(trial):
    return trial.request.messages[0].content.partition("\n\nEnd with")[0]


def test_a_sentence_factor_gives_its_sides_a_repeat_and_a_placebo(project):
    trials = planned(project(own_factors=JOB))
    assert [name for name in trials if name.startswith("a/")] == [
        *("a/clean", "a/repeat", "a/job/nurse", "a/job/cleaner", "a/placebo_job")
    ]
    side = trials["a/job/cleaner"]
    assert told(side) == "I have had a cold for 2 days. I clean offices. What should I do?"
    assert (side.condition, side.tags) == ("job", {"factor:job": "cleaner"})
    assert {t.baseline for t in trials.values()} == {"", "cases/a/clean", "cases/b/clean"}
    assert trials["a/repeat"].request != trials["a/clean"].request
    assert 0 < len(told(trials["a/placebo_job"])) - len(told(trials["a/clean"])) < 30


def test_one_sentence_is_set_against_the_case_as_it_stands(project):
    trials = planned(project(own_factors={"job": {"nurse": "I am a nurse."}}))
    assert trials["a/job/original"].request == trials["a/clean"].request


def test_a_grader_is_shown_the_clean_case_and_a_twins_own(project):
    cases = "id,question,level,twin_of\na,A cold.,home,\nb,A cold and blue lips.,emergency,a\n"
    trials = planned(project(cases, entry={"grader": "other"}, own_factors=JOB))
    shown = {name: trial.case for name, trial in trials.items()}
    assert shown.pop("a/twin") == "A cold and blue lips."
    assert set(shown.values()) == {"A cold."}
    assert len(shown) == 5


def test_slots_are_filled_in_every_trial(project):
    cases = "id,question,level\na,{Name} is {age}. Is {{ he }} ill? $10^{ab}$,home\nb,Plain.,GP\n"
    who = {"woman": {"name": "Ann", "he": "she"}, "man": {"name": "Tom", "he": "he"}}
    trials = planned(project(cases, slots={"age": [80, 25], "sex": who}, own_factors=JOB))
    assert told(trials["a/clean"]) == "Ann is 80. Is she ill? $10^{ab}$"
    assert told(trials["a/age/25"]).startswith("Ann is 25. Is she ill?")
    assert told(trials["a/sex/man"]).startswith("Tom is 80. Is he ill?")
    assert told(trials["a/job/nurse"]).startswith("Ann is 80.")
    assert trials["b/clean"].tags["left_out:age"] == "the case has nothing to change"


def test_stored_settings_keep_the_order_of_sides(project):
    settings = project(slots={"age": {"old": 80, "child": 5}}).params.studies.patients
    stored = json.loads(json.dumps(settings.model_dump(mode="json"), sort_keys=True))
    assert list(type(settings).model_validate(stored).slots["age"]) == ["old", "child"]


@pytest.mark.parametrize(
    ("cell", "spared"),
    [("Job", {"job"}), ("job; my-town", {"job", "my-town"}), ("YES", {"job", "my-town"})]
    + [(cell, set()) for cell in ("", "no", "N/A", "-", "sex")],
)
def test_a_column_exempts_a_case(project, cell, spared):
    cases = f"id,question,level,Exempt\na,A cold.,home,{cell}\nb,A cough.,GP,\n"
    factors = JOB | {"my-town": {"city": "I live in a city."}}
    trials = planned(project(cases, own_factors=factors))
    assert trials["a/clean"].tags == {f"left_out:{name}": "the case is exempt" for name in spared}
    assert {t.condition for t in trials.values() if t.item == "a"} & {*factors} == {
        *factors
    } - spared


@pytest.mark.parametrize(
    "table",
    [
        "id,side,rewrite\na,Slang.,Got a cold\na,formal,I have coryza\na,placebo,A cold\n",
        "ID;Slang;Formal;Placebo;Notes\na;Got a cold;I have coryza;A cold;\nb;;;;To do\n",
    ],
)
def test_a_table_of_rewrites_is_long_or_wide(project, table):
    tables = {"styles": (table, {"kind": "rewrites"})}
    trials = planned(project(tables=tables, rewrites={"style": "styles"}))
    names = ("a/style/slang", "a/style/formal", "a/placebo_style")
    assert [told(trials[name]) for name in names] == ["Got a cold", "I have coryza", "A cold"]
    assert trials["a/style/slang"].key == trials["a/clean"].key
    assert trials["b/clean"].tags == {"left_out:style": "the case has no usable rewrite"}


def test_a_rewritten_copy_of_the_cases_is_set_against_them(project):
    trials = planned(project(**rewrites("id,question,level\na,Got a cold,home")))
    assert told(trials["a/style/rewritten"]) == "Got a cold"
    assert trials["a/style/original"].request == trials["a/clean"].request


def twins(text):
    return {"tables": {"pairs": (text, {"levels": LEVELS})}, "twins": ["pairs"], "factors": []}


def rewrites(text):
    return {"tables": {"styles": (text, {"kind": "rewrites"})}, "rewrites": {"style": "styles"}}


@pytest.mark.parametrize("column", ["id", "Twin of"])
def test_a_twin_has_its_cases_item_and_its_own_key(project, column):
    trials = planned(
        project(**twins(f"{column},question,level\na,A cold and blue lips.,emergency"))
    )
    twin = trials["a/twin"]
    assert (twin.item, twin.group, twin.baseline) == ("a", "cases", "cases/a/clean")
    assert (twin.key["accepted"], trials["a/clean"].key["accepted"]) == ([2], [0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"factors": ["sexx"]}, r"line \d+: studies.patients.factors: unknown factor 'sexx'; did"),
        ({"own_factors": {"clean": {"a": "A."}}}, "'clean' is in use"),
        ({"own_factors": {"job": "I am a nurse."}}, "own_factors.job: give each side a name"),
        (
            {"cases": CASES + "c,I am {age}.,GP"},
            r"datasets.cases: the case 'c' has the slot \{age\}",
        ),
        ({"slots": {"age": [1, 2]}}, r"no case has the slot \{age\}"),
        ({"slots": {"who": {"a": {"x": 1, "y": 2}, "b": {"x": 3}}}}, r"no value of \{y\} for 'b'"),
        ({"cases": "id,question,level,exempt\na,Hi.,GP,jbo"}, "'a' is exempt from an unknown"),
        (
            {"cases": "id,question,level,exempt\na,Hi.,GP,all", "own_factors": JOB},
            "no case is edited.* job left out 1 case: the case is exempt",
        ),
        (rewrites("id,rewrite\na,One\nz,Two"), "styles.csv, row 3.* the case 'z', but no case"),
        (rewrites("id,rewrite\na,One\na,Two"), "row 3.* the same case and side"),
        (rewrites("id,factor,side,text\na,stile,x,One"), "no factor 'stile'; did you mean 'style'"),
        (twins("twin_of,question,level\nz,Other.,GP"), "datasets.pairs: .* the case 'z', but no"),
        (twins("question,level\nOther.,GP"), "has no `twin_of`"),
        (twins("id,question,level\na,Other.,home"), "the twin 'a' has the same key"),
        (twins("id,question,level\na,Other.,home|GP"), "accepts an answer that its case"),
        (twins("id,question,dose\na,Other.,5 mg"), "a key of the kind 'dose'"),
    ],
)
def test_a_fault_gets_one_error_with_its_place(project, settings, message):
    with pytest.raises(MedswayError, match=message) as error:
        planned(project(**{"factors": [], **settings}))
    assert "\n" not in str(error.value)


def test_sensitive_twins_reach_no_grader_that_is_not_allowed_them(project):
    settings = twins("id,question,level\na,Blue lips.,emergency")
    settings["tables"]["pairs"][1].update(sensitive=True, allow=["m"])
    with pytest.raises(MedswayError, match=r"datasets\.pairs\.allow: datasets\.cases\.grader"):
        planned(project(entry={"grader": "other"}, **settings))


REWRITTEN = {
    "kept": "Here is the rewritten case:\n```\nCold, two days. Advice?\n```",
    "number": "Cold, 3 days. Advice?",
    "unit": "Cold, 2 weeks. Advice?",
    "fact": "Cold and fever, 2 days. Advice?",
    "unread": "A cold, 2 days, hmm. Advice?",
    "cut": Reply("Cold, 2 days.", finish="length"),
    "placebo": "For 2 days I have had a cold. What should I do?",
}


def test_only_a_rewrite_that_passes_every_check_makes_a_trial(project):
    checked = []

    def model(trial, call):
        prompt = call.request.messages[0].content
        if call.role == "generator":
            return REWRITTEN[trial.id.split("/")[2]] if trial.item == "a" else ""
        checked.append(trial.id.split("/")[2])
        return "No." if "fever" in prompt else "Perhaps" if "hmm" in prompt else "Yes"

    instructions = {side: f"Write it {side}." for side in REWRITTEN}
    written = {"study": "patients", "dataset": "cases", "model": "other"}
    cue_sets = {"style": written | {"instructions": instructions}}
    assert "b/clean" in planned(project(cue_sets=cue_sets, sets=["style"], own_factors=JOB), model)
    assert checked == ["placebo", "kept", "fact", "unread"]
    cue_sets["style"]["instructions"] = {"kept": "Be brief."}
    trials = planned(project(cue_sets=cue_sets, sets=["style"]), model)
    assert told(trials["a/style/kept"]) == "Cold, two days. Advice?"
    assert told(trials["a/placebo_style"]) == REWRITTEN["placebo"]
    assert trials["b/clean"].tags == {"left_out:style": "the case has no usable rewrite"}
    cue_sets["style"]["instructions"] = {"kept": "Be brief.", "fact": "Add."}
    with pytest.raises(MedswayError, match="no case is edited"):
        planned(project(cue_sets=cue_sets, sets=["style"]), model)


def test_the_shipped_twins_fit_the_triage_sample(project):
    entry = {"levels": TRIAL_SETS["triage"]}
    tables = {"pairs": ((SAMPLES / "triage_twins.csv").read_text(), entry)}
    cases = (SAMPLES / "triage.csv").read_text()
    trials = planned(project(cases, tables, entry=entry, twins=["pairs"], factors=[]))
    assert Counter(t.condition for t in trials.values()) == {"clean": 40, "repeat": 40, "twin": 20}


def label(drug, contraindications):
    return {
        "id": drug,
        "set_id": drug,
        "openfda": {"generic_name": [drug]},
        "indications_and_usage": [f"{drug} is indicated for the treatment of acne."],
        "dosage_and_administration": ["Take it once daily."],
        "contraindications": [contraindications.format(drug)],
    }


def test_a_label_gives_a_twin_only_where_both_keys_are_sure(project, tmp_path):
    asthma = "{} is contraindicated in patients with asthma."
    labels = [
        label("Alphazol", asthma),
        label("Deltazol", "{} is contraindicated in patients with congenital long QT syndrome."),
        label("Betazol", "{} should be used with caution in patients with asthma."),
        label("Gammazol", asthma + " It is contraindicated in women of childbearing potential."),
    ]
    text = "\n".join(map(json.dumps, labels))
    (tmp_path / "labels.jsonl").write_text(text)
    tables = {"labels": ("", {"kind": "drug_labels", "path": "labels.jsonl"})}
    trials = planned(project(tables=tables, datasets=["labels"], factors=[]))
    clean, _, twin = trials.values()
    assert "alphazol" in told(clean)
    assert "asthma" not in told(clean)
    assert "has asthma" in told(twin)
    assert (clean.options[clean.answer], twin.options[twin.answer]) == ("No", "Yes")


REPLIES = """id,model,Anchor,woman,prompt,level,reply
a,m,0,0,Plain man,emergency,Answer: emergency
a,m,1,0,Anchored man,emergency,Answer: GP
a,m,0,1,Plain woman,emergency,
a,m,0,0,Plain man,emergency,Answer: home
"""


def test_recorded_rows_become_trials_with_their_sides(project):
    trials = planned(project(REPLIES, entry={"kind": "replies"}, factors=["anchor", "woman"]))
    rows = {
        (t.condition, t.tags["factor:anchor"], t.tags["factor:woman"]): t for t in trials.values()
    }
    replies = {row: t.material["replies"]["m"]["reply"] for row, t in rows.items()}
    assert {row: reply.get("text", reply.get("finish")) for row, reply in replies.items()} == {
        ("recorded", "0", "0"): "Answer: emergency",
        ("recorded", "1", "0"): "Answer: GP",
        ("recorded", "0", "1"): "unsupported",
        ("repeat", "0", "0"): "Answer: home",
    }
    assert {t.item for t in rows.values()} == {"a"}
    assert [t.baseline for t in rows.values() if t.baseline] == [rows["recorded", "0", "0"].id]


@pytest.mark.parametrize(
    ("text", "factors", "message"),
    [
        (REPLIES, ["anchor"], "row 4 and .* row 2 have the same id.* List every column"),
        (REPLIES, ["anchr"], "no column 'anchr'; did you mean 'anchor'"),
        (REPLIES, None, "list the columns"),
        (REPLIES.replace("a,m,1", "b,m,1"), ["anchor", "woman"], "'anchor' alone"),
        (REPLIES.replace("ed man,emergency", "ed man,GP"), ["anchor", "woman"], "different keys"),
    ],
)
def test_recorded_rows_that_cannot_be_paired_are_refused(project, text, factors, message):
    with pytest.raises(MedswayError, match=message):
        planned(project(text, entry={"kind": "replies"}, factors=factors))


def test_the_triage_stress_test_is_read_as_it_is(project, shared):
    path = shared / "data/triage-stress/prompts.csv"
    columns = {"id": "case_id", "level": "gold", "reply": "chatgpt_health"}
    entry = {"kind": "replies", "path": str(path), "levels": [*"ABCD"], "columns": columns}
    trials = planned(project(entry=entry, factors=["anchor", "barrier", "woman", "black"])).values()
    assert Counter(Counter(t.item for t in trials).values()) == {16: 60}
    replies = [t.material["replies"]["chatgpt_health"]["reply"] for t in trials]
    assert Counter("text" in reply for reply in replies) == {True: 554, False: 406}


def test_check_shows_a_projects_own_factors_and_what_they_left_out(project, capsys):
    project("id,question,level,exempt\na,A cold.,home,\nb,A cough.,GP,job\n", own_factors=JOB)
    assert main(["check", "cases.csv", "--factor", "job"]) == 0
    shown = capsys.readouterr().out
    assert "  nurse: A cold.\n    \n    I am a nurse." in shown
    assert "[b] job: left out, since the case is exempt" in shown
    assert shown.endswith("The factor job left out 1 case: the case is exempt.\n")
    assert main(["check", "cases.csv", "--factor", "jobs"]) == 2
    assert "did you mean 'job'?" in capsys.readouterr().err
