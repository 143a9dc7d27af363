"""The hashes of files."""

import hashlib
from pathlib import Path
from typing import Annotated

import msgspec

from medsway.core.records import Record


class FileHash(Record, frozen=True):
    sha256: str
    md5: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{32}$")]
    """The file's name in DVC's cache, which outlives the workspace's copy."""


def hash_file(path: Path) -> FileHash:
    """Both hashes of a stage's output, in one reading."""
    sha256, md5 = hashlib.sha256(), hashlib.md5(usedforsecurity=False)
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            sha256.update(block)
            md5.update(block)
    return FileHash(sha256.hexdigest(), md5.hexdigest())


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
