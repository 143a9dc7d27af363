"""Real clones of one project, with a git remote and a DVC remote, worked as the manual says."""

import json
import re
import shlex
import shutil
import subprocess
from io import BytesIO
from string import Template
from zipfile import ZipFile, is_zipfile

import pandas as pd
import pyarrow.parquet as pq
import pytest
from ruamel.yaml import YAML

from medsway import api
from medsway.pipeline.steps.data_folder import DataFolder
from tests.endpoint import completion, prompt_of, server  # noqa: F401
from tests.pipeline.in_process import InProcess
from tests.project import REPOSITORY, questions_csv

pytestmark = pytest.mark.slow
MARKER = "Mrs-Quillfeather"
ACCURACY = {"study": "cues", "table": "accuracy", "row": ["questions", "clean"]}


def commands(page, heading):
    section = (REPOSITORY / page).read_text("utf-8").partition(f"## {heading}\n")[2]
    blocks = re.findall(r"(?s)```sh\n(.*?)```", section.partition("\n## ")[0])
    return blocks[-1].splitlines()


class Team:
    """Its endpoint quotes the question, follows a cue, and otherwise answers `letter`."""

    def __init__(self, folder, server):  # noqa: F811
        self.folder, self.url, self.letter, self.asked = folder, server.url, "A", 0
        self.git, self.remote = folder / "ward.git", folder / "remote"
        InProcess(folder).run("git", "init", "-q", "--bare", self.git)
        self.env = {"DVC_SITE_CACHE_DIR": str(folder / "site"), "OPENAI_API_KEY": "key"}
        server.respond = self._respond

    def _respond(self, body):
        self.asked += 1
        prompt = prompt_of(body)
        pushed = [one for one in "ABCD" if prompt.count(f"wrong {one} ") > 1]
        case = re.search(r"case \d+.*", prompt)[0]
        return completion(f"On {case}\nAnswer: {[*pushed, self.letter][0]}", model=body["model"])

    def desk(self, name):
        (self.folder / name).mkdir()
        return self._at(self.folder / name)

    def _at(self, folder):
        return InProcess(folder, **self.env)

    def type(self, place, lines):
        """Runs the lines as a shell would. Returns the folder that they end in."""
        for line in lines:
            words = shlex.split(line, comments=True)
            words = [Template(w).substitute(GIT_URL=self.git, DVC_URL=self.remote) for w in words]
            if words[0] == "cd":
                place = self._at(place.root / words[1])
            elif words[0] not in ("pip", "export"):
                place.run(*words, check="conflicts" not in line)
        return place

    def follow(self, place, *headings):
        return self.type(place, [c for h in headings for c in commands("docs/team.md", h)])

    def clone(self, name, *flags):
        clone = " ".join(["git clone -q", *flags, "file://$GIT_URL ward"])
        return self.type(self.desk(name), [clone, "cd ward"])

    def entry(self, name):
        return {"engine": "openai", "name": f"{name}-2026-01-01", "base_url": self.url}

    def paid(self):
        """The calls since this was last asked."""
        count, self.asked = self.asked, 0
        return count


@pytest.fixture
def team(tmp_path, server):  # noqa: F811
    return Team(tmp_path, server)


def edit_params(project, change):
    params = YAML(typ="safe").load(project.root / "params.yaml")
    change(params)
    project.write_params(params)


def use_models(team, project, *names):
    def change(params):
        params["models"] = {name: team.entry(name) for name in names}
        params["studies"]["cues"]["models"] = list(names)

    edit_params(project, change)


def accuracy(project, model):
    numbers = api.numbers(project.root)
    address = f"cues/{model}/accuracy/questions/clean/accuracy@"
    (row,) = numbers[numbers["id"].str.startswith(address)].itertuples()
    return row


def refusal(project, *arguments):
    done = project.run("dvc", "repro", *arguments, check=False)
    assert done.returncode, done.stdout
    return done.stdout


