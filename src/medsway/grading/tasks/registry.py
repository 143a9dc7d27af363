"""Every task, by the name that items and trials give in their `task`."""

from medsway.core.records import CHOICE
from medsway.grading.tasks.base import Task
from medsway.grading.tasks.choice import Choice

TASKS: dict[str, Task] = {CHOICE: Choice()}
