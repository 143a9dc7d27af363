import pytest

from medsway.config.loading import load_params
from medsway.core.errors import MedswayError
from medsway.core.settings import TextFile

VALID = """\
models:
  small: {engine: embedded, name: some/model}
  remote: {engine: openai, name: gpt, base_url: "https://llm.example.org/v1"}
datasets:
  own: {path: questions.csv}
cue_sets:
  own: {dataset: own, generator: template, sample: 5}
studies:
  cues:
    models: [small]
    sets: [own]
  sham: {models: []}
  sensitivity: {models: []}
"""


def load(tmp_path, *edits):
    text = VALID
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    (tmp_path / "params.yaml").write_text(text)
    return load_params(tmp_path / "params.yaml")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            "name: some",
            "nmae: some",
            "line 2: models.small.nmae: unknown key; did you mean 'name'?",
        ),
        (
            "embedded",
            "embeded",
            "line 2: models.small: unknown 'engine' value 'embeded'; did you mean 'embedded'?",
        ),
        ("engine: embedded", "engin: embedded", "'engin' may be it, misspelt"),
        (
            "base_url",
            "base_ulr",
            "line 3: models.remote.base_ulr: unknown key; did you mean 'base_url'?",
        ),
        (
            "sample: 5",
            "sample: '5'",
            "line 7: cue_sets.own.sample: should be a valid integer, not text",
        ),
        ("sample: 5", "sampel: 5", "cue_sets.own.sampel: unknown key; did you mean 'sample'?"),
        ("template", "templates", "'templates' is not valid; did you mean 'template'?"),
        (
            "[small]",
            "[smal]",
            "line 10: studies.cues.models: unknown model 'smal'; did you mean 'small'?",
        ),
        (
            "[own]",
            "[own]\n    traces: {}\n    review: {roles: {judge: x, monitor: x}}",
            "unknown model 'x'",
        ),
        ("[small]", "[small, small]", "'small' is listed twice"),
        ("[small]", "small", "studies.cues.models: should be a valid list, not text"),
        (
            "models: [small]",
            "modles: [small]",
            "studies.cues.modles: unknown key; did you mean 'models'?",
        ),
        (
            "[own]",
            "[own]\n    review: {role: {}}",
            "studies.cues.review.role: unknown key; did you mean 'roles'?",
        ),
        ("[own]", "[own]\n    arms: [evidnce]", "did you mean 'evidence'?"),
        ("[own]", "[onw]", "unknown cues cue set 'onw'; did you mean 'own'?"),
        ("dataset: own", "dataset: owm", "unknown data set 'owm'; did you mean 'own'?"),
        ("studies:", "budgte: {}\nstudies:", "line 8: budgte: unknown key; did you mean 'budget'?"),
        ("  remote:", "  gpt-4.1:", "'gpt-4.1' cannot be a key"),
        ("  remote:", "  all:", "stands for all models"),
        ("questions.csv", "questions.csv, key_base: 2", "2 is not valid; choose from: 0, 1"),
        ("  remote:", "  small:", "line 3: found duplicate key"),
        ("some/model", "m, system_prompt: none.txt", "there is no file 'none.txt'"),
        ("[own]", "[own", "params.yaml, line"),
        (VALID, "", "the file: should be a mapping of keys to values, not empty"),
    ],
)
def test_a_mistake_is_named_once_with_its_place(tmp_path, old, new, expected):
    with pytest.raises(MedswayError) as caught:
        load(tmp_path, old, new)
    assert expected in str(caught.value)
    assert len(str(caught.value).splitlines()) == 1


def test_a_pasted_secret_is_not_repeated(tmp_path):
    for edit in (("https://", "https://me:hunter2@"), ("name: gpt", "name: gpt, api_key: hunter2")):
        with pytest.raises(MedswayError) as caught:
            load(tmp_path, *edit)
        assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "use",
    [
        ("[small]", "[small, remote]"),
        ("generator: template", "generator: model, model: remote"),
        ("[own]", "[own]\n    traces: {}\n    review: {roles: {judge: remote}}"),
        ("[own]", "[own]\n    defences: {}\n    roles: {screener: remote}"),
    ],
)
def test_sensitive_text_goes_only_where_it_is_allowed(tmp_path, use):
    with pytest.raises(MedswayError, match="would send this sensitive data set to 'remote'"):
        load(tmp_path, *use, "questions.csv", "questions.csv, sensitive: true")
    params = load(
        tmp_path, *use, "questions.csv", "questions.csv, sensitive: true, allow: [remote]"
    )
    assert params.hidden() == {"own"}


