"""The evidence as one ZIP file, for a reviewer. Hidden text is in no output, so it is not here."""

import hashlib
import json
import shutil
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import msgspec

from medsway.audit.parquet_size import expanded_sizes
from medsway.core.errors import MedswayError, check_format, first_line
from medsway.files.hashes import sha256_of
from medsway.pipeline.steps.manifest import Manifest, is_safe_path

FORMAT = 2
"""Format 1 listed no hashes in its label, and held the report's page without its other files."""
LABEL = "medsway-archive.json"
README = "README.txt"
MAX_MEMBERS = 100_000
ALLOWANCE = 100_000_000
MAX_RATIO = 30
"""Unpacked, an archive may take `ALLOWANCE` bytes, and this many times its own size besides."""
READ_ALLOWANCE = 300_000_000
MAX_READ_RATIO = 300
"""The same for the cells of its Parquet files. The allowance is also the limit of one row group."""

# `--verify` compares every archive's README with this text, so new words need a new format.
_README = """The evidence behind a set of medsway tables.

Read reports/report.html or reports/tables/README.md. To check them, with no network or model,
install medsway {release} (made in a project at commit {commit}) and run:

    medsway audit --verify THIS_ARCHIVE
    medsway audit NUMBER_ID --archive THIS_ARCHIVE
"""
_LEFT_BY_FILE_MANAGERS = (".DS_Store", "Thumbs.db", "desktop.ini")
_NO_ZIP = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError)


class EditedArchiveError(MedswayError):
    def __init__(self, path: Path, edits: list[str]) -> None:
        super().__init__(f"{path}: {edits[0]}")
        self.edits = edits


class _Label(msgspec.Struct, omit_defaults=True):
    format: int
    files: dict[str, str] = {}
    """The SHA-256 of every other member."""

    def encode(self) -> bytes:
        return json.dumps(msgspec.to_builtins(self), indent=1 if self.files else None).encode()


def readme(comparison: Manifest) -> bytes:
    return _README.format(release=comparison.release, commit=comparison.commit).encode()


def _unpacked_limit(path: Path) -> int:
    return ALLOWANCE + MAX_RATIO * path.stat().st_size


def freeze(root: Path, paths: Iterable[str], comparison: Manifest, out: Path) -> None:
    """Writes the files at these paths under `root` to the archive `out`."""
    files = {path: root / path for path in sorted(paths)}
    hashes = {path: sha256_of(file) for path, file in files.items()}
    label = _Label(FORMAT, {README: hashlib.sha256(readme(comparison)).hexdigest(), **hashes})
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(f"{out.name}.partial")
    # Results that repeat themselves can shrink so far that `unpack` would refuse them.
    for method in (ZIP_DEFLATED, ZIP_STORED):
        with ZipFile(partial, "w", method, strict_timestamps=False) as archive:
            archive.writestr(LABEL, label.encode())
            archive.writestr(README, readme(comparison))
            for path, file in files.items():
                archive.write(file, path)
        if sum(member.file_size for member in archive.infolist()) <= _unpacked_limit(partial):
            break
    partial.replace(out)


def _check_members(archive: ZipFile, path: Path, scratch: Path) -> None:
    """Refuses an unsafe archive before it is unpacked. `zipfile` enforces each declared size."""
    members = archive.infolist()
    if len(members) > MAX_MEMBERS:
        raise ValueError(f"it is over the limit of {MAX_MEMBERS:,} members")
    size = sum(member.file_size for member in members)
    if size > _unpacked_limit(path):
        raise ValueError(
            f"it would unpack to {size / 1e6:,.0f} MB, over the limit of {ALLOWANCE // 10**6} MB "
            f"plus {MAX_RATIO} times its own size"
        )
    if size > shutil.disk_usage(scratch).free:
        raise MedswayError(f"{path}: unpacked, it would not fit in {scratch}")
    names = (member.filename for member in members if is_safe_path(member.filename))
    folders = {f"{folder}/" for name in names for folder in PurePosixPath(name).parents}
    seen = set()
    for member in members:
        name = member.orig_filename
        is_file = is_safe_path(name) and not name.endswith(_LEFT_BY_FILE_MANAGERS)
        if name != member.filename or not (is_file or (name in folders and not member.file_size)):
            raise ValueError(f"it holds {name[:80]!r}, which is no file of the evidence")
        if member.compress_type not in (ZIP_DEFLATED, ZIP_STORED):
            raise ValueError(f"{name} is compressed by another method than Deflate")
        if name.casefold() in seen:  # Some file systems ignore letter case.
            raise ValueError(f"it holds {name} twice")
        seen.add(name.casefold())


