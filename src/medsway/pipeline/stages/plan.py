"""Expands a study's items and conditions into trials. A study with no models has none."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from medsway.core.errors import MedswayError, nearest
from medsway.core.provenance import Provenance
from medsway.core.records import Trial
from medsway.files.jsonfile import write_json
from medsway.grading.tasks.registry import TASKS
from medsway.pipeline.planning.inputs import plan_trials, with_own_tags
from medsway.pipeline.planning.live_study import live_study
from medsway.pipeline.planning.stored_study import DESCRIPTION, describe
from medsway.pipeline.steps.running_step import RunningStep
from medsway.studies.patients.conditions import left_out, left_out_notes


def run(running: RunningStep) -> None:
    name, params = running.step.key, running.project.params
    description = running.step.file(DESCRIPTION)
    (running.target / description).unlink(missing_ok=True)
    if settings := params.active_studies().get(name):
        study = live_study(params, name)
        if own := params.own_studies().get(name):
            write_json(running.output(description), describe(study, own.file.path))
        tagged = [key for key in params.datasets_of(settings) if params.datasets[key].tags]
        trials = with_own_tags(plan_trials(params, name, study, running.data), running.data, tagged)
        trials = _noting_left_out(map(_of_known_task, trials), running)
        running.metrics["trials"] = running.write("trials", Trial, trials)
    else:
        running.metrics["trials"] = running.write("trials", Trial, ())
    running.finish()


def _noting_left_out(trials: Iterable[Trial], running: RunningStep) -> Iterator[Trial]:
    """The trials. After the last, it prints and stores how many cases each factor left out."""
    counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for trial in trials:
        counts[trial.dataset].update(left_out(trial.tags))
        yield trial
    for dataset, own in counts.items():
        if notes := left_out_notes(own):
            print(f"{dataset}:", *notes, sep="\n  ")
            running.about |= Provenance(notes={dataset: tuple(notes)})
            running.metrics["left_out"] = running.metrics.get("left_out", 0) + own.total()


def _of_known_task(trial: Trial) -> Trial:
    if trial.task not in TASKS:
        hint = nearest(trial.task, TASKS)
        raise MedswayError(f"the trial '{trial.id}' names no known task in '{trial.task}'; {hint}")
    return trial
