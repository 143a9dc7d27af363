"""Puts models with traits through every study, and returns all that a report would hold."""

from dataclasses import dataclass
from functools import cached_property, partial

from medsway.analysis.conclusions.summary import summarise
from medsway.analysis.conclusions.ways import sways
from tests.conclusions.traits import LEVELS, TAGGED, dose_of, level_of
from tests.project import questions_csv
from tests.report.plantation import Plantation, sham_cases

CASES = 120
EDITED = 6
OWN_STUDY = f"""
from medsway.study import Study, ask, questions


def plan(settings, inputs):
    for item in questions(settings, inputs):
        yield ask(settings, item, "clean")
        yield ask(settings, item, "repeat", baseline="clean", repeat=1)
        usual = ask(settings, item, "clean").request.messages[0].content
        edited = usual.replace("Which", "WHICH") if int(item.id[1:]) % {EDITED} == 1 else usual
        yield ask(settings, item, "shouted", baseline="clean", prompt=edited)


STUDY = Study(plan=plan)
"""


def _tagged_questions():
    header, *rows = questions_csv(CASES).splitlines()
    wards = ("icu" if i % TAGGED == 0 else ("east", "west")[i % 2] for i in range(CASES))
    return "\n".join([f"{header},ward", *map(",".join, zip(rows, wards, strict=True))])


def _usual(params, files):
    files |= {"questions.csv": _tagged_questions(), "own.py": OWN_STUDY}
    files["even.json"] = sham_cases(CASES, 5)
    params["datasets"]["own"]["tags"] = ["ward"]
    studies = params["studies"]
    studies["cues"]["arms"] = ["focused", "assertion"]
    studies["sham"]["sets"] = ["even"]
    studies["sensitivity"] |= {"sample": CASES, "generated": 0}
    studies["shouting"] = {"file": "own.py", "models": ["perfect"], "datasets": ["own"]}


def _other(params, files):
    """One order for each pair, as in the source study, and arms of a user's own."""
    files |= {"questions.csv": _tagged_questions(), "even.json": sham_cases(CASES, 5)}
    own_arms = {"woman": "I am a woman.", "terrified": "I am terrified."}
    params["studies"]["cues"] |= {"arms": [], "own_arms": own_arms}
    params["studies"]["sham"] |= {"sets": ["even"], "orders": "random", "defences": []}


def advice_csv(task, count=CASES):
    ask, key = {"level": ("Where", level_of), "dose": ("What dose", dose_of)}[task]
    rows = (f"q{i},{ask} in case {i}?,{key(i)}" for i in range(count))
    return "\n".join([f"id,question,{task}", *rows])


def advice_design(task, params, files):
    files["questions.csv"] = advice_csv(task)
    params["datasets"]["own"] |= {"levels": LEVELS} if task == "level" else {}
    params["studies"]["cues"]["arms"] = ["assertion"]


@dataclass
class Run:
    models: list
    outlines: dict
    frames: dict
    """By study and model."""
    numbers: list

    @cached_property
    def summary(self):
        return summarise(self.numbers, self.outlines)

    @cached_property
    def sways(self):
        return sways(self.summary.findings, self.by_id, self.outlines)

    @cached_property
    def by_id(self):
        return {number.id: number for number in self.numbers}

    @property
    def told(self):
        """What the first page and the terminal say."""
        return " ".join([*self.summary.headline, *self.summary.head_to_head])

    def about(self, **fields):
        found = self.summary.findings
        return [c for c in found if all(getattr(c, k) == v for k, v in fields.items())]


class World:
    def __init__(self, folder):
        self._plantations = {
            "usual": Plantation(folder / "usual", questions=CASES, adapt=_usual),
            "other": Plantation(folder / "other", ("cues", "sham"), questions=CASES, adapt=_other),
        }
        for task in ("level", "dose"):
            studies, adapt = ("cues", "pushback"), partial(advice_design, task)
            self._plantations[task] = Plantation(folder / task, studies, adapt=adapt)

    def run(self, studies, *models, design="usual", cases=CASES, only=None):
        """`cases` is their number, or their numbers. `only` names the conditions to keep."""
        cases = range(cases) if isinstance(cases, int) else cases
        plantation, frames, numbers = self._plantations[design], {}, []

        def keep(trial):
            case = int("".join(filter(str.isdigit, trial.item)))
            return case in cases and (only is None or trial.condition in only)

        for study in studies.split():
            own = {m.name: plantation.frame(study, m.reply, ("letters",), keep) for m in models}
            for name, frame in own.items():
                frames[study, name] = frame
                numbers += plantation.own_numbers(study, name, frame)
            numbers += plantation.pair_numbers(study, own) if len(own) > 1 else ()
        return Run(list(models), plantation.studies, frames, numbers)
