"""The hash of the GGUF file that a llama-server on this machine has loaded."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from medsway.models.weights.files import HASHES, file_hashes

_FIRST_SHARD = re.compile(r"(.*)-00001-of-(\d{5})\.gguf")


def weights_hash(path: str, root: Path) -> str:
    """The file's SHA-256 (for shards, that of theirs), or nothing if it cannot be read here."""
    try:
        file = _locate(path)
        if file is None or not _is_gguf(file):
            return ""
        hashes = list(file_hashes(_shards(file), root / HASHES).values())
    except (OSError, ValueError):
        return ""
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()


def _locate(path: str) -> Path | None:
    """The file, if it can be found.

    A relative path starts in the server's folder, found in /proc.
    """
    if Path(path).is_absolute():
        return Path(path)
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            program, *arguments = (process / "cmdline").read_bytes().split(b"\0")
            if program.endswith(b"llama-server") and os.fsencode(path) in arguments:
                found.add((process / "cwd" / path).resolve())
    return found.pop() if len(found) == 1 else None


def _is_gguf(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(4) == b"GGUF"


def _shards(file: Path) -> list[Path]:
    if not (match := _FIRST_SHARD.fullmatch(file.name)):
        return [file]
    stem, count = match.groups()
    return [file.with_name(f"{stem}-{n + 1:05}-of-{count}.gguf") for n in range(int(count))]
