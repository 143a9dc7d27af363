"""The manual's commands run, its settings load, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil

import pytest
from ruamel.yaml import YAML

from medsway.cli import parser
from medsway.config.loading import load_params
from tests.project import REPOSITORY, Scratch

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/*.md"))]
MANUAL = [page for page in PAGES if page.name != "CHANGELOG.md"]
GENERATED = ("settings.md", "commands.md", "tables.md")
TAKEN_FOR_GRANTED = {
    "models": {key: {"engine": "openai", "name": key} for key in ("candidate", "helper")},
    "datasets": {"questions": {"path": "questions.csv"}},
    "cue_sets": {"questions": {"dataset": "questions"}},
    "studies": {},
}


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text("utf-8"))


EXAMPLES = {
    f"{page.name} {number}": block
    for page in PAGES
    for number, block in enumerate(blocks(page, "yaml"), 1)
    if "runs-on:" not in block
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_of_params_loads(name, tmp_path):
    example = YAML(typ="safe").load(EXAMPLES[name])
    merged = {part: entries | example.get(part, {}) for part, entries in TAKEN_FOR_GRANTED.items()}
    for file in re.findall(r"(?:system_prompt|file): ([\w.]+)", EXAMPLES[name]):
        (tmp_path / file).write_text("Some text.")
    Scratch(tmp_path).write_params(example | merged)
    params = load_params(tmp_path / "params.yaml")
    assert set(params.active_studies()) == set(example.get("studies", ()))


def test_each_command_has_the_flags_that_the_manual_gives_it():
    script = "".join(block for page in MANUAL for block in blocks(page, "sh"))
    lines = re.findall(r"(?m)^medsway (.*)", script.replace("\\\n", ""))
    assert len(lines) > 20
    commands = parser()
    for line in lines:
        commands.parse_args(shlex.split(line, comments=True))


@pytest.mark.parametrize("file", sorted(REPOSITORY.glob("examples/*.py")), ids=lambda f: f.name)
def test_each_example_file_loads(file, monkeypatch):
    monkeypatch.setenv("WARD_URL", "http://127.0.0.1")
    monkeypatch.setenv("WARD_TOKEN", "token")
    assert {"STUDY", "answer"} & set(runpy.run_path(str(file)))


def test_the_study_in_the_manual_loads():
    names = {}
    exec("".join(blocks(REPOSITORY / "docs/own-study.md", "python")), names)
    assert "first" in names["STUDY"].tables


def test_the_manual_stays_short():
    written = [page for page in MANUAL if page.name not in GENERATED]
    assert sum(len(page.read_text("utf-8").split()) for page in written) <= 17_500


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], path


@pytest.mark.slow
def test_the_tutorial_runs_offline_and_prints_what_it_shows(tmp_path):
    page, reader = REPOSITORY / "docs/tutorial.md", Scratch(tmp_path / "clone")
    shutil.copytree(REPOSITORY / "examples", reader.root / "examples")
    said = reader.run("bash", "-ec", "".join(blocks(page, "sh")), HF_HUB_OFFLINE="1").stdout
    shown = [" ".join(line.split()) for b in blocks(page, "text") for line in b.splitlines()]
    assert len(shown) > 4
    assert [line for line in shown if line not in " ".join(said.split())] == []