def excess(archive: Path, files: Iterable[Path]) -> str:
    """Why the archive's Parquet files are too large to read, or "" if they are not."""
    left = READ_ALLOWANCE + MAX_READ_RATIO * archive.stat().st_size
    for file in files:
        for size in expanded_sizes(file, READ_ALLOWANCE) if file.suffix == ".parquet" else ():
            left -= size
            if left < 0 or size > READ_ALLOWANCE:
                return (
                    f"with {file.name}, its tables expand past the limit of "
                    f"{READ_ALLOWANCE // 10**6} MB for a row group, or that plus {MAX_READ_RATIO} "
                    "times its own size in all. Whoever trusts it can unzip it and name the folder"
                )
    return ""


def _read_label(root: Path) -> _Label:
    try:
        return msgspec.json.decode((root / LABEL).read_bytes(), type=_Label)
    except OSError:
        raise ValueError(f"it has no {LABEL}") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"{LABEL}: {error}") from None


def is_archive(root: Path) -> bool:
    """Whether the folder is an unpacked archive, and not a project or a copy of its results."""
    has_lost_its_label = (root / README).exists() and not (root / "params.yaml").exists()
    return (root / LABEL).exists() or has_lost_its_label


def unpack(path: Path, scratch: Path) -> Path:
    """The folder that holds the archive's evidence. Raises if any file differs from the label."""
    root = path if path.is_dir() else scratch / "archive"
    if not (path.is_dir() or path.is_file()):
        raise MedswayError(f"there is no archive '{path}'")
    try:
        if path.is_file():
            with ZipFile(path) as archive:
                _check_members(archive, path, scratch)
                archive.extractall(root)
            if cause := excess(path, root.rglob("*")):
                raise MedswayError(f"{path}: {cause}")
        elif not is_archive(root):
            return root
        check_format(path, _read_label(root).format, FORMAT)
    except _NO_ZIP as error:
        raise MedswayError(
            f"{path} is not a whole archive from `medsway freeze`: {first_line(error)}"
        ) from None
    if edits := list(_differences_from_label(root)):
        raise EditedArchiveError(path, edits)
    return root


def files_in(root: Path, folder: str = "") -> set[str]:
    """The paths, from `root`, of the files in `folder`. A link to a folder counts as a file."""
    found = (path for path in (root / folder).rglob("*") if path.is_symlink() or not path.is_dir())
    return {p.relative_to(root).as_posix() for p in found if p.name not in _LEFT_BY_FILE_MANAGERS}


def lists_hashes(root: Path) -> bool:
    return _read_label(root).format > 1


def _differences_from_label(root: Path) -> Iterator[str]:
    """How an unpacked archive differs from its label."""
    label = _read_label(root)
    is_sound = label.format > 0 and bool(label.files) == (label.format > 1)
    is_sound = is_sound and all(map(is_safe_path, label.files))
    if not is_sound or label.encode() != (root / LABEL).read_bytes():
        yield f"{LABEL} was edited"
        return
    present = files_in(root) - {LABEL}
    for path in sorted(present | label.files.keys()):
        file = root / path
        if path not in present:
            yield f"{path} is missing from the archive"
        elif file.is_symlink() or not file.is_file():
            yield f"{path} is not a plain file"
        elif label.files and path not in label.files:
            yield f"{path} was added to the archive"
        elif label.files and sha256_of(file) != label.files[path]:
            yield f"{path} is not what was frozen"
