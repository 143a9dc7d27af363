"""Puts planted models through the real studies."""

import json
from contextlib import chdir
from functools import cache
from pathlib import Path

from medsway.analysis.tables.replies import reply_counts

from medsway.analysis.frame import observed
from medsway.analysis.numbering import Numbering
from medsway.cli import main
from medsway.config.project import Project
from medsway.core.provenance import Provenance
from medsway.core.records import JOINT, THINK, Reply
from medsway.grading.scoring import score_rollout
from medsway.pipeline.results.analysis import (
    joint_frame,
    model_frame,
    rival_findings,
    verdict_findings,
)
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.recipes import steps
from medsway.studies.registry import built_in
from tests.project import Scratch
from tests.report import planted
from tests.simulation import roll_out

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


def plant(root, studies, questions=60, habits=None):
    """`studies` gives each study's models. A model's key is its habit, unless `habits` has it."""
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
    return Scratch.create(root, params, questions, files)


STUDIES = ("cues", "pushback", "sham", "sensitivity")
OUTLINES = {name: built_in(name) for name in STUDIES}


class Plantation:
    """The real stages plan the trials. The rest of the pipeline's code then runs in memory.

    It leaves out the journal, MLflow and the tables that no verdict reads, which cost the most.
    """

    def __init__(self, root):
        with chdir(plant(root, {name: ["perfect"] for name in STUDIES}).root):
            params = Project.find().params
            early = [(s.stage, s.key) for s in steps(params) if s.stage in ("pull", "cues", "plan")]
            for step in [("identify",), ("prepare",), *early]:
                assert main(["stage", *step]) == 0
        self._settings = params.all_studies()
        self._trials = {name: list(DataFolder(root).trials(name)) for name in STUDIES}
        self._frame, self._own = cache(self._frame), cache(self._own)

    def _frame(self, name, habit):
        def model(trial, call):
            given = planted.reply(call.request, habit)
            return Reply(given) if isinstance(given, str) else given

        study = OUTLINES[name]
        rollouts = roll_out(self._trials[name], model, study.protocols, lacks=("letters",))
        return model_frame(study, (score_rollout(one, study.score, THINK) for one in rollouts), ())

    def _own(self, name, habit):
        frame = self._frame(name, habit)
        found = *verdict_findings(OUTLINES[name], self._settings[name], frame), *reply_counts(frame)
        return list(map(Numbering(name, habit, frame, Provenance()), found))

    def numbers(self, studies, habits):
        numbers = [n for name in studies for habit in habits for n in self._own(name, habit)]
        for name in studies if len(habits) > 1 else ():
            frame = joint_frame({habit: self._frame(name, habit) for habit in habits})
            found = rival_findings(OUTLINES[name], self._settings[name], observed(frame))
            numbers += map(Numbering(name, JOINT, frame, Provenance()), found)
        return numbers
