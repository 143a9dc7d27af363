"""Asks a model the drift probes, and keeps its baseline and trend in files that users commit."""

from collections.abc import Sequence

from msgspec.structs import astuple

from medsway.audit.drift.own_cases import chosen_cases, planned_cases
from medsway.audit.drift.probes import probe_hash, probes
from medsway.audit.drift.rounds import OUTCOMES, Probes, Round, has_letters, own_hash, to_round
from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import SUBJECT, Markers, Rollout, Score, ScoredTrial, Trial
from medsway.core.withholding import quoted
from medsway.files.jsonfile import write_json
from medsway.grading.reading import read_reply
from medsway.grading.scoring import score_rollout
from medsway.models.rollout.session import Model
from medsway.pipeline.checks.asking import Asking, asking
from medsway.pipeline.versions.drift_alarms import Point, trend_file
from medsway.pipeline.versions.epochs import read_committed


def baseline_file(model: str) -> str:
    return f"drift/{model}.json"


def new_probes(project: Project, model: str) -> Probes:
    settings = project.params.drift
    if cases := chosen_cases(project, model, settings.questions):
        return Probes.of(cases, own_hash(settings))
    return Probes(probes(settings), probe_hash(settings))


def read_baseline(project: Project, model: str) -> tuple[Round, Probes]:
    """With those of its probes that can still be asked."""
    name, settings = baseline_file(model), project.params.drift
    approve = f"run `medsway drift {model} --approve` and commit {name}"
    if not (project.root / name).is_file():
        raise MedswayError(f"{model} has no approved baseline: {approve}")
    baseline = read_committed(project.root / name, Round)
    if baseline.probes != (own_hash if baseline.own else probe_hash)(settings):
        raise MedswayError(
            f"{name} was approved on other probes: put back the `drift:` settings that "
            f"params.yaml had on {baseline.time[:10]}, or {approve}"
        )
    if baseline.own:
        cases = [case for case in planned_cases(project, model) if case.id in baseline.answers]
        if 2 * len(cases) <= len(baseline.answers):
            raise MedswayError(
                f"{name}: only {len(cases)} of its {len(baseline.answers)} trials are still "
                f"planned, since the questions or the studies have changed: {approve}"
            )
        asked = Probes.of(cases, baseline.probes)
    else:
        asked = Probes(probes(settings), baseline.probes)
    for probe in asked.trials:
        if not _is_whole(baseline, probe, settings.repeats):
            raise MedswayError(f"{name} is damaged at the probe {probe.id}: restore it with git")
    return baseline, asked


def _is_whole(baseline: Round, probe: Trial, repeats: int) -> bool:
    answers = baseline.answers.get(probe.id, "")
    if {len(answers), len(baseline.confidence.get(probe.id, answers))} != {repeats}:
        return False
    if has_letters(probe) and not set(answers) <= set(OUTCOMES):
        return False
    grades = baseline.grades.get(probe.id)
    return all(0 <= count <= repeats for count in astuple(grades)) if grades else not probe.key


def _read_fixed(rollout: Rollout, markers: Markers) -> Score:
    return read_reply(rollout.exchanges[0], rollout.trial.options, markers)


def _ask_fixed(
    calls: Asking, model: Model, trials: Sequence[Trial], repeat: int
) -> list[tuple[Rollout, ScoredTrial]]:
    rollouts = calls.roll_out(trials, {}, {SUBJECT: model.key}, repeat)
    return [(one, score_rollout(one, _read_fixed, model.entry.markers)) for one in rollouts]


def ask(project: Project, key: str, asked: Probes) -> Round:
    """An endpoint that is down is an error here: no stored identity or reply stands in.

    Each repeat is a pass of its own. Sent together, a probe's repeats would meet one batch on one
    replica, and hide its noise.
    """
    entry = project.params.models[key]
    model = Model(key, entry, entry.identify(project.root))
    repeats = []
    with asking(project, model, "drift") as calls:
        for repeat in range(1, project.params.drift.repeats + 1):
            if asked.cases:
                repeats.append(calls.scored_afresh(asked.cases, repeat))
            else:
                repeats.append(_ask_fixed(calls, model, asked.trials, repeat))
            if calls.errors:
                raise MedswayError(
                    f"drift {key}: {len(calls.errors)} calls got no reply (the first: "
                    f"{quoted(calls.errors[0])}), so nothing was compared"
                )
    return to_round(asked, repeats, model.identity, calls)


def approve(project: Project, model: str, round_: Round) -> None:
    write_json(project.root / baseline_file(model), round_)


def record(project: Project, model: str, trend: list[Point]) -> None:
    write_json(project.root / trend_file(model), trend)
    from medsway.pipeline.tracking.store import Store
    from medsway.pipeline.tracking.trend import log_trend

    log_trend(Store(project), model, trend)
