"""Asks git about a project."""

import subprocess
from pathlib import Path

from medsway.core.errors import MedswayError


class GitError(MedswayError):
    pass


def is_repository(folder: Path) -> bool:
    return any((one / ".git").exists() for one in (folder, *folder.parents))


def git(folder: Path, *arguments: str, given: str = "", allowed: tuple[int, ...] = (0,)) -> str:
    """What the command prints. `given` is its input, and `allowed` its harmless exit codes."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            input=given,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
        )
    except FileNotFoundError:
        raise GitError("git is not installed") from None
    if done.returncode not in allowed:
        raise GitError(f"`git {arguments[0]}` failed: {' '.join(done.stderr.split())}")
    return done.stdout
