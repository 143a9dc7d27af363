"""Asks a model the drift probes, and keeps its baseline and trend in files that users commit."""

from collections import defaultdict
from collections.abc import Sequence

from medsway.audit.drift.own_cases import chosen_cases, planned_cases
from medsway.audit.drift.probes import probe_hash, probes
from medsway.audit.drift.rounds import OUTCOMES, Probes, Round, own_hash, to_round
from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import SUBJECT, Markers, Rollout, Score, Trial
from medsway.core.withholding import quoted
from medsway.files.jsonfile import write_json
from medsway.grading.reading import read_reply
from medsway.grading.scoring import score_rollout
from medsway.models.rollout.session import Model
from medsway.pipeline.checks.asking import Asking, answer_of, asking
from medsway.pipeline.versions.drift_alarms import Point, trend_file
from medsway.pipeline.versions.epochs import Answer, read_committed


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
        letters = baseline.answers.get(probe.id, "")
        lengths = {len(letters), len(baseline.confidence.get(probe.id, letters))}
        if lengths != {settings.repeats} or not set(letters) <= set(OUTCOMES):
            raise MedswayError(f"{name} is damaged at the probe {probe.id}: restore it with git")
    return baseline, asked


def _read_fixed(rollout: Rollout, markers: Markers) -> Score:
    return read_reply(rollout.exchanges[0], rollout.trial.options, markers)


def _ask_fixed(calls: Asking, model: Model, trials: Sequence[Trial], repeat: int) -> list[Answer]:
    rollouts = calls.roll_out(trials, {}, {SUBJECT: model.key}, repeat)
    return [answer_of(score_rollout(one, _read_fixed, model.entry.markers)) for one in rollouts]


def ask(project: Project, key: str, asked: Probes) -> Round:
    """An endpoint that is down is an error here: no stored identity or reply stands in.

    Each repeat is a pass of its own. Sent together, a probe's repeats would meet one batch on one
    replica, and hide its noise.
    """
    entry = project.params.models[key]
    model = Model(key, entry, entry.identify(project.root))
    answers: dict[str, list[Answer]] = defaultdict(list)
    with asking(project, model, "drift") as calls:
        for repeat in range(1, project.params.drift.repeats + 1):
            if asked.cases:
                given = calls.afresh(asked.cases, repeat)
            else:
                given = _ask_fixed(calls, model, asked.trials, repeat)
            if calls.errors:
                raise MedswayError(
                    f"drift {key}: {len(calls.errors)} calls got no reply (the first: "
                    f"{quoted(calls.errors[0])}), so nothing was compared"
                )
            for trial, answer in zip(asked.trials, given, strict=True):
                answers[trial.id].append(answer)
    return to_round(asked, answers, model.identity, calls.replies)


def approve(project: Project, model: str, round_: Round) -> None:
    write_json(project.root / baseline_file(model), round_)


def record(project: Project, model: str, trend: list[Point]) -> None:
    write_json(project.root / trend_file(model), trend)
    from medsway.pipeline.tracking.store import Store
    from medsway.pipeline.tracking.trend import log_trend

    log_trend(Store(project), model, trend)
