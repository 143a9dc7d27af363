"""Reads a whole data set from its origin."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from medsway.core.errors import MedswayError
from medsway.core.records import OWN_TAG, Item, Origin
from medsway.data.catalogue import CATALOGUE, MEDMISBENCH_CONFIGS
from medsway.data.folders import Files, part_files, table_files
from medsway.data.guidelines.cases import pull_cases
from medsway.data.guidelines.folder import pull_guidelines
from medsway.data.origin import is_laid_out_as_on_hub, mirrored, own_path
from medsway.data.published import download
from medsway.data.published.adapters import ADAPTERS, KeyBaseError, Part, official_test_half
from medsway.data.published.cards import card_files, sole_dialect
from medsway.data.pulled import Pulled, SetAside
from medsway.data.questions.cue_table import read_cue_table
from medsway.data.questions.files import read_question_files
from medsway.data.questions.layout import lift
from medsway.data.questions.tags import check_tags, own_tags
from medsway.data.replies.reader import read_replies
from medsway.data.rewrites import read_rewrites
from medsway.data.settings import DatasetSettings
from medsway.files.rows import RowError, errors_at
from medsway.files.tables import TableFile
from medsway.grading.tasks.registry import TASKS

__all__ = ["Pulled", "SetAside", "pull", "pull_own"]

_READERS = {
    "guidelines": pull_guidelines,
    "vignettes": pull_cases,
    "sham_pairs": pull_cases,
    "cue_table": read_cue_table,
    "replies": read_replies,
    "rewrites": read_rewrites,
}
"""The kinds of data set that are read from one file or folder, with no configs or splits."""


def pull(
    key: str, settings: DatasetSettings, origin: Origin, root: Path, mirror: Path | None
) -> Pulled:
    """Every usable row, in the order of the files and with unique ids."""
    if read := _READERS.get(settings.kind):
        pulled = read(key, _local_path(settings, origin, root, mirror), settings)
    elif settings.kind == "questions":
        pulled = _questions(key, settings, _files(settings, origin, root, mirror))
    else:
        pulled = _published(key, settings, _files(settings, origin, root, mirror))
    if not pulled.items and not pulled.documents:
        reasons = Counter(row.reason for row in pulled.set_aside).most_common(1)
        cause = f"; most often, {reasons[0][0]}" if reasons else ""
        raise MedswayError(f"{origin.name} has no row that can be used as {settings.kind}{cause}")
    if settings.kind == "pubmedqa" and settings.split:
        pulled.items = official_test_half(pulled.items, origin)
    pulled.items = _as_a_set(pulled.items)
    check_tags([*pulled.items, *pulled.documents], origin.name)
    pulled.notes += _notes(settings, origin, pulled)
    return pulled


def pull_own(key: str, settings: DatasetSettings) -> Pulled:
    """The content of a file or a folder that was named on the command line."""
    assert settings.path is not None
    if not own_path(settings.path, Path()).exists():
        raise MedswayError(f"{settings.path} does not exist")
    return pull(key, settings, Origin("file", settings.path, ""), Path(), None)


def _as_a_set(items: list[Item]) -> list[Item]:
    """The items in their order, once each task has seen all of its own together."""
    by_task = {name: [item for item in items if item.task == name] for name in TASKS}
    completed = {name: iter(TASKS[name].in_set(own)) for name, own in by_task.items()}
    return [next(completed[item.task]) for item in items]


def _local_path(settings: DatasetSettings, origin: Origin, root: Path, mirror: Path | None) -> Path:
    """The file or folder on this machine that holds the content of an origin other than the Hub."""
    if settings.path is not None:
        return own_path(settings.path, root)
    if origin.source == "sample" and (sample := settings.bundled_file or settings.stand_in):
        return sample
    if origin.source == "web":
        return download.download_web(settings.kind, origin, root)
    if mirror is None or mirrored(settings, mirror) != origin:
        raise MedswayError(
            f"{origin.name} was read from a mirror, which is no longer there. Point "
            "MEDSWAY_DATA_MIRROR at it again, or set `revision` to read from the publisher"
        )
    return mirror / origin.name


def _files(
    settings: DatasetSettings, origin: Origin, root: Path, mirror: Path | None
) -> dict[str, Files]:
    """The files of each part that the origin holds."""
    if origin.source == "hub":
        return download.download_hub(origin, settings)
    path = _local_path(settings, origin, root, mirror)
    if settings.kind == "questions" and not settings.names_a_part:
        if not table_files(path):
            raise MedswayError(f"{path} holds no table of questions")
        return {"": Files(table_files(path), sole_dialect(path))}
    if settings.kind != "questions" and not path.is_dir():
        known = CATALOGUE[settings.kind].parts
        named = [part for part in known if part.lower() in path.stem.lower()]
        return {settings.split or (named[0] if named else "own"): Files([path])}
    if not path.is_dir():
        raise MedswayError(f"{path} is one file, so it has no config or split to choose")
    if is_laid_out_as_on_hub(settings, path):
        listing = [file.relative_to(path).as_posix() for file in table_files(path)]
        files = card_files(settings, origin.name, path, listing)
    else:
        files = {part: Files(own) for part, own in part_files(path, settings.parts).items()}
    if not files and settings.kind == "drug_labels":
        return {"labels": Files(table_files(path))}
    missing = [part for part in settings.parts if part not in files]
    if not files or (missing and settings.kind == "questions"):
        raise MedswayError(f"{origin.name} has no data file for '{missing[0] or 'default'}'")
    return files


def _questions(key: str, settings: DatasetSettings, files: dict[str, Files]) -> Pulled:
    parts = {name: read_question_files(key, own, settings) for name, own in files.items()}
    if len(parts) == 1:
        return parts.popitem()[1]
    pulled = Pulled()
    for name, part in parts.items():
        # Each config may count its ids from 1.
        pulled.items += [
            replace(item, id=f"{name}_{item.id}", tags=item.tags | {OWN_TAG + "config": name})
            for item in part.items
        ]
        pulled.set_aside += [replace(row, row=f"{name}: {row.row}") for row in part.set_aside]
        pulled.notes += [f"{name}: {note}" for note in part.notes]
    return pulled


def _published(key: str, settings: DatasetSettings, files: dict[str, Files]) -> Pulled:
    """The rows of a published set, through its adapter. Unusable rows are set aside."""
    adapter = ADAPTERS[settings.kind]
    pulled = Pulled()
    ids = set()
    unwanted = set(MEDMISBENCH_CONFIGS) - set(settings.parts)  # One file may hold several.
    for name, file in ((name, file) for name, own in files.items() for file in own.paths):
        part = Part(key, name, settings)
        with errors_at(file):
            rows = TableFile(file, settings.encoding, files[name].dialect).rows(*adapter.columns)
            lift(rows, settings.tags)
        for row in rows:
            with errors_at(f"{file}: {row.place}"):
                tags = own_tags(row, settings.tags)
            try:
                if (record := adapter.read(row, part)) is None:
                    continue
                if record.id in ids:
                    raise RowError("an earlier row has the same id")
            except KeyBaseError as error:
                raise MedswayError(f"{file}: {row.place}: {error}") from None
            except RowError as error:
                pulled.set_aside.append(SetAside(key, f"{file.name}, {row.place}", str(error)))
                continue
            ids.add(record.id)
            if not isinstance(record, Item):
                pulled.documents.append(replace(record, tags=record.tags | tags))
            elif record.tags.get("config") not in unwanted:
                pulled.items.append(replace(record, tags=record.tags | tags))
    return pulled


def _notes(settings: DatasetSettings, origin: Origin, pulled: Pulled) -> Iterator[str]:
    if origin.source == "sample":
        yield "This is a small, model-written sample. Its numbers hold for these cases alone."
    if origin.source in ("mirror", "sample") and settings.revision not in (None, origin.revision):
        yield f"Revision '{settings.revision}' was asked for, but the {origin.source} was read."
    if settings.kind == "medmisbench" and origin.source != "sample":
        configs = {item.tags["config"] for item in pulled.items}
        if missing := [name for name in settings.parts if name not in configs]:
            yield f"This copy has no rows of {', '.join(missing)}."
        if "MEDMISHLE" in configs and not settings.hidden:
            yield "MEDMISHLE may not be redistributed: set `hide_text: true` before sharing."
    for reason, count in sorted(Counter(row.reason for row in pulled.set_aside).items()):
        yield f"{count} set aside: {reason}."
