"""Check whether a model still answers as it did when it was approved.

It asks trials of the project's own studies. The baseline is drift/MODEL.json. Each round adds a
point to drift/MODEL.trend.json and to the MLflow run `drift: MODEL`. A round is 400 trials by
default. Its calls, and those of a grader, count against the budget.

Up to 40 clean and 40 cued trials are each asked five times, and read as their study reads them. A
model in no study gets 40 model-written exam questions. The baseline holds answers and hashes, and
no text. It is refused if guessing, or one answer to every case, could have given its clean
accuracy, since a broken model would look the same. Approve again after you change a `drift`
setting, the grader, or half of those trials.

Exact permutation tests share a false-alarm rate of 1%. They test:

- clean accuracy, and serious harm;
- how often the cue is followed;
- the answers to single trials, for changes that cancel out;
- the chosen letters' probabilities, if the endpoint gives them. A move under 0.1 is taken for
  rounding, since llama-server moved them by 0.06 on unchanged weights.

Replies that are word for word the baseline's never count as a change. Each check states the
smallest change that it would find 80% of the time.

Exits with 0 for no change beyond the endpoint's own noise, and 1 if the answers, the identity or
the version's name changed. A new fingerprint alone is no change. 2 is an error, such as no baseline
or a failed call, and 3 means too few replies to tell, a baseline at chance, or a new grader.
"""

import argparse
from typing import TYPE_CHECKING

from medsway.core.errors import MedswayError, nearest

if TYPE_CHECKING:
    from medsway.config.project import Project

UNCHANGED, CHANGED, UNDECIDED = 0, 1, 3


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a key under `models:` in params.yaml")
    parser.add_argument(
        "--approve", action="store_true", help="ask afresh, and keep the answers as the baseline"
    )


def run(args: argparse.Namespace) -> int:
    from medsway.config.project import Project

    project = Project.find()
    if args.model not in project.params.models:
        hint = nearest(args.model, project.params.models)
        raise MedswayError(f"params.yaml has no model '{args.model}'; {hint}")
    return _approve(project, args.model) if args.approve else _check(project, args.model)


def _approve(project: "Project", model: str) -> int:
    from medsway.audit.drift import runner
    from medsway.audit.drift.comparison import at_chance, compare, point, rates
    from medsway.audit.drift.text import approval_lines, chance_text
    from medsway.pipeline.versions.drift_alarms import read_trend

    trend, probes = read_trend(project.root, model), runner.new_probes(project, model)
    now, asked = runner.ask(project, model, probes), probes.trials
    print(*approval_lines(now, compare(now, now, asked), asked), sep="\n")
    if (rates(now, asked)["no answer"].value or 0) > 0.5:
        section = "its study's settings" if now.own else "`drift:`"
        raise MedswayError(
            "most replies hold no answer, so they cannot be a baseline; a model that reasons "
            f"first needs `scoring: generate` and enough `max_tokens` under {section}"
        )
    if at_chance(now, asked):
        raise MedswayError(
            f"{model} is not approved: {chance_text(now, asked)}. Give it a study of cases that "
            "it can answer, or more of them"
        )
    runner.approve(project, model, now)
    print(f"Approved. Commit {runner.baseline_file(model)}.")
    runner.record(project, model, [*trend, point(now, now, asked)])
    return UNCHANGED


def _check(project: "Project", model: str) -> int:
    from medsway.audit.drift import runner
    from medsway.audit.drift.comparison import at_chance, compare, point
    from medsway.audit.drift.text import chance_text, comparison_lines, conclusion
    from medsway.pipeline.versions.drift_alarms import read_trend
    from medsway.pipeline.versions.epochs import can_move

    # Both files are read first, so that a problem with either costs no call.
    baseline, probes = runner.read_baseline(project, model)
    trend = read_trend(project.root, model)
    now, asked = runner.ask(project, model, probes), probes.trials
    comparison = compare(baseline, now, asked)
    print(*comparison_lines(baseline, now, comparison, asked), sep="\n")
    # Such a baseline was approved by an earlier release. Where the weights are known, they tell.
    useless = can_move(now.identity) and at_chance(baseline, asked)
    if useless and not comparison.changed:
        print(f"UNDECIDED: the baseline needs approving again: {chance_text(baseline, asked)}.")
    else:
        print(conclusion(model, now, comparison))
    runner.record(project, model, [*trend, point(baseline, now, asked)])
    if comparison.changed:
        return CHANGED
    return UNDECIDED if useless or comparison.blind or comparison.uncompared else UNCHANGED
