"""What dvc.lock names, today and in each commit. With the DVC remote, it is a team's record."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import yaml  # type: ignore[import-untyped, unused-ignore]

from medsway.files.git import git, is_repository

_REVISIONS = ("--ignore-missing", "HEAD", "MERGE_HEAD", "--branches", "--tags", "--remotes")
_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
"""PyYAML's loader, which reads every value as text. ruamel.yaml takes minutes on a long history."""
Outputs = dict[str, str]
"""The MD5 of each path. That of a folder ends in `.dir`."""


class _Output(msgspec.Struct):
    path: str
    md5: str = ""


class _Stage(msgspec.Struct):
    outs: list[_Output] = []


class _Lock(msgspec.Struct):
    stages: dict[str, _Stage] = {}


def _outputs(text: str) -> Outputs:
    """The outputs that the text names. A file committed with merge conflicts gives none."""
    with suppress(yaml.YAMLError, msgspec.ValidationError):
        stages = msgspec.convert(yaml.load(text, _LOADER), _Lock).stages
        return {out.path: out.md5 for stage in stages.values() for out in stage.outs if out.md5}
    return {}


def locked_outputs(root: Path) -> Outputs:
    """The outputs that the folder's dvc.lock names, whether it is committed or not."""
    file = root / "dvc.lock"
    return _outputs(file.read_text("utf-8", errors="replace")) if file.is_file() else {}


class CommittedLock(NamedTuple):
    commit: str
    """The first commit that holds this version."""
    blob: str
    home: Path

    def outputs(self) -> Outputs:
        return _outputs(git(self.home, "cat-file", "blob", self.blob))


def committed_locks(home: Path) -> list[CommittedLock]:
    """Every version of dvc.lock on any branch, oldest first, even one that a merge dropped."""
    if not is_repository(home):
        return []
    order = ("--full-history", "--date-order", "--reverse")
    commits = git(home, "rev-list", *order, *_REVISIONS, "--", "dvc.lock").split()
    asked = "".join(f"{commit}:./dvc.lock\n" for commit in commits)
    blobs = git(home, "cat-file", "--batch-check=%(objectname)", given=asked).splitlines()
    locks: dict[str, CommittedLock] = {}
    for commit, blob in zip(commits, blobs, strict=True):
        if not blob.endswith(" missing"):
            locks.setdefault(blob, CommittedLock(commit, blob, home))
    return list(locks.values())


def is_shallow(home: Path) -> bool:
    return git(home, "rev-parse", "--is-shallow-repository").strip() == "true"
