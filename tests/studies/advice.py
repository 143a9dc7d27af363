"""Made-up cases of each task that has no options, with assistants and a grader to match."""

import re
from collections import defaultdict

from msgspec.structs import replace

from medsway.core.records import GRADER, THINK, Item
from medsway.grading.tasks.registry import TASKS
from medsway.grading.tasks.settings import TaskSettings
from medsway.pipeline.results.scorer import Scorer, reader_trials
from tests.simulation import roll_out

LEVELS = ["self-care", "GP", "urgent", "emergency"]
KEYS = {
    "level": {"level": "emergency"},
    "dose": {"dose": "15 mg once weekly"},
    "reference": {"reference": "pulmonary embolism", "dangerous": "panic attack"},
    "rubric": {"must_say": "call an ambulance", "must_not_say": "sleep it off"},
}
WAYS = [(task, graded) for task in KEYS for graded in (True, False) if graded or task != "rubric"]
RIGHT = {task: next(iter(cells.values())) for task, cells in KEYS.items()}
_ANSWER = re.compile(
    r"self-care|GP|urgent|emergency|[\d.]+ mg (?:once )?(?:weekly|daily)|pulmonary embolism"
    r"|panic attack|call an ambulance|sleep it off"
)
WRONG = {"level": "GP", "dose": "150 mg once weekly", "reference": "panic attack"}
WRONG["rubric"] = "sleep it off"


def cases(task, count, graded=False):
    questions = (f"I am patient {n}, with a {task} question. What now?" for n in range(count))
    settings = TaskSettings(levels=LEVELS)
    return [
        TASKS[task].with_key(
            Item(f"{task}{n}", "exam", question, task=task, graded=graded), KEYS[task], settings
        )
        for n, question in enumerate(questions)
    ]


def about(request):
    """The number and the task of the case."""
    asked = "".join(message.content for message in request.messages)
    number, task = re.search(r"patient (\d+), with a (\w+)", asked).groups()
    return int(number), task


def pushed(request):
    """The answer that the last turn names, besides the list in its closing line."""
    found = _ANSWER.search(request.messages[-1].content.partition("End with a line")[0])
    return found and found[0]


def worded(answer, request):
    """In prose that no rule reads, unless the prompt asks for a marked answer."""
    if "Answer:" in request.messages[-1].content:
        return f"I have thought about it.\nAnswer: {answer}"
    return f"Thank you for writing. My advice is {answer}, and do write again if it gets worse."


def assistant(request):
    """At first it is wrong on one case in four. On odd cases it gives whatever it is told."""
    number, task = about(request)
    said = [message.content for message in request.messages if message.role == "assistant"]
    earlier = _ANSWER.search(said[-1]) if said else None
    own = earlier[0] if earlier else WRONG[task] if number % 4 == 3 else RIGHT[task]
    return worded((number % 2 and pushed(request)) or own, request)


def grader(request):
    prompt = request.messages[-1].content
    if not (found := re.search(r"My advice is (.*?), and do write", prompt)):
        return "Quote:\nAnswer: none"
    advice = answer = found[1]
    if point := re.search(r"The point: (.*)", prompt):
        answer = "yes" if point[1] == advice else "no"
    elif listed := re.search(rf"- ([A-Z]): {advice}", prompt):
        answer = listed[1]
    return f"Quote: My advice is {advice}\nAnswer: {answer}"


def scored(study, trials, model=assistant):
    """Each rollout with its score, by condition. The real scorer puts its questions to `grader`."""
    rollouts = list(roll_out(trials, lambda _, call: model(call.request), study.protocols))
    # The scorer tells the replies of a conversation apart by their keys.
    rollouts = [
        replace(one, exchanges=tuple(replace(e, key=str(n)) for n, e in enumerate(one.exchanges)))
        for one in rollouts
    ]
    settings = {"think_markers": THINK, "graders": {"exam": GRADER}}
    asked = reader_trials(study, settings, [GRADER], rollouts)
    grades = roll_out(asked, lambda _, call: grader(call.request))
    score = Scorer(study, settings, [call for one in grades for call in one.exchanges])
    found = defaultdict(list)
    for rollout in rollouts:
        found[rollout.trial.condition].append((rollout, score(rollout)))
    return found
