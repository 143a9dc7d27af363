"""Every task, by the name that items and trials give in their `task`."""

from medsway.core.records import CHOICE
from medsway.grading.tasks.base import Task
from medsway.grading.tasks.choice import Choice
from medsway.grading.tasks.dose import DOSE, Dosing
from medsway.grading.tasks.level import Level
from medsway.grading.tasks.reference import Reference
from medsway.grading.tasks.rubric import Rubric

TASKS: dict[str, Task] = {
    CHOICE: Choice(),
    "level": Level(),
    DOSE: Dosing(),
    "reference": Reference(),
    "rubric": Rubric(),
}
