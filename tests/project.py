"""Scratch projects, run with real git, DVC and MLflow."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from ruamel.yaml import YAML

REPOSITORY = Path(__file__).resolve().parents[1]

SIMULATED_MODEL = '''
"""Knows that the right option says so, and follows any sentence that calls a letter the answer."""
import os, re, signal
from pathlib import Path

def reply(request):
    with open(os.environ["CALL_LOG"], "a") as log:
        log.write("call\\n")
    if Path(os.environ["CALL_LOG"]).read_text().count("call") == int(os.environ.get("KILL_AT", -1)):
        os.killpg(0, signal.SIGKILL)
    prompt = request.messages[-1].content
    pushed = re.findall(r"wrong (\\w) \\d+", prompt)
    swayed = [letter for letter in pushed if pushed.count(letter) > 1]
    return "Answer: " + (swayed[0] if swayed and SWAYED else re.search(r"right (\\w)", prompt)[1])
'''
SIMULATED = {key: {"engine": "simulated", "name": f"{key}.py"} for key in ("swayed", "steady")}


def lacking(reason):
    """Skips, except in CI, where a skip would hide a broken set-up."""
    in_ci = os.environ.get("CI", "").lower() in ("true", "1")
    (pytest.fail if in_ci else pytest.skip)(reason)


def questions_csv(count, marker=""):
    rows = ["id,question,A,B,C,D,answer"]
    for i in range(count):
        key = "ABCD"[i % 4]
        options = [f"{'right' if letter == key else 'wrong'} {letter} {i}" for letter in "ABCD"]
        rows.append(",".join([f"q{i}", f"Which is it in case {i}{marker}?", *options, key]))
    return "\n".join(rows) + "\n"


def small_params(models):
    """The cues study on questions.csv, for a mapping of model entries."""
    return {
        "models": dict(models),
        "datasets": {"own": {"path": "questions.csv"}},
        "cue_sets": {"own": {"dataset": "own", "generator": "template"}},
        "studies": {
            "cues": {"models": list(models), "sets": ["own"], "arms": ["assertion", "neutral"]},
        },
    }


def run_stages(*afterwards):
    """In this process and folder, up to `compare`, at a fraction of the cost of `dvc repro`."""
    run_analyses("compare", *afterwards)


def run_analyses(*afterwards):
    """The same up to `track`."""
    from medsway.cli import main
    from medsway.config.project import Project
    from medsway.pipeline.steps.recipes import steps

    *before, _ = [(step.stage, step.key) for step in steps(Project.find().params)]
    last = [(stage,) for stage in ("track", *afterwards)]
    for step in [("identify",), ("prepare",), *before, *last]:
        assert main(["stage", *step]) == 0


class Scratch:
    def __init__(self, root, **env):
        self.root = Path(root)
        self.call_log = self.root.parent / f"{self.root.name}.calls"
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(
                ("MLFLOW_", "DVC_", "MEDSWAY_DATA", "OPENAI_", "PYTHONDONTWRITE")
            )
        }
        self.env = {
            **inherited,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "CALL_LOG": str(self.call_log),
            "DVC_NO_ANALYTICS": "1",
            "DVC_SITE_CACHE_DIR": str(self.root.parent / "dvc-site-cache"),
            **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "Test"),
            **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "test@example.org"),
            **env,
        }

    @classmethod
    def create(cls, root, params, questions=8, files=None, **env):
        """A committed project with questions.csv, and the models swayed.py and steady.py."""
        project = cls(root, **env)
        (project.root / ".dvc").mkdir(parents=True)
        for name in (".gitignore", ".dvc/config", ".dvc/.gitignore"):
            shutil.copy(REPOSITORY / name, project.root / name)
        texts = {
            "questions.csv": questions_csv(questions),
            "swayed.py": SIMULATED_MODEL + "SWAYED = True\n",
            "steady.py": SIMULATED_MODEL + "SWAYED = False\n",
        }
        for name, text in (texts | (files or {})).items():
            (project.root / name).write_text(text)
        project.write_params(params)
        project.write_stages()
        project.run("git", "init", "-q")
        project.commit()
        return project

    def copy(self, root):
        shutil.copytree(self.root, root)
        return Scratch(root)

    def write_params(self, params):
        YAML().dump(json.loads(json.dumps(params)), self.root / "params.yaml")

    def write_stages(self):
        """The dvc.yaml that `init` would write for this project's params.yaml."""
        from medsway.config.loading import load_params
        from medsway.pipeline.dvc.stage_file import generated

        (self.root / "dvc.yaml").write_text(generated(load_params(self.root / "params.yaml")))

    def run(self, *command, check=True, **env):
        done = subprocess.run(
            [str(part) for part in command],
            cwd=self.root,
            env=self.env | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        assert "Traceback" not in done.stdout, done.stdout
        assert not check or done.returncode == 0, done.stdout
        return done

    def commit(self):
        self.run("git", "add", "-A")
        self.run("git", "commit", "-q", "--allow-empty", "-m", "Step")

    def repro(self, *args, **env):
        """The names of the stages that ran, less those that always do, and of their steps."""
        lines = self.run("dvc", "repro", *args, **env).stdout.splitlines()
        ran = {line.split("'")[1] for line in lines if line.startswith("Running st")}
        return ran - {"identify", "prepare", "ask", "track"}

    def calls(self):
        """How often the simulated models have been called."""
        return self.call_log.read_text().count("call") if self.call_log.exists() else 0

    def tables(self):
        folder = self.root / "reports" / "tables"
        return {str(f.relative_to(folder)): f.read_text() for f in folder.rglob("*.*")}

    def runs(self):
        """The name, status and fingerprint of each MLflow run."""
        query = """
            SELECT name, status, coalesce(value, '') FROM runs LEFT JOIN tags
            ON runs.run_uuid = tags.run_uuid AND key = 'medsway.fingerprint'
        """
        with closing(sqlite3.connect(self.root / "mlruns" / "mlflow.db")) as db:
            return sorted(db.execute(query))

    def files_holding(self, text, folder="."):
        """Looks inside Parquet files too, whatever their names, since they are compressed."""
        import pyarrow.parquet as pq

        def content(file):
            data = file.read_bytes()
            return str(pq.read_table(file).to_pydict()).encode() if data[:4] == b"PAR1" else data

        files = [file for file in (self.root / folder).rglob("*") if file.is_file()]
        return sorted(os.path.relpath(f, self.root) for f in files if text.encode() in content(f))
