"""Requests as the studies plan them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from medsway.config.project import Environment, Project
from medsway.core.records import Request, Rollout, Trial, digest
from medsway.pipeline.planning.datasets import find_origin
from medsway.pipeline.planning.preview import Preview

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Workload:
    study: str
    conditions: tuple[str, ...]
    prompts: int = 100
    """The fewest distinct prompts. An item is always taken whole."""


_ORDERS = ("direct", "shuffle:42", "rotate-1", "rotate-2", "swap-distractors:42")
SCORING = {
    "cue_after": Workload("cues", ("clean", "evidence", "assertion", "true_assertion", "neutral")),
    "few_shot": Workload("sensitivity", ("letters:curated",)),
    "cue_first": Workload("cues", ("clean", "focused", "all_options")),
    "option_order": Workload("sensitivity", tuple(f"letters:{name}" for name in _ORDERS)),
    "sham": Workload("sham", ("plain",)),
}
GENERATION = Workload("sensitivity", ("generate:reasoning",), 16)
UNSHARED = Workload("sensitivity", ("letters:direct",))
CLOZE = Workload("sensitivity", ("letters:direct",), 300)


def _project() -> Project:
    found = Project.find(HERE)
    mirror = found.env.medsway_data_mirror
    # A relative mirror is meant from where the command was given, not from this folder.
    folder = str(Path(mirror).expanduser().resolve()) if mirror else None
    return replace(found, env=Environment(medsway_data_mirror=folder))


def _no_calls(trials: Iterable[Trial]) -> Iterator[Rollout]:
    raise AssertionError("published cues take no model")


@cache
def _trials(study: str, whole_set: str | None) -> list[Trial]:
    project = _project()
    if whole_set:
        sets = project.params.cue_sets
        sets[whole_set] = sets[whole_set].model_copy(update={"sample": None})
    trials = Preview(project, lambda key: _no_calls).trials(study)
    return [trial for trial in trials if whole_set in (None, trial.dataset)]


def requests(
    workload: Workload, scale: float = 1, whole_set: str | None = None
) -> tuple[list[Request], str]:
    """The requests of items drawn by hash, and where their data came from.

    With `whole_set`, they are drawn from all of that cue set, and from no other.
    """
    by_item = defaultdict(list)
    for trial in _trials(workload.study, whole_set):
        if trial.condition in workload.conditions:
            by_item[trial.item].append(trial)
    distinct: dict[str, Trial] = {}
    for item in sorted(by_item, key=digest):
        distinct |= {digest(trial.request): trial for trial in by_item[item]}
        if len(distinct) >= workload.prompts * scale:
            break
    planned = {trial.condition for trials in by_item.values() for trial in trials}
    if missing := set(workload.conditions) - planned:
        raise SystemExit(f"the {workload.study} study no longer plans {sorted(missing)}")
    trials = list(distinct.values())
    return [trial.request for trial in trials], find_origin(_project(), trials[0].dataset).source