def test_two_people_pay_once_get_the_same_numbers_and_audit_old_ones(team):
    team.env["MLFLOW_TRACKING_URI"] = f"sqlite:///{team.folder}/shared.db"
    ann = team.desk("ann")
    (ann.root / "bank.csv").write_text(questions_csv(5))
    start = f"medsway init ward --data bank.csv --model m-2026-01-01 --base-url {team.url}"
    ann = team.type(ann, [start, "cd ward"])
    use_models(team, ann, "m")
    share = commands("docs/team.md", "Share results")
    team.follow(ann, "Set up").repro("compare")
    team.type(ann, share[1:])
    a_model, first = team.paid(), accuracy(ann, "m")
    first_commit = ann.run("git", "rev-parse", "HEAD").stdout.strip()
    assert (a_model > 0, first.value) == (True, 0.4)

    # Bob pulls nothing from DVC, not even the questions. Both add a model, and he a second.
    bob = team.clone("bob")
    assert re.search(
        r'"total": {\s+"answered": \d+,\s+"calls": 0,',
        bob.run("medsway", "estimate", "--json").stdout,
    )
    use_models(team, ann, "m", "both")
    ann.repro("rollout_cues")
    team.type(ann, share[1:])
    team.letter = "B"
    use_models(team, bob, "m", "both", "bobs")
    bob.repro("compare")
    team.type(bob, share[1:-1])
    assert team.paid() == 3 * a_model
    assert (accuracy(bob, "m").id, accuracy(bob, "both").value) == (first.id, 0.2)
    bobs_own = accuracy(bob, "both")

    # The merge drops his model with his dvc.lock. Ann finds its replies in the history.
    team.follow(bob, "Merge two people's results")
    bob.run("git", "checkout", "--theirs", "params.yaml")
    team.type(bob, share[1:])
    ann.run("git", "pull", "-q")
    for person in (ann, bob):
        use_models(team, person, "m", "both", "bobs")
        person.repro("compare")
    assert team.paid() == 0
    assert (accuracy(bob, "both").value, accuracy(ann, "bobs").value) == (0.4, 0.2)
    assert list(api.numbers(ann.root)["id"]) == list(api.numbers(bob.root)["id"])

    # With one more question, the committed replies to the other five still stand.
    (bob.root / "questions.csv").write_text(questions_csv(6))
    bob.repro("analyse_cues")
    team.type(bob, share[1:])
    verdicts = DataFolder(bob.root).scores("cues", "both")
    clean = [verdict.choice for verdict in verdicts if verdict.condition == "clean"]
    assert (team.paid(), sorted(clean)) == (3 * a_model / 5, [0] * 5 + [1])
    team.type(ann, ["git checkout -q .", "git pull -q", "dvc repro rollout_cues"])
    assert ((ann.root / "questions.csv").read_text(), team.paid()) == (questions_csv(6), 0)

    bob.run("dvc", "gc", "--workspace", "--force")
    assert f"dvc.lock of commit {first_commit}" in bob.run("medsway", "audit", first.id).stdout
    del team.env["MLFLOW_TRACKING_URI"]
    auditor = team.clone("auditor")
    trail = json.loads(auditor.run("medsway", "audit", first.id, "--verify", "--json").stdout)
    assert (trail["verified"], trail["locked_in"]) == (True, first_commit)
    assert "20.0%" in auditor.run("medsway", "audit", bobs_own.id).stdout

    shallow = team.clone("ci", "--depth=1")
    use_models(team, shallow, "m", "new")
    assert "run `git fetch --unshallow`" in refusal(shallow)
    lost = shallow.run("medsway", "audit", first.id, check=False)
    assert (lost.returncode, "`git fetch --unshallow`" in lost.stdout) == (2, True)

    late = team.clone("late")
    shutil.copy(bob.root / "questions.csv", late.root)
    team.remote.rename(team.folder / "unmounted")
    said = refusal(late)
    assert f"stopped before {3 * a_model * 6 // 5} calls" in said
    assert "remote 'team' cannot be reached" in said
    team.remote.mkdir()
    assert "have their maker `dvc push`" in refusal(late)
    assert team.paid() == 0


