"""What a purge is to erase. A data set is known by its text, since its name may have changed."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medsway.audit.purging.search import Search, letters
from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Document, Item, digest
from medsway.files.parquet import read_records, record_in
from medsway.files.vault import Vault
from medsway.pipeline.dvc.cache import DvcCache
from medsway.pipeline.planning.datasets import find_origin, read_dataset
from medsway.pipeline.steps.manifest import Manifest, Step

_SHORTEST_PASSAGE = 60
"""In characters. Shorter parts of a document, such as its headings, are not particular to it."""
_RECORDS: dict[str, type[Item | Document]] = {"Item": Item, "Document": Document}

Rows = dict[str, list[str]]
"""The texts of each question or document, by a hash that leaves out its id and its data set."""


@dataclass(frozen=True)
class Target:
    names: set[str]
    """All that is filed under these data sets goes. Under others, only what quotes the text goes.
    """
    search: Search
    shared: dict[str, int]
    """The data sets that stay, with how many of the very same rows each has."""


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


def _row(record: Item | Document) -> tuple[str, list[str]]:
    if isinstance(record, Document):
        texts = [text for text in _strings(record.body) if len(text) >= _SHORTEST_PASSAGE]
        return digest(record.body), texts
    texts = [record.question, *(passage.text for passage in record.context), record.explanation]
    answers = (*record.options, *_strings(record.key))
    texts += (answer for answer in answers if len(answer) >= _SHORTEST_PASSAGE)
    return digest(letters("".join(texts)), sorted(map(letters, record.options))), texts


def _stored(project: Project, files: list[Path]) -> dict[str, Rows]:
    found: dict[str, Rows] = defaultdict(dict)
    with closing(Vault(project.vault_path)) as vault:
        for file in files:
            if record := _RECORDS.get(record_in(file)):
                # An earlier purge may have taken the file's text out of the vault.
                with suppress(MedswayError):
                    for row in read_records(file, record, vault):
                        found[row.dataset].update([_row(row)])
    return found


def _today(project: Project, key: str) -> Rows:
    """The set's present rows, from the user's file or else from `data/`. Nothing is downloaded."""
    if not project.params.datasets[key].path:
        return _stored(project, list((project.root / Step("pull", key).folder).glob("*")))[key]
    try:
        pulled = read_dataset(project, key, find_origin(project, key))
    except MedswayError:
        return {}  # The file may be deleted already.
    return dict(map(_row, pulled.items)) | dict(map(_row, pulled.documents))


def _of_the_same_files(project: Project, names: set[str], manifests: list[Manifest]) -> set[str]:
    """The names under which these sets' files have been pulled, earlier names included."""
    datasets = project.params.datasets
    paths = {datasets[name].path for name in names & datasets.keys()} - {None}
    pulls = (manifest for manifest in manifests if manifest.step.stage == "pull")
    return {pull.step.key for pull in pulls if pull.recipe.settings.get("path") in paths}


def find_target(project: Project, dataset: str, manifests: list[Manifest]) -> Target:
    """What purging this data set takes with it. `manifests` are those under `data/`."""
    params, cache = project.params, DvcCache(project)
    stored = _stored(project, [*project.root.glob("data/pull/*/*"), *cache.files()])
    names = params.mixed_with({dataset})
    rows: Rows = {}
    for name in names:
        rows |= stored[name] | (_today(project, name) if name in params.datasets else {})
    same_file = _of_the_same_files(project, names, [*manifests, *cache.manifests()])
    others = {key: _today(project, key) for key in params.datasets.keys() - names}
    for name in (stored.keys() | same_file) - params.datasets.keys():
        # It is a former name if it was read from the same file, or most of its rows are these.
        if name in same_file or 2 * len(stored[name].keys() & rows.keys()) > len(stored[name]):
            names.add(name)
            rows |= stored[name]
    search = Search(text for texts in rows.values() for text in texts)
    search.leave_out(text for own in others.values() for texts in own.values() for text in texts)
    shared = {key: n for key, own in sorted(others.items()) if (n := len(own.keys() & rows.keys()))}
    return Target(names, search, shared)
