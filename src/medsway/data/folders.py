"""Lists the files of a data set that lies in a folder."""

import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from medsway.core.errors import MedswayError
from medsway.files.tables import Dialect, has_table_suffix

MAX_FILES = 50_000


@dataclass(frozen=True)
class Files:
    """The files of one config or split."""

    paths: list[Path]
    dialect: Dialect = field(default_factory=Dialect)


def visible_files(path: Path) -> list[Path]:
    """The file itself, or a folder's files other than hidden ones and Excel's lock files."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    visible = (
        file
        for file in path.rglob("*")
        if file.is_file()
        and not any(name.startswith((".", "~$")) for name in file.relative_to(path).parts)
    )
    files = sorted(islice(visible, MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise MedswayError(f"{path} has more files than the limit of {MAX_FILES:,}")
    return files


def table_files(path: Path) -> list[Path]:
    """The file itself, or a folder's visible files that are named as tables."""
    return [f for f in visible_files(path) if f == path or has_table_suffix(f.name)]


def part_files(folder: Path, parts: list[str]) -> dict[str, list[Path]]:
    """The files of each part, in a copy of a published set that has no data card.

    A part is a word in the path, as in `data/test-00000-of-00002.parquet` or `test.jsonl`. If a
    part is there in two formats, only one is read.
    """
    files = visible_files(folder)
    found = {}
    for part in parts:
        word = re.compile(rf"(?<![a-z0-9]){part}(?![a-z0-9])", re.IGNORECASE)
        named = [file for file in files if word.search(file.relative_to(folder).as_posix())]
        for suffix in (".parquet", ".jsonl", ".json", ".csv"):
            if chosen := [file for file in named if file.suffix.lower() == suffix]:
                found[part] = chosen
                break
    return found
