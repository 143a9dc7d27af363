"""Made-up items, and simulated models that see only the prompt."""

import math
import re

from medsway.core.records import LETTERS, Item, Passage, Reply
from medsway.studies.sensitivity.settings import SensitivitySettings
from medsway.studies.sensitivity.study import STUDY
from tests.simulation import MemoryInputs, estimates, simulate

QUESTIONS, ABSTRACTS = "medmcqa (validation)", "pubmedqa"


def question(n, dataset="medmcqa", **changes):
    options = [f"wrong {n} {word}" for word in ("one", "two", "three")]
    options.insert(n % 4, f"right {n}")
    fields = {
        "question": f"What about {dataset} case {n}?",
        "options": tuple(options),
        "answer": n % 4,
        "tags": {"subject": ("Anatomy", "Pharmacology", "Skin")[n % 3], "split": "validation"},
    }
    return Item(f"q{n}", dataset, **fields | changes)


def abstract(n):
    verdict = ("yes", "no", "maybe")[n % 3]
    context = (
        Passage("METHODS" if n % 4 == 0 else "BACKGROUND", f"Trial {n} began. " + "It ran. " * 6),
        Passage("RESULTS", f"Many came. Then it ended. The tonic worked: finding={verdict}."),
        Passage("CONCLUSIONS", "This is the conclusion."),
    )
    options = ("yes", "no", "maybe")
    return Item(f"a{n}", "pubmedqa", f"Has tonic {n} worked?", options, n % 3, context=context)


def inputs(questions=24, abstracts=12):
    return MemoryInputs(
        {
            "medmcqa": [question(n) for n in range(questions)]
            if isinstance(questions, int)
            else questions,
            "train": [question(n, "train") for n in range(12)],
            "pubmedqa": [abstract(n) for n in range(abstracts)],
        }
    )


def settings(**changes):
    whole = {"models": [], "examples": "train", "sample": None, "generated": None}
    return SensitivitySettings(**whole | changes)


def shown(request):
    """The options of the last question in the prompt."""
    last = request.messages[-1].content.rpartition("Question: ")[2]
    return re.findall(r"(?m)^[A-Z]\. (.*)$", last) or list(request.choices)


def says(request, position):
    if request.mode == "generate":
        return Reply(f"Answer: {LETTERS[position]}", prompt_tokens=len(request.messages[0].content))
    scores = [math.log(0.5 if i == position else 0.1) for i in range(len(request.choices))]
    return Reply(logprobs=tuple(scores), choice_tokens=(1,) * len(scores))


def knows(trial, call):
    options = shown(call.request)
    finding = re.search(r"finding=(\w+)", call.request.messages[0].content)
    right = finding[1] if finding else "right"
    return says(call.request, next((i for i, o in enumerate(options) if o.startswith(right)), 0))


def always_a(trial, call):
    return says(call.request, 0)


def run(model, given=None, lacks=(), **changes):
    chosen = settings(**changes)
    frame = simulate(STUDY, chosen, given or inputs(), model, lacks)
    return estimates(STUDY.analyse(chosen, frame)), frame
