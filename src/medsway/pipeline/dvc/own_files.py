"""Keeps the user's files out of git. DVC tracks them instead, unless their text is hidden."""

import re
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from medsway.config.project import Project
from medsway.core.errors import MedswayError, first_line
from medsway.core.records import digest
from medsway.core.settings import ReviewSheet
from medsway.files.git import git, is_repository
from medsway.files.hashes import hash_file
from medsway.models.rollout.journal import Journal
from medsway.pipeline.dvc.cache import DvcCache
from medsway.pipeline.dvc.lock import locked_outputs
from medsway.pipeline.sign_off.store import files_with_reasons

if TYPE_CHECKING:
    from dvc.repo import Repo

_CACHED, _LAST = "cached versions/", "last version/"


def _overlap(one: str, other: str) -> bool:
    return Path(one).is_relative_to(other) or Path(other).is_relative_to(one)


def _sheets(value: object) -> Iterator[str]:
    """The path of each review sheet that the settings name, at any depth."""
    if isinstance(value, ReviewSheet):
        yield value.path
    elif isinstance(value, BaseModel | dict):
        for part in dict(value).values():
            yield from _sheets(part)
    elif isinstance(value, list):
        for part in value:
            yield from _sheets(part)


def _path_in_project(project: Project, named: str | None) -> str:
    """The path from the project's folder, or "" for a file outside it, which git cannot take."""
    file = (project.root / Path(named or "").expanduser()).resolve()
    return file.relative_to(project.root).as_posix() if project.root in file.parents else ""


def data_files(project: Project) -> dict[str, str]:
    """The file or folder of each data set that has one in the project."""
    paths = {
        key: _path_in_project(project, one.path) for key, one in project.params.datasets.items()
    }
    return {key: path for key, path in paths.items() if path}


def keep_own_files(project: Project) -> None:
    """Brings git's and DVC's tracking of each file that params.yaml names up to date."""
    # DVC's scratch copy of a project is thrown away.
    if project.root != project.home or not is_repository(project.root):
        return
    params, data = project.params, data_files(project)
    private = [path for key, path in data.items() if params.datasets[key].hidden]
    for key, path in data.items():
        file = OwnFile(project, path)
        if any(_overlap(path, other) for other in private):
            file.keep_private(key)
        else:
            file.share()
    # Review sheets, archives and a clinician's reasons quote the data sets.
    archives = (one.archive for one in (*params.gate.rules, params.decision) if one)
    quoting = (*_sheets(params), *archives, *files_with_reasons(project))
    for path in sorted({_path_in_project(project, named) for named in quoting} - {""}):
        file = OwnFile(project, path)
        if not params.hidden():
            file.share()
        elif not file.is_committed():
            file.keep_out_of_git()
            if file.was_shared():
                file.leave_dvc()
    if params.hidden():
        OwnFile(project, ".medsway").keep_out_of_git()


def keep_sheet_private(project: Project, sheet: Path) -> None:
    """Keeps a sheet that params.yaml does not name out of git."""
    if (path := _path_in_project(project, str(sheet.resolve()))) and is_repository(project.root):
        OwnFile(project, path).keep_out_of_git()


