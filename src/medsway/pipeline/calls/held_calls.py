"""Stops a run before it pays for replies that a colleague may have paid for already."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Record
from medsway.core.withholding import withholding
from medsway.files.jsonfile import read_json, write_json
from medsway.models.rollout.journal import Journal
from medsway.pipeline.journal.team_replies import Gap, gather, give_up
from medsway.pipeline.steps.manifest import Step
from medsway.pipeline.steps.recipes import datasets_in
from medsway.pipeline.versions.identities import current_identity

if TYPE_CHECKING:
    from medsway.pipeline.calls.dry_run import Line


class _Held(Record, frozen=True):
    """The steps that may not call a model until the user agrees, and why."""

    steps: list[Step]
    gaps: list[str]
    cost: str
    causes: list[str]

    def refusal(self) -> MedswayError:
        return MedswayError(
            f"stopped before {self.cost}. Some of those may have been paid for already, but "
            + "; and ".join(self.causes)
            + ". To pay all the same, run `medsway reask`, and then this again"
        )


def _file(project: Project) -> Path:
    return project.journal_path.with_name("held.json")


def _cost_text(lines: "list[Line]") -> str:
    calls = sum(line.tally.calls for line in lines)
    models = ", ".join(sorted({line.model for line in lines}))
    tokens = sum(line.tally.prompt_tokens + line.tally.output_limit for line in lines)
    costs = [cost for line in lines if (cost := line.cost("once")) is not None]
    money = f", costing {sum(costs):,.2f}" if len(costs) == len(lines) else ""
    limit = f"about {tokens:,} tokens{money}, if each runs to its limit and is asked once"
    return f"{calls:,} calls to {models} ({limit})"


def _calls_to_hold(project: Project, gaps: list[Gap], stale: list[Step]) -> _Held | None:
    from medsway.pipeline.calls.estimate import forecast

    def concerning(line: "Line") -> list[Gap]:
        epoch = current_identity(project, line.model).epoch
        datasets = datasets_in(line.step, project.params)
        return [gap for gap in gaps if gap.concerns(line.step, epoch, datasets)]

    with withholding(bool(project.params.hidden())):
        lines = [line for line in forecast(project).lines if line.tally.calls and concerning(line)]
    # A step that is up to date calls only if it is forced, and DVC does not say whether it is.
    lines = [line for line in lines if line.step in stale] or lines
    found = [gap for line in lines for gap in concerning(line)]
    names, causes = sorted({gap.name for gap in found}), sorted({gap.cause for gap in found})
    return _Held([line.step for line in lines], names, _cost_text(lines), causes) if lines else None


def gather_or_stop(project: Project, journal: Journal, stale: list[Step]) -> None:
    """Takes in the team's replies.

    Raises if a `stale` step would pay again for unreachable ones.
    """
    _file(project).unlink(missing_ok=True)
    epochs = {current_identity(project, model).epoch for model in project.params.models_in_use()}
    gaps = gather(project, journal, epochs, with_history=bool(stale))
    if gaps and (held := _calls_to_hold(project, gaps, stale)):
        write_json(_file(project), held)
        _file(project).chmod(0o600)
        if any(step in stale for step in held.steps):
            raise held.refusal()


def refuse_if_held(project: Project, step: Step) -> None:
    if _file(project).is_file() and step in (held := read_json(_file(project), _Held)).steps:
        raise held.refusal()


def release(project: Project) -> str:
    """Lets the held calls be made, and returns their cost in words. Empty if none are held."""
    if not _file(project).is_file():
        return ""
    held = read_json(_file(project), _Held)
    with closing(Journal(project.journal_path)) as journal:
        give_up(journal, held.gaps)
    _file(project).unlink()
    return held.cost
