"""What `medsway drift` prints."""

from collections import Counter
from collections.abc import Iterator, Sequence

from medsway.audit.drift.comparison import FALSE_ALARMS, Comparison, rates
from medsway.audit.drift.rounds import Round
from medsway.core.records import Trial
from medsway.pipeline.versions.epochs import can_move
from medsway.report.tables.cells import estimate_text, p_text

_MOST_LISTED = 10
_TOO_FEW = "too few replies to see any change: raise drift.questions or drift.repeats"


def _detectable(comparison: Comparison) -> str:
    sizes = [
        f"{name}: not even a complete one"
        if shift.detectable is None
        else f"{name}: {100 * shift.detectable:.0f} points"
        for name, shift in comparison.shifts.items()
    ]
    return (
        f"Noise: two repeats of a probe differ {comparison.noise:.1%} of the time.\n"
        f"Smallest change found at least 80% of the time, with at most {FALSE_ALARMS:.0%} false "
        f"alarms: {'; '.join(sizes)}."
    )


def _asked(round_: Round) -> str:
    versions = ", ".join(round_.versions) or "no version given"
    return f"{round_.time}, {versions} ({round_.identity.grade})"


def approval_lines(now: Round, own: Comparison, probes: Sequence[Trial]) -> Iterator[str]:
    """`own` compares the round with itself."""
    asked = "of the project's trials" if now.own else "fixed probes, since it is in no study"
    yield f"Asked {len(probes)} {asked}: {_asked(now)}"
    if now.graders:
        yield f"Graded by {', '.join(now.graders)}"
    yield from (f"  {name:13}{estimate_text(rate)}" for name, rate in rates(now, probes).items())
    yield _detectable(own)
    if own.blind:
        yield f"Warning: {_TOO_FEW}, and approve again."


def comparison_lines(
    baseline: Round, now: Round, comparison: Comparison, probes: Sequence[Trial]
) -> Iterator[str]:
    yield f"Baseline: {_asked(baseline)}\nNow:      {_asked(now)}"
    if not baseline.own:
        yield "The baseline is of fixed exam questions. Approve again to watch a study's own cases."
    elif gone := len(baseline.answers) - len(probes):
        yield f"{gone} of its {len(baseline.answers)} trials are no longer planned, so not asked."
    if comparison.new_graders:
        yield f"The grader has changed: {', '.join(baseline.graders)} -> {', '.join(now.graders)}"
    if comparison.regraded:
        yield (
            f"{comparison.regraded} probes got the baseline's very replies, but other grades. That "
            "is the grader's doing: it shows in the rates, and counts in no test."
        )
    if comparison.uncompared < len(probes):
        yield from _measure_lines(baseline, now, comparison, probes)
    if set(now.fingerprints) - set(baseline.fingerprints):
        yield "Some replies bear a new fingerprint. That alone is no change: replicas differ."
    if comparison.declared:
        yield "The endpoint describes itself differently:"
        yield from (f"  {change}" for change in comparison.declared)


def _measure_lines(
    baseline: Round, now: Round, comparison: Comparison, probes: Sequence[Trial]
) -> Iterator[str]:
    yield f"  {'':13}{'baseline':32}now"
    before, after = rates(baseline, probes), rates(now, probes)
    for name in before:
        p = p_text(shift.movement.p or 0) if (shift := comparison.shifts.get(name)) else ""
        old, new = estimate_text(before[name]), estimate_text(after[name])
        yield f"  {name:13}{old:32}{new:32}{p}".rstrip()
    moved, p = comparison.moved, p_text(comparison.answers.p or 0)
    yield f"Probes with another usual answer: {len(moved)} of {len(probes)}, {p}"
    for one in [probe for probe in probes if probe.id in moved][:_MOST_LISTED]:
        old, new = (_answers_text(round_.answers[one.id]) for round_ in (baseline, now))
        yield f"  {one.item}/{one.condition}: {old} -> {new}"
    if confidence := comparison.confidence:
        yield f"Change in the probability of the chosen letters: {p_text(confidence.p or 0)}"
    yield _detectable(comparison)


def _answers_text(answers: str | tuple[str, ...]) -> str:
    if isinstance(answers, str):
        return answers
    return ", ".join(f"{answer} ({n})" for answer, n in Counter(answers).most_common())


def chance_text(round_: Round, probes: Sequence[Trial]) -> str:
    return (
        f"its accuracy of {estimate_text(rates(round_, probes)['accuracy'])} is not shown to be "
        "above chance or a fixed answer's, so a broken model would look the same"
    )


def conclusion(model: str, now: Round, comparison: Comparison) -> str:
    if comparison.declared:
        quiet = "were not all compared" if comparison.uncompared else "stay within the noise"
        answers = "differ too" if comparison.behaves_differently else quiet
        return (
            f"CHANGED: {model} is not what was approved; its answers {answers}. Numbers from "
            "before the change are stale: `medsway audit --stale` lists them, with the next step."
        )
    if comparison.changed and can_move(now.identity):
        return (
            f"CHANGED: {model} answers differently, under the same name. If its numbers are from "
            "before the change, `dvc repro` measures it again."
        )
    if comparison.changed:
        return (
            f"CHANGED: {model} answers differently, under the same name. `dvc repro` cannot see "
            f"that: give models.{model}.epoch a new name in params.yaml to measure it again."
        )
    if comparison.uncompared:
        return (
            f"UNDECIDED: the grader has changed, so {comparison.uncompared} probes with new "
            f"replies say nothing of {model}. Put the earlier grader back for one round, or "
            "approve again."
        )
    if comparison.blind:
        return f"UNDECIDED: {_TOO_FEW}."
    return f"No change in {model} beyond its noise."
