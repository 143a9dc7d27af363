"""Takes into the journal the replies that git and the DVC remote hold, so that a team pays once.

A committed reply replaces this clone's own reply to the same request. Of several committed ones,
that of today's dvc.lock is kept. So all clones of a commit count the same replies.
"""

import json
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from medsway.config.project import Project
from medsway.files.git import GitError, git, is_repository
from medsway.files.hashes import hash_file
from medsway.files.jsonfile import read_json, write_json
from medsway.models.rollout.journal import Journal
from medsway.pipeline.dvc.cache import DvcCache
from medsway.pipeline.dvc.lock import Outputs, committed_locks, is_shallow, locked_outputs
from medsway.pipeline.journal.restore import (
    REPLIES,
    epochs_of,
    last_taken_note,
    made_calls,
    replies_file,
    restore_spending,
    stored_replies,
    taken_note,
    was_purged,
)
from medsway.pipeline.steps.manifest import Manifest, Step
from medsway.pipeline.steps.recipes import steps

_CALLER_MANIFESTS = tuple(
    f"data/manifests/{stage}/" for stage in ("cues", "rollout", "score", "review")
)
_LOCK, _GIVEN_UP, _OVERLAP = "lock/", "given up/", "contested/"


class Gap(NamedTuple):
    """Replies that someone has paid for, or may have, and that cannot be had here."""

    name: str
    cause: str
    """Why they cannot be had, with the command that fixes it."""
    path: str = ""
    """The path of their manifest, or of its folder. If it is empty, they may be any step's."""
    manifest: Manifest | None = None

    def concerns(self, step: Step, epoch: str, datasets: Collection[str]) -> bool:
        """Whether the step's calls to the model of this epoch may be among the replies."""
        if (paid := self.manifest) is None:
            return not self.path or f"{step.manifest}/".startswith(f"{self.path}/")
        shares_data = not paid.about.datasets.keys().isdisjoint(datasets)
        return epoch in epochs_of(paid) and (shares_data or step.study == paid.step.study)


def give_up(journal: Journal, gaps: Iterable[str]) -> None:
    """Lets runs go on despite the gaps with these names.

    Their replies are still taken if they come.
    """
    for name in gaps:
        journal.remember(_GIVEN_UP + name, "yes")


def _overlap_note(epoch: str, step: Step) -> str:
    return f"{_OVERLAP}{epoch}/{step.manifest}"


def period_of_kept_replies(journal: Journal, epoch: str, step: Step) -> list[str]:
    """Where two people asked the same, the first and last time of the replies that were kept.

    Neither had the other's replies, so no check has shown that both asked the same model.
    """
    return (journal.recall(_overlap_note(epoch, step)) or "").split()


def forget_overlaps(journal: Journal, epoch: str) -> None:
    """Call it once a check has shown that the epoch's replies are all of one model."""
    journal.forget_notes(f"{_OVERLAP}{epoch}/")


def gather(
    project: Project, journal: Journal, epochs: Collection[str], with_history: bool = True
) -> list[Gap]:
    """Takes in the replies of the models with these epochs, and returns what is out of reach."""
    today = _caller_manifests(locked_outputs(project.root))
    gathering = _Gathering(project, journal, epochs)
    before = journal.size()
    if with_history:
        gathering.take_history(today)
    gathering.take_todays(today)
    if added := journal.size() - before:
        restore_spending(project, journal, gathering.taken)
        print(f"The journal took in {added:,} replies that dvc.lock names.", file=sys.stderr)
    if gathering.has_replaced:
        DvcCache(project).forget_runs()
        print("Where this clone had replies of its own, those of dvc.lock stand.", file=sys.stderr)
    if not gathering.gaps or _is_alone(project):
        return []
    gaps = {gap.name: gap for gap in gathering.gaps}.values()
    return [gap for gap in gaps if not journal.recall(_GIVEN_UP + gap.name)]


def _is_alone(project: Project) -> bool:
    """Whether there is no git or DVC remote, so that nobody else can have what is missing here."""
    with suppress(GitError):
        is_clone = is_repository(project.home) and git(project.home, "remote")
        return not (is_clone or DvcCache(project).remotes)
    return False


def restore_pins(project: Project) -> None:
    """Fetches the manifests that pin published sets to a revision, which a clone may lack."""
    published = (key for key, dataset in project.params.datasets.items() if not dataset.path)
    if not (paths := {Step("pull", key).manifest for key in published}):
        return
    locked = locked_outputs(project.root).items()
    wanted = {p: md5 for p, md5 in locked if p in paths and not _has_md5(project.root / p, md5)}
    cache = DvcCache(project)
    cache.fetch(wanted.values())
    for path, md5 in wanted.items():
        if manifest := cache.manifest(md5):
            write_json(project.root / path, manifest)


def outdated_by_lock(project: Project) -> list[Step]:
    """The rollouts of which git has brought a colleague's version. DVC will replace ours."""
    locked = locked_outputs(project.root)
    named = (s for s in steps(project.params) if s.stage == "rollout" and s.manifest in locked)
    return [s for s in named if not _has_md5(project.root / s.manifest, locked[s.manifest])]


def _has_md5(file: Path, md5: str) -> bool:
    return file.is_file() and hash_file(file).md5 == md5


def _caller_manifests(outputs: Outputs) -> Outputs:
    """The manifests of the steps that call models."""
    return {path: md5 for path, md5 in outputs.items() if path.startswith(_CALLER_MANIFESTS)}