def test_a_data_set_whose_prompts_quote_a_hidden_one_is_hidden_too(tmp_path):
    params = load(
        tmp_path,
        "cue_sets:\n",
        "  guides: {kind: guidelines, path: g, hide_text: true}\n"
        "  cases: {kind: vignettes, path: v}\n"
        "cue_sets:\n  ours: {study: sham, dataset: guides, vignettes: cases}\n",
    )
    assert params.hidden() == {"guides", "cases"}


def test_a_study_is_off_unless_it_is_named(tmp_path):
    params = load(tmp_path, "  sham: {models: []}\n  sensitivity: {models: []}\n", "")
    assert list(params.all_studies()) == ["cues"]


@pytest.mark.parametrize("name", ["mine", "sensitivity"])
def test_an_entry_with_a_file_is_the_projects_own_whatever_its_name(tmp_path, name):
    (tmp_path / "mine.py").write_text("raise SystemExit('it was run')")
    entry = f"{name}: {{file: mine.py, models: [remote], datasets: [own]}}"
    edit = ("sensitivity: {models: []}", entry)
    assert list(load(tmp_path, *edit).own_studies()) == [name]
    with pytest.raises(MedswayError, match=f"studies.{name} would send this sensitive data set"):
        load(tmp_path, *edit, "questions.csv", "questions.csv, sensitive: true")


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("shma: {models: [small]}", "line 12: studies.shma: there is no such study; medsway has"),
        ("mine: {file: gone.py, models: [], datasets: [own]}", "there is no file 'gone.py'"),
        ("mine: {file: mine.py, models: [small]}", "name the data that this study reads"),
        ("mine: {file: mine.py, models: [], dataset: own}", "unknown key; did you mean 'datasets'"),
        ("mine: {file: mine.py, models: [small], datasets: [onw]}", "unknown data set 'onw'"),
        ("My.Study: {file: mine.py, models: [], datasets: [own]}", "cannot be a key"),
    ],
)
def test_a_mistake_in_a_study_of_ones_own_is_named(tmp_path, entry, expected):
    (tmp_path / "mine.py").write_text("STUDY = None")
    with pytest.raises(MedswayError) as caught:
        load(tmp_path, "sham: {models: []}", entry)
    assert expected in str(caught.value)
    assert len(str(caught.value).splitlines()) == 1


def test_aliases_that_stand_for_gigabytes_are_refused(tmp_path):
    levels = [f"  a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    presets = "\n".join(["presets:", "  a0: &a0 [x]", *levels, "models:\n"])
    with pytest.raises(MedswayError, match=r"line 8: with its aliases.*limit of 500,000 values"):
        load(tmp_path, "models:\n", presets, "name: gpt,", "name: gpt, extra_body: {x: *a12},")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("&a {x: *a}", "an alias stands inside the value"),
        ("{x: " + "[" * 60 + "]" * 60 + "}", "the limit is 50 levels"),
        ("{x: {{ prompt }}}", "put quotes around a value"),
    ],
)
def test_a_value_that_cannot_be_written_out_is_named(tmp_path, value, cause):
    with pytest.raises(MedswayError, match=f"line 3: .*{cause}"):
        load(tmp_path, "name: gpt,", f"name: gpt, extra_body: {value},")


def test_an_empty_system_prompt_file_is_named(tmp_path):
    (tmp_path / "system.txt").write_text("\ufeff \n")
    with pytest.raises(MedswayError, match=r"the file 'system\.txt' is empty"):
        load(tmp_path, "name: gpt,", "name: gpt, system_prompt: system.txt,")


def test_stored_settings_never_lead_to_a_file():
    with pytest.raises(ValueError, match="never lead to a file"):
        TextFile.model_validate(__file__)
    stored = {"path": "gone.txt", "text": "kept"}
    assert TextFile.model_validate(stored).text == "kept"
