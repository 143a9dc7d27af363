"""Erases a data set from every local store, also what was stored before it was marked hidden."""

import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from medsway.audit.purging.target import Target
from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.core.records import Exchange
from medsway.files.jsonfile import is_our_json
from medsway.files.parquet import read_records, record_in, values_in
from medsway.files.vault import Vault
from medsway.pipeline.dvc.cache import DvcCache
from medsway.pipeline.dvc.own_files import OwnFile, data_files
from medsway.pipeline.execution.handover import Handover
from medsway.pipeline.journal.restore import leftover_databases, mark_purged, whole_journal
from medsway.pipeline.results.report_stamp import PRIVATE_REPORT
from medsway.pipeline.steps.manifest import STAGES, Manifest
from medsway.pipeline.tracking import local


def files_under(folder: Path) -> list[Path]:
    """The files at any depth. A link to a folder is not followed."""
    return [file for file in folder.rglob("*") if file.is_file()]


def output_files(project: Project) -> list[Path]:
    """What the stages wrote under `data/`, where a user may also keep files."""
    folders = (project.root / "data" / name for name in (*STAGES, "manifests", "prepare", "track"))
    return [file for folder in folders if not folder.is_symlink() for file in files_under(folder)]


def _text(record: object) -> str:
    return msgspec.json.encode(record).decode()


def _quoting_calls(files: list[Path], vault: Vault, target: Target) -> Iterator[str]:
    """The keys of the calls whose prompts quote the text. Only the outputs hold the prompts."""
    for file in files:
        if record_in(file) == "Exchange" and not values_in(file, "dataset") <= target.names:
            with suppress(MedswayError):  # Its text may have left the vault in an earlier purge.
                for exchange in read_records(file, Exchange, vault):
                    for call in exchange.calls:
                        if target.search.in_text(_text(call.request)):
                            yield call.key


def _erase_from_databases(
    project: Project, target: Target, files: list[Path]
) -> tuple[int, set[str]]:
    """Erases from the journal and the vault. Returns how many replies went, and which seals."""
    search = target.search
    # The outputs that are about to go may hold the last copy of another data set's replies.
    with whole_journal(project) as journal, closing(Vault(project.vault_path)) as vault:
        quoting = set(_quoting_calls(files, vault, target))
        keys = [
            key
            for key, _, dataset, reply in journal.entries()
            if dataset in target.names or key in quoting or search.in_text(_text(reply))
        ]
        mark_purged(journal, target.names)
        journal.purge(keys)
        seals = {
            seal
            for seal, dataset, cells in vault.entries()
            if dataset in target.names or search.in_text(cells.decode())
        }
        vault.purge(seals)
    for file in leftover_databases(project):
        file.unlink()
    return len(keys), seals


def _is_unfinished(file: Path) -> bool:
    """Whether a killed stage left the file. It cannot be searched, but may still hold the text."""
    return file.suffix == ".parquet" and not record_in(file)


class _Outputs:
    def __init__(self, project: Project, target: Target, seals: set[str]) -> None:
        self._project, self._target, self._seals = project, target, seals

    def _holds(self, file: Path) -> bool:
        """Whether the file has the text, or a seal whose text has just left the vault."""
        return bool(self._seals & values_in(file, "seal")) or self._target.search.in_file(file)

    def _is_named(self, file: Path) -> bool:
        return bool(self._target.names & values_in(file, "dataset"))

    def erase_steps(self, manifests: list[Manifest]) -> list[Manifest]:
        """Erases each step that holds the text, whole, so that DVC runs it again.

        Returns those steps.
        """
        root = self._project.root
        files = {file.relative_to(root).as_posix(): file for file in output_files(self._project)}
        to_erase = {
            path
            for path, file in files.items()
            if _is_unfinished(file) or self._is_named(file) or self._holds(file)
        }
        erased = [
            manifest
            for manifest in manifests
            if self._target.names & manifest.about.datasets.keys()
            or to_erase & {manifest.step.manifest, *manifest.outputs}
        ]
        to_erase.update(path for m in erased for path in (m.step.manifest, *m.outputs))
        for path in to_erase & files.keys():
            files[path].unlink()
        for folder in {files[path].parent for path in to_erase & files.keys()}:
            with suppress(OSError):
                folder.rmdir()
        return erased

    def erase_copies(self, cache: DvcCache, erased: list[Manifest]) -> int:
        """Erases from DVC's cache, and returns how many files went.

        A file that the user put there stays, since it may be the only copy.
        """
        ours = {cache.copy_of(found) for m in cache.manifests() for found in m.outputs.values()}
        gone = {cache.copy_of(found) for m in erased for found in m.outputs.values()}

        def must_go(file: Path) -> bool:
            if not (file in ours or record_in(file) or is_our_json(file)):
                return False
            # In a shared cache, another project may use the same name for other data.
            is_named = self._is_named(file) and (file in gone or not cache.is_shared)
            return is_named or self._holds(file)

        to_erase = list(filter(must_go, cache.files()))
        for file in to_erase:
            file.unlink()
        # The run cache would otherwise offer outputs whose files or hidden text have gone.
        cache.forget_runs()
        return len(to_erase)


def _erase_runs(project: Project, target: Target) -> int:
    from medsway.pipeline.tracking.erasing import erase_runs

    def must_go(datasets: set[str], artifacts: Path) -> bool:
        files = files_under(artifacts)
        return bool(datasets & target.names) or any(map(target.search.in_file, files))

    return erase_runs(project, must_go)


def erase(project: Project, target: Target, manifests: list[Manifest]) -> Iterator[str]:
    """Erases one store at a time, and yields a line for each.

    The outputs go last: if the purge is stopped, the next one learns the text from them.
    """
    cache = DvcCache(project)
    Handover(project.root).clear()
    if local.database(project).is_file():
        yield f"MLflow: {_erase_runs(project, target)} runs"
    replies, seals = _erase_from_databases(
        project, target, [*output_files(project), *cache.files()]
    )
    yield f"the journal: {replies} replies"
    shutil.rmtree(project.root / "reports", ignore_errors=True)
    shutil.rmtree(project.home / PRIVATE_REPORT, ignore_errors=True)
    outputs = _Outputs(project, target, seals)
    erased = outputs.erase_steps(manifests)
    yield f"the outputs: those of {len(erased)} steps, and reports/"
    for key, path in data_files(project).items():
        if key in target.names:
            OwnFile(project, path).leave_dvc()
    yield f"DVC's cache: {outputs.erase_copies(cache, erased)} files"