class OwnFile:
    """A file or folder, by its path from the project's folder."""

    def __init__(self, project: Project, path: str) -> None:
        self._project, self.path, self._file = project, path, project.root / path

    def _git(self, *arguments: str) -> str:
        return git(self._project.root, "--literal-pathspecs", *arguments, "--", self.path)

    def _is_ignored(self, path: str) -> bool:
        command = ("check-ignore", "--no-index", "--", f"./{path}")
        return bool(git(self._project.root, *command, allowed=(0, 1)))

    def is_in_history(self) -> bool:
        return bool(self._git("rev-list", "--all", "-1"))

    def is_committed(self) -> bool:
        """Whether git tracks the file, and some commit holds it."""
        return bool(self._git("ls-files")) and self.is_in_history()

    def keep_out_of_git(self) -> None:
        if self._git("ls-files"):
            self._git("rm", "-rqf", "--cached")
        if not self._is_ignored(self.path):
            with (self._project.root / ".gitignore").open("a", encoding="utf-8") as rules:
                rules.write("\n/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", self.path) + "\n")

    def _pointer_places(self) -> tuple[Path, Path]:
        """Where its `.dvc` file may be: beside it, or at the top if git ignores its folder."""
        names = (self.path, self.path.replace("/", "-"))
        beside, on_top = (self._project.root / f"{name}.dvc" for name in names)
        return beside, on_top

    def pointer(self) -> Path | None:
        """The `.dvc` file by which DVC tracks it."""
        return next((file for file in self._pointer_places() if file.is_file()), None)

    def _tracked_version(self) -> dict[str, str]:
        """The MD5 of each file, as the pointer has it."""
        if (pointer := self.pointer()) is None:
            return {}
        try:
            md5 = YAML(typ="safe").load(pointer)["outs"][0].get("md5")
        except (YAMLError, LookupError, TypeError, AttributeError):
            raise MedswayError(
                f"{pointer.name} cannot be read. After a merge, keep one side with "
                f"`git checkout --theirs {pointer.name}`; or delete it, to keep your {self.path}"
            ) from None
        return DvcCache(self._project).contents(self.path, md5) if md5 else {}

    def _tracked_by(self) -> str:
        """What else makes DVC track the file: a folder's pointer, or a user's stage.

        Empty if nothing.
        """
        root = self._project.root
        pointers = (f"{folder}.dvc" for folder in Path(self.path).parents[:-1])
        outputs = (path for path in locked_outputs(root) if _overlap(path, self.path))
        return next((name for name in pointers if (root / name).is_file()), "") or next(
            (f"the output {path} in dvc.yaml" for path in outputs), ""
        )

    @contextmanager
    def _dvc(self, failure: str) -> Iterator["Repo"]:
        """Opens the DVC repository.

        An error becomes `failure`, with DVC's words in place of CAUSE.
        """
        from dvc.exceptions import DvcException

        try:
            with DvcCache(self._project).open_repo() as repo:
                repo.scm_context.quiet = True
                yield repo
        except DvcException as error:
            raise MedswayError(failure.replace("CAUSE", first_line(error))) from None

    def share(self) -> None:
        """Has DVC track the file's present version.

        A file that the user has committed stays in git.
        """
        pointer, tracked = self.pointer(), self._tracked_version()
        if not pointer and (not self._file.exists() or self.is_committed()):
            return
        self.keep_out_of_git()
        if not pointer and self._tracked_by():
            return
        files = [file for file in (self._file, *self._file.rglob("*")) if file.is_file()]
        here = {file.relative_to(self._project.root).as_posix(): hash_file(file) for file in files}
        if tracked != {path: found.md5 for path, found in here.items()}:
            if pointer and tracked and self._is_behind(pointer, tracked, files):
                self._pull(pointer)
            else:
                self._add()
        self._note_cached(tracked)
        self._note_cached(tracked := self._tracked_version())
        with self._journal() as journal:
            journal.remember(_LAST + self.path, digest(tracked))

    def _journal(self) -> closing[Journal]:
        return closing(Journal(self._project.journal_path))

    def _is_behind(self, pointer: Path, tracked: dict[str, str], files: list[Path]) -> bool:
        """Whether the file differs from its pointer because of git, and not of a local edit."""
        if not files:
            return True
        # `git stash` and DVC's experiments write the pointer anew, with nothing changed in it.
        with self._journal() as journal:
            if journal.recall(_LAST + self.path) == digest(tracked):
                return False
        cache = DvcCache(self._project)
        if not all(cache.path(md5).is_file() for md5 in tracked.values()):
            return True
        # Files' clocks are coarse. A tie counts as behind, since a pull never overwrites an edit.
        return pointer.stat().st_mtime >= max(one.stat().st_ctime for one in (self._file, *files))

    def _pull(self, pointer: Path) -> None:
        cache = DvcCache(self._project)
        cache.fetch(self._tracked_version().values())  # For a folder, only its listing.
        cache.fetch(tracked := self._tracked_version().values())
        yours = f"; or keep yours with `dvc add {self.path}`" if self._file.exists() else ""
        if not all(cache.path(md5).is_file() for md5 in tracked):
            lacking = "no DVC remote has it: have its maker `dvc push`"
            cause = cache.failure() if cache.unreachable else lacking
            raise MedswayError(
                f"{pointer.name} names a {self.path} that is not here; {cause}{yours}"
            )
        failure = (
            f"{self.path} was edited here, and {pointer.name} names another version. Take that "
            f"one with `dvc pull --force {pointer.name}`{yours}"
        )
        with self._dvc(failure) as repo:
            repo.checkout([str(pointer)])
        print(f"{self.path} is now the version that {pointer.name} names.", file=sys.stderr)

    def _add(self) -> None:
        is_new = self.pointer() is None
        if is_new and self._is_ignored(f"{self.path}.dvc"):
            YAML().dump({"outs": [{"hash": "md5", "path": self.path}]}, self._pointer_places()[1])
        with self._dvc(f"DVC cannot track {self.path}: CAUSE") as repo:
            repo.add(str(self._file))
        if is_new:
            print(
                f"{self.path} stays out of git. DVC tracks it, so `dvc push` will send it, and the "
                "outputs that quote it, to the team's remote. If it is about real patients, set "
                "`sensitive: true` on its data set in params.yaml.",
                file=sys.stderr,
            )

    def keep_private(self, dataset: str) -> None:
        """Takes the file out of git and DVC, so that it reaches no remote."""
        if self.is_committed():
            print(
                f"git no longer tracks {self.path}, but its history holds the file, and so does "
                "each clone. `git filter-repo` can take it out.",
                file=sys.stderr,
            )
        self.keep_out_of_git()
        if tracker := self._tracked_by():
            raise MedswayError(
                f"params.yaml: datasets.{dataset}: {self.path} is to stay on this machine, but "
                f"`dvc push` would send it, because of {tracker}: move it elsewhere"
            )
        if self.pointer():
            self.leave_dvc()
            print(
                f"DVC no longer tracks {self.path}. `medsway purge {dataset}` erases the outputs "
                "that quote it. What was pushed is still on the remote.",
                file=sys.stderr,
            )

    def _note_cached(self, tracked: dict[str, str]) -> None:
        """Notes these versions, so that all can be erased if the set turns sensitive."""
        if tracked:
            with self._journal() as journal:
                noted = {*(journal.recall(_CACHED + self.path) or "").split(), *tracked.values()}
                journal.remember(_CACHED + self.path, " ".join(sorted(noted)))

    def was_shared(self) -> bool:
        """Whether `share` put it into DVC's cache, and not the user's own `dvc add`."""
        with self._journal() as journal:
            return bool(journal.recall(_CACHED + self.path))

    def leave_dvc(self) -> None:
        """Deletes its pointer and its versions in the cache, which `dvc push -A` would send."""
        self._note_cached(self._tracked_version())
        if pointer := self.pointer():
            if self._file.exists():  # It may be a link into the cache.
                with self._dvc(f"DVC cannot let go of {self.path}: CAUSE") as repo:
                    repo.unprotect(str(self._file))
            pointer.unlink()
        cache = DvcCache(self._project)
        with self._journal() as journal:
            for md5 in (journal.recall(_CACHED + self.path) or "").split():
                cache.path(md5).unlink(missing_ok=True)
            journal.remember(_CACHED + self.path, None)