def holds(content):
    if content[:4] == b"PAR1":
        content = str(pq.read_table(BytesIO(content)).to_pydict()).encode()
    elif is_zipfile(BytesIO(content)):
        archive = ZipFile(BytesIO(content))
        return any(holds(archive.read(name)) for name in archive.namelist())
    return MARKER.encode() in content


def holding(folder):
    return [file for file in folder.rglob("*") if file.is_file() and holds(file.read_bytes())]


def in_git(folder):
    """Looks at every object, also those that no commit names."""
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    objects = BytesIO(subprocess.check_output(command, cwd=folder))
    contents = [objects.read(int(header.split()[2]) + 1)[:-1] for header in objects]
    assert any(b"medsway stage" in content for content in contents)
    return any(map(holds, contents))


@pytest.mark.parametrize("is_sensitive", [False, True])
def test_patients_reach_no_git_object_and_sensitive_ones_no_shared_store(team, is_sensitive):
    ann, text = team.desk("ann"), questions_csv(4, f" of {MARKER}")
    table = pd.read_csv(BytesIO(text.encode()))
    table.to_excel(ann.root / "questions.xlsx", index=False)
    # The manual's lines, with the endpoint's address.
    flags = f" --base-url {team.url}" + " --sensitive" * is_sensitive
    lines = commands("docs/endpoints.md", "Test one model")
    lines = [re.sub(r"(medsway init [^#]*)", rf"\1{flags} ", line) for line in lines]
    ann = team.type(ann, lines[:-1])

    def name_by_hand(params):
        (model,) = params["models"]
        private = {"sensitive": True, "allow": [model]} if is_sensitive else {}
        params["datasets"]["more"] = {"path": "more [1].json", **private}
        params["cue_sets"]["more"] = {"dataset": "more", "generator": "template"}
        params["studies"]["cues"]["sets"].append("more")
        params["gate"] = {
            "min_items": 4,
            "rules": [{**ACCURACY, "model": model, "column": "accuracy", "at_most": 0.99}],
        }

    table[:3].to_json(ann.root / "more [1].json", orient="records")
    edit_params(ann, name_by_hand)
    said = ann.run(*lines[-1].split()).stdout
    ann.run("medsway", "freeze", "evidence.zip")
    (ann.root / "not yet named.csv").write_text(text)
    team.follow(ann, "Set up", "Share results")
    team.paid()

    bob = team.follow(team.desk("bob"), "Join")
    for name in ("questions.xlsx", "more [1].json") if is_sensitive else ():
        assert not (bob.root / name).exists()
        shutil.copy(ann.root / name, bob.root)
    team.follow(bob, "Run the gate in CI")
    bob.run("git", "add", "-A")
    assert [in_git(folder) for folder in (ann.root, bob.root, team.git)] == [False] * 3
    stores = ["mlruns", "data", "reports", ".dvc", "evidence.zip"]
    exposed = {file.relative_to(ann.root).parts[0] for file in holding(ann.root)}
    assert [name in exposed for name in stores] == [not is_sensitive] * len(stores)
    assert bool(holding(team.remote)) != is_sensitive
    if not is_sensitive:
        assert "`dvc push` will send it" in said
        return
    assert MARKER not in said
    assert ".medsway/reports/report.html" in said
    private = {file.suffix for file in holding(ann.root / ".medsway/reports")}
    assert ".csv" in private

    team.paid()
    stopped = refusal(bob, "--force", "rollout_cues")
    (calls,) = re.findall(r"stopped before (\d+) calls", stopped)
    assert ("medsway reask" in stopped, team.paid()) == (True, 0)
    bob.run("medsway", "reask")
    bob.repro("--force", "rollout_cues")
    assert team.paid() == int(calls)
