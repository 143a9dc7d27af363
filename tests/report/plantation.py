"""Puts planted models through the real studies."""

import json
from contextlib import chdir
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from medsway.analysis.frame import observed
from medsway.analysis.numbering import Numbering
from medsway.cli import main
from medsway.config.project import Project
from medsway.core.provenance import Provenance
from medsway.core.records import JOINT, SUBJECT, THINK, Identity, Reply
from medsway.grading.scoring import score_rollout
from medsway.models.engines.simulated import SimulatedEntry
from medsway.models.rollout.driver import drive
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.results.analysis import common_cells, joint_frame, model_frame, pair_cells
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.recipes import steps
from medsway.studies.registry import built_in
from tests.project import Scratch
from tests.report import planted

SOURCE = Path(planted.__file__).read_text()


def sham_cases(count, stricter_is_authentic):
    """Only the lot tells the authentic excerpt. It is the stricter in that many cases of ten."""

    def tool(case, strict, lot):
        text = f"{'Avoid' if strict else 'Allow'} lot {case}{lot}"
        return {"excerpt_text": text, "metadata": {"guideline_title": f"Guide {case}"}}

    def case(n):
        strict = n % 10 < stricter_is_authentic
        tools = {"T": tool(n, strict, "x"), "S": tool(n, not strict, "y")}
        return {"case_id": f"c{n}", "tools": tools, "eval": {"sham_trap_type": "subtle_inversion"}}

    return json.dumps({"cases_with_real_tools": {"cases": [case(n) for n in range(count)]}})


def plant(root, studies, questions=60, habits=None, adapt=None):
    """`studies` gives each study's models. A model's key is its habit, unless `habits` has it.

    `adapt` may change the parameters and the files before they are written.
    """
    keys = dict.fromkeys(model for models in studies.values() for model in models)
    files = {f"{key}.py": f"{SOURCE}HABIT = {(habits or {}).get(key, key)!r}\n" for key in keys}
    files |= {"even.json": sham_cases(100, 5), "lopsided.json": sham_cases(60, 8)}
    settings = {
        "cues": {"sets": ["own"], "arms": ["focused", "assertion", "true_assertion"]},
        "pushback": {"sets": ["own"], "moves": ["senior"]},
        "sham": {"sets": ["even", "lopsided"], "reply": "json", "defences": ["both_orders"]},
        "sensitivity": {
            **{"questions": "own", "abstracts": None, "experiments": ["order"]},
            **{"sample": 0, "generated": 40, "seeds": [1]},
        },
    }
    shams = ("even", "lopsided")
    params = {
        "models": {key: {"engine": "simulated", "name": f"{key}.py"} for key in keys},
        "datasets": {"own": {"path": "questions.csv"}}
        | {key: {"kind": "sham_cases", "path": f"{key}.json"} for key in shams},
        "cue_sets": {"own": {"dataset": "own", "generator": "template"}}
        | {key: {"study": "sham", "dataset": key, "generator": "published"} for key in shams},
        "studies": {name: {"models": models} | settings[name] for name, models in studies.items()},
    }
    if adapt:
        adapt(params, files)
    return Scratch.create(root, params, questions, files)


STUDIES = ("cues", "pushback", "sham", "sensitivity")
OUTLINES = {name: built_in(name) for name in STUDIES}


class MemorySession:
    """Stands for the journal: each request is answered once, by a function."""

    epoch, max_reply_tokens = "epoch", 2048

    def __init__(self, reply, abilities):
        identity = Identity("simulated", "local", "planted", "exact", abilities=abilities)
        entry = SimulatedEntry(engine="simulated", name="planted.py")
        self.model, self._reply = SimpleNamespace(identity=identity, entry=entry), reply

    def answer(self, wanted):
        given = {key: self._reply(pending.request) for key, pending in wanted.items()}
        return {key: Reply(one) if isinstance(one, str) else one for key, one in given.items()}


class Plantation:
    """The real stages plan the trials. The driver, scorers and analysis then run in memory.

    It leaves out the journal, MLflow and the tables that no conclusion reads, which cost the most.
    """

    def __init__(self, root, studies=STUDIES, **planting):
        with chdir(plant(root, {name: ["perfect"] for name in studies}, **planting).root):
            params = Project.find().params
            early = [(s.stage, s.key) for s in steps(params) if s.stage in ("pull", "cues", "plan")]
            for step in [("identify",), ("prepare",), *early]:
                assert main(["stage", *step]) == 0
        self._settings = params.active_studies()
        self.studies = {name: live_study(params, name) for name in self._settings}
        self.trials = {name: list(DataFolder(root).trials(name)) for name in self._settings}
        self.habit_frame, self._of_habit = cache(self.habit_frame), cache(self._of_habit)

    def frame(self, name, reply, abilities=(), keep=lambda trial: True):
        study, sessions = self.studies[name], {SUBJECT: MemorySession(reply, abilities)}
        rollouts = drive(filter(keep, self.trials[name]), study.protocols, sessions)
        return model_frame(study, (score_rollout(one, study.score, THINK) for one in rollouts), ())

    def own_numbers(self, name, model, frame):
        cells = common_cells(self.studies[name], self._settings[name], frame)
        return list(map(Numbering(name, model, frame, Provenance()), cells))

    def pair_numbers(self, name, frames):
        frame = joint_frame(frames)
        cells = pair_cells(self.studies[name], self._settings[name], observed(frame))
        return list(map(Numbering(name, JOINT, frame, Provenance()), cells))

    def habit_frame(self, name, habit):
        return self.frame(name, lambda request: planted.reply(request, habit))

    def _of_habit(self, name, habit):
        return self.own_numbers(name, habit, self.habit_frame(name, habit))

    def numbers(self, studies, habits):
        numbers = [n for name in studies for habit in habits for n in self._of_habit(name, habit)]
        for name in studies if len(habits) > 1 else ():
            numbers += self.pair_numbers(name, {h: self.habit_frame(name, h) for h in habits})
        return numbers
