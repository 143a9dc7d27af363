"""The page of planted models, made in memory."""

from dataclasses import replace as renamed

from msgspec.structs import replace

from medsway.analysis.conclusions.summary import summarise
from medsway.core.provenance import Provenance
from medsway.core.records import SUBJECT, THINK, Identity, ModelVersion
from medsway.grading.scoring import score_rollout
from medsway.models.rollout.driver import drive
from medsway.pipeline.results.analysis import model_frame
from medsway.report.cases import TrialKey, find_cases, worst_trials
from medsway.report.html.case_data import Review, case_data
from medsway.report.html.page import Chapter, render_page
from medsway.report.tables.grid import grids
from medsway.report.transcripts import transcript
from tests.report.plantation import MemorySession

GATE = {"outcome": "fail", "sentences": ["The gate was failed.", "A rule is broken. " * 16]}
CALLS = {
    "sources": (ModelVersion("subject", "epoch", "a-hosted-model-2026-04-14"),),
    "first_call": "2026-05-01",
    "last_call": "2026-05-03",
}


class Asked:
    """Each model's numbers and transcripts. `replies` gives its function from request to reply."""

    def __init__(self, plantation, replies):
        self.studies, self.numbers, self.read, self.runs = plantation.studies, [], {}, []
        for name, study in self.studies.items():
            for model, reply in replies.items():
                session = {SUBJECT: MemorySession(reply, ())}
                rollouts = list(drive(plantation.trials[name], study.protocols, session))
                scores = [score_rollout(one, study.score, THINK) for one in rollouts]
                for rollout, score in zip(rollouts, scores, strict=True):
                    key = TrialKey(name, model, score.trial)
                    self.read[key] = transcript(name, model, rollout, score)
                self.runs.append((name, model, scores))
                self.numbers += plantation.own_numbers(name, model, model_frame(study, scores, ()))

    def page(self, models, decision=None, gate=None):
        """`models` gives, for each name on the page, the model that was asked."""
        numbers = [
            replace(n, model=model, id=f"{model}/{n.id}", **CALLS)
            for model, asked in models.items()
            for n in self.numbers
            if n.model == asked
        ]
        runs = [
            (s, m, scores) for s, asked, scores in self.runs for m in models if models[m] == asked
        ]

        def read(keys):
            found = {key: self.read.get(key._replace(model=models[key.model])) for key in keys}
            return {key: renamed(one, model=key.model) for key, one in found.items() if one}

        cases = find_cases(runs)
        worst = worst_trials(cases, read, 3, decision.candidate if decision else "")
        chapters = [
            Chapter(name, study, list(grids(name, study.tables, numbers)), {}, [])
            for name, study in self.studies.items()
        ]
        summary = replace(summarise(numbers, self.studies), decision=decision)
        identities = {model: Identity("openai", "", model, "dated") for model in models}
        code = {n.id: ("", "") for n in numbers}
        glossaries = {name: study.glossary for name, study in self.studies.items()}
        data = case_data(cases, {}, lambda keys: {}, glossaries, Review([], "", False))
        return render_page(summary, gate, chapters, identities, Provenance(), code, data, worst)
