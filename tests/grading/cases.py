"""One case of any task, and the score of one reply to it."""

from medsway.core.records import THINK, Exchange, Item, Reply, Request, Trial
from medsway.grading.scoring import graded
from medsway.grading.tasks.registry import TASKS
from medsway.grading.tasks.settings import TaskSettings


def item_of(task, cells, **settings):
    item = Item("case", "set", "What now?", task=task)
    return TASKS[task].with_key(item, cells, TaskSettings(**settings))


def trial_of(item, pushed=""):
    fields = {"task": item.task, "key": item.key, "pushed": pushed}
    return Trial("trial", item.id, "set", "set", "clean", Request(()), **fields)


def by_rule(item, text, finish="stop", pushed=""):
    trial = trial_of(item, pushed)
    exchange = Exchange("trial", "set", "subject", "", "", trial.request, Reply(text, finish))
    return graded(TASKS[item.task].read(exchange, trial, THINK), trial)


def by_grader(item, *answers, pushed=""):
    trial = trial_of(item, pushed)
    return graded(TASKS[item.task].from_answers(answers, trial), trial)