class _Gathering:
    def __init__(self, project: Project, journal: Journal, epochs: Collection[str]) -> None:
        self._project, self._journal, self._epochs = project, journal, epochs
        self._cache = DvcCache(project)
        self.gaps: list[Gap] = []
        self.taken: list[Manifest] = []
        self.has_replaced = False

    def take_history(self, today: Outputs) -> None:
        """Takes in the replies that earlier commits name, and that today's dvc.lock does not."""
        try:
            versions = list(self._committed())
        except GitError as error:
            cause = f"git's history cannot be read ({error}): mend that until `git log` works"
            self.gaps.append(Gap("git", cause))
            return
        latest = {path: md5 for outputs in versions for path, md5 in outputs.items()}
        earlier = dict.fromkeys(out for outputs in versions for out in outputs.items())
        unread = [
            (path, md5)
            for path, md5 in earlier
            if today.get(path) != md5 and not self._journal.recall(taken_note(md5))
        ]
        # `dvc push` sends only the outputs of its day, so a remote lacks many earlier ones.
        for _, md5 in self._take(unread, expected=set(latest.values())):
            self._journal.remember(taken_note(md5), "yes")

    def _committed(self) -> Iterator[Outputs]:
        locks = committed_locks(self._project.home)
        if locks and self._cache.remotes and is_shallow(self._project.home):
            cause = "this clone lacks git's history, which names them: run `git fetch --unshallow`"
            self.gaps.append(Gap("shallow", cause))
        for lock in locks:
            # Parsing each version on each run would take seconds.
            if (noted := self._journal.recall(_LOCK + lock.blob)) is None:
                noted = json.dumps(_caller_manifests(lock.outputs()))
                self._journal.remember(_LOCK + lock.blob, noted)
            yield json.loads(noted)

    def take_todays(self, today: Outputs) -> None:
        """Takes in the replies that today's dvc.lock names.

        It also lists stages that have gone. Those in use are taken last, so that their replies win.
        """
        in_use = {step.manifest for step in steps(self._project.params)}
        changed = [
            (path, md5)
            for path, md5 in sorted(today.items(), key=lambda out: (out[0] in in_use, out[0]))
            if self.has_replaced or self._journal.recall(last_taken_note(path)) != md5
        ]
        for path, md5 in self._take(changed, expected=set(today.values())):
            self._journal.remember(taken_note(md5), "yes")
            self._journal.remember(last_taken_note(path), md5)

    def _take(self, outputs: list[tuple[str, str]], expected: set[str]) -> list[tuple[str, str]]:
        """Takes in the replies of these outputs, and returns those that were taken in whole.

        An output whose hash is in `expected` ought to be on a remote, and is a gap if it is not.
        """
        cache = self._cache
        cache.fetch(md5 for _, md5 in outputs if md5.endswith(".dir"))
        files = {output: cache.contents(*output) for output in outputs}
        wanted = dict.fromkeys(file for inside in files.values() for file in inside.items())
        cache.fetch(md5 for path, md5 in wanted if not _has_md5(self._project.root / path, md5))
        manifests = {file: self._manifest(*file) for file in wanted}
        cache.fetch(
            manifest.outputs[manifest.step.file(REPLIES)].md5
            for manifest in filter(None, manifests.values())
            if self._has_replies(manifest)
            and self._is_in_use(manifest)
            and not replies_file(self._project, cache, manifest)
        )
        done = []
        for output, inside in files.items():
            is_expected = output[1] in expected
            taken = [self._take_step(*one, manifests[one], is_expected) for one in inside.items()]
            done += [output] if all(taken) else []
        return done

    def _manifest(self, path: str, md5: str) -> Manifest | None:
        if _has_md5(self._project.root / path, md5):
            return read_json(self._project.root / path, Manifest)
        return self._cache.manifest(md5)

    def _has_replies(self, manifest: Manifest) -> bool:
        return made_calls(manifest) and not was_purged(self._journal, manifest)

    def _is_in_use(self, manifest: Manifest) -> bool:
        return any(epoch in self._epochs for epoch in epochs_of(manifest))

    def _take_step(self, path: str, md5: str, manifest: Manifest | None, is_expected: bool) -> bool:
        """Whether the journal now has all of the step's replies."""
        if manifest and not self._has_replies(manifest):
            return True
        if manifest and not self._is_in_use(manifest):
            return False
        file = manifest and replies_file(self._project, self._cache, manifest)
        if not (manifest and file):
            if not self._journal.recall(taken_note(md5)):
                self._add_gap(path, md5, manifest, is_expected)
            return False
        hidden: list[str] = []
        replies = stored_replies(self._project, manifest, file, hidden)
        overlaps = self._journal.overwrite(replies) > 0
        self.has_replaced |= overlaps
        for epoch in epochs_of(manifest):
            if overlaps or period_of_kept_replies(self._journal, epoch, manifest.step):
                period = f"{manifest.first_call} {manifest.last_call}"
                self._journal.remember(_overlap_note(epoch, manifest.step), period)
        self.taken.append(manifest)
        if set(hidden) <= self._journal.get(hidden).keys():
            return True
        cause = "the replies on hidden text stay on the machine that asked for them"
        self.gaps.append(Gap(md5, cause, path, manifest))
        return False

    def _add_gap(self, path: str, md5: str, found: Manifest | None, is_expected: bool) -> None:
        cache = self._cache
        if cache.unreachable:
            self.gaps.append(Gap(md5, cache.failure(), "", found))
        elif is_expected and cache.remotes:
            cause = "the DVC remote lacks outputs that dvc.lock names: have their maker `dvc push`"
            self.gaps.append(Gap(md5, cause, path, found))
        elif is_expected:
            cause = (
                "dvc.lock names outputs that are not here, and there is no DVC remote: run "
                "`dvc remote add -d NAME URL`, and have their maker `dvc push`"
            )
            self.gaps.append(Gap(md5, cause, path, found))
