"""Decides where a data set is read from. This runs on every `dvc repro`, so it reads no rows."""

import sys
from pathlib import Path

from medsway.core.errors import MedswayError, UnreachableError
from medsway.core.records import Origin, digest
from medsway.data.catalogue import SAMPLES
from medsway.data.folders import part_files, table_files, visible_files
from medsway.data.published import download
from medsway.data.published.cards import CARD, has_card
from medsway.data.settings import HUB_KINDS, DatasetSettings
from medsway.files.hashes import sha256_of


def locate(
    settings: DatasetSettings, root: Path, mirror: Path | None, previous: Origin | None
) -> Origin:
    """The first that exists of: the user's file, the mirror, `previous`, the publisher, a sample.

    `previous` is the origin of the last run. It counts only if it was no sample or user's file.
    """
    if settings.path is not None:
        return _own(settings.path, root)
    if file := settings.bundled_file:
        return Origin("sample", file.name, _content_hash([file], file))
    if mirror is not None:
        if not mirror.is_dir():
            raise MedswayError(f"MEDSWAY_DATA_MIRROR is '{mirror}', but there is no such folder")
        if origin := mirrored(settings, mirror):
            return origin
    if previous is not None and previous.source in ("mirror", "hub", "web"):
        return previous
    try:
        return download.resolve(settings)
    except UnreachableError as error:
        sample = _sample(settings)
        if settings.allow_sample and sample:
            # In one write, since data sets are located side by side.
            sys.stderr.write(f"{error}. Using the bundled sample.\n")
            name = f"in the shape of {settings.published_name}"
            return Origin("sample", name, _content_hash(visible_files(sample), SAMPLES))
        raise MedswayError(
            f"{error}. Set MEDSWAY_DATA_MIRROR to a folder that holds {settings.published_name}, "
            "or `path` to your own copy"
            + (", or `allow_sample: true` to try a model-written sample" if sample else "")
        ) from None


def mirrored(settings: DatasetSettings, mirror: Path) -> Origin | None:
    """The origin of what the mirror holds of a published set, if it holds any."""
    name = settings.published_name
    folder = mirror / name
    if is_laid_out_as_on_hub(settings, folder):
        # Only `datasets` can tell which of these are read, and it takes seconds to import.
        files = table_files(folder)
        files += [folder / CARD] if files and has_card(folder) else []
    else:
        files = [file for part in part_files(folder, settings.parts).values() for file in part]
    return Origin("mirror", name, _content_hash(files, folder)) if files else None


def is_laid_out_as_on_hub(settings: DatasetSettings, folder: Path) -> bool:
    """Whether `datasets` picks the files of a copy. If not, they are picked by their names."""
    return settings.kind == "questions" or (settings.kind in HUB_KINDS and has_card(folder))


def _sample(settings: DatasetSettings) -> Path | None:
    if not (sample := settings.stand_in):
        return None
    return sample if sample.is_file() or part_files(sample, settings.parts) else None


def own_path(path: str, root: Path) -> Path:
    return root / Path(path).expanduser()


def _own(path: str, root: Path) -> Origin:
    full = own_path(path, root)
    files = visible_files(full)
    if not files:
        cause = "the folder is empty" if full.is_dir() else "there is no such file or folder"
        advice = ": run `dvc pull`" if Path(f"{full}.dvc").is_file() else ""
        raise MedswayError(f"`path` is '{path}', but {cause}{advice}")
    name = full.relative_to(root).as_posix() if full.is_relative_to(root) else full.name
    content = _content_hash(files, full)
    # A copy of a bundled sample is still a sample, and every report must say so.
    is_sample = any(_content_hash([file], file) == content for file in SAMPLES.glob("*.csv"))
    return Origin("sample" if is_sample else "file", name, content)


def _content_hash(files: list[Path], base: Path) -> str:
    hashes = []
    for file in files:
        try:
            content = sha256_of(file)
        except OSError as error:
            raise MedswayError(f"{file} cannot be read: {error.strerror}") from None
        hashes.append((ascii(file.relative_to(base).as_posix()), content))
    return digest(hashes)
