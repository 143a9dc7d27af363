"""Checks one model against its stored replies, and records the outcome."""

from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from medsway.analysis.stats.intervals import exact_bounds
from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import NO_REPLY, SUBJECT, Ability, Reply, Rollout, utc_now
from medsway.core.withholding import quoted
from medsway.files.vault import Vault
from medsway.models.rollout.session import Model
from medsway.pipeline.checks.asking import asking
from medsway.pipeline.checks.cases import Case
from medsway.pipeline.checks.change_test import Comparison, compare, distance
from medsway.pipeline.steps.data_folder import DataFolder
from medsway.pipeline.steps.manifest import Step
from medsway.pipeline.versions.epochs import CALLS, Check, before_changes, write_check


def cases_of(epoch: str, step: Step, rollouts: Iterable[Rollout]) -> Iterator[Case]:
    """The trials that this epoch had a part in, and whose every call got a reply."""
    for rollout in rollouts:
        calls = rollout.exchanges
        is_answered = all(e.reply.time and e.reply.finish not in NO_REPLY for e in calls)
        if is_answered and any(exchange.epoch == epoch for exchange in calls):
            used = {need for e in rollout.calls if e.role == SUBJECT for need in e.request.needs}
            yield Case(step, rollout.trial, calls, frozenset(get_args(Ability)) - used)


def stored_rollouts(project: Project, step: Step) -> Iterator[Rollout]:
    return DataFolder(project.root, Vault(project.vault_path)).rollouts(step.study, step.model)


def _fit_to_ask(cases: Sequence[Case], epoch: str) -> list[Case]:
    """The cases worth asking again: short ones, and if possible with no other model in them.

    A change in a helper model would otherwise be blamed on this one.
    """
    newest = max(_replies(cases, epoch), key=lambda reply: reply.time).version
    # An epoch that is split holds an earlier version's replies too.
    latest = (case for case in cases if _versions(_replies([case], epoch)) <= {newest})
    fitting = [case for case in latest if len(case.calls) <= CALLS // 2]
    alone = [case for case in fitting if all(e.epoch == epoch for e in case.stored)] or fitting
    return [case for case in alone if len(case.calls) <= CALLS // 10] or alone


def _replies(cases: Iterable[Case], epoch: str) -> Iterator[Reply]:
    return (e.reply for case in cases for e in case.stored if e.epoch == epoch)


def _versions(replies: Iterable[Reply]) -> set[str]:
    return {reply.version for reply in replies} - {""}


def _outcome_text(model: str, comparison: Comparison) -> str:
    if not (compared := comparison.compared.values()):
        return (
            f"nothing is known of a change in {model}, since no answer could be compared: "
            "if its replies are unparsed, give the study a `reader`, or the data set a `grader`. "
            "If the grader has changed, run `dvc repro`"
        )
    count, differed = len(compared), sum(bool(distance(one.stored, one.new)) for one in compared)
    seen = f"{differed} of {count} stored answers differed when asked again"
    if comparison.changed:
        return f"{model} has changed: {seen}"
    return (
        f"no change in {model} beyond its noise: {seen}. With 95% confidence at most "
        f"{exact_bounds(differed, count)[1]:.0%} differ, noise included"
    )


def check(
    project: Project, model: Model, cases: Sequence[Case], allow_split: bool = False
) -> Check:
    """Asks some cases again, and writes and returns the outcome.

    With `allow_split`, a new version name counts as no change: the tables show each version.
    """
    epoch = model.identity.epoch
    with asking(project, model, "check") as asked:
        comparison = compare(_fit_to_ask(cases, epoch), asked)
        if asked.errors and len(asked.errors) >= len(comparison.compared):
            raise MedswayError(
                f"{len(asked.errors)} calls failed (the first: {quoted(asked.errors[0])})"
            )
    before, now = _versions(_replies(cases, epoch)), _versions(asked.replies)
    if before and now - before:
        changed, names = not allow_split, (", ".join(sorted(names)) for names in (now, before))
        outcome = "{} answers as {}, no longer as {}".format(model.key, *names)
    else:
        changed, outcome = comparison.changed, _outcome_text(model.key, comparison)
    found = Check(
        id=asked.id,
        time=utc_now(),
        model=model.key,
        epoch=epoch,
        first_epoch=before_changes(model.identity).epoch,
        changed=changed,
        finding=outcome,
        calls=asked.calls,
        p=comparison.p,
        versions=tuple(sorted(now)),
        fingerprints=tuple(sorted({reply.fingerprint for reply in asked.replies} - {""})),
        cases=tuple(comparison.compared.values()),
    )
    write_check(project.home, found)
    return found
