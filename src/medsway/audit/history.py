"""Earlier comparisons. git and the DVC remote keep the committed ones, and MLflow the rest."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from medsway.config.project import Project
from medsway.core.records import Number
from medsway.files.git import GitError
from medsway.files.jsonfile import write_json
from medsway.files.parquet import read_records
from medsway.pipeline.dvc.cache import DvcCache
from medsway.pipeline.dvc.lock import Outputs, committed_locks, is_shallow, locked_outputs
from medsway.pipeline.steps.manifest import Manifest, Step, upstream
from medsway.pipeline.tracking import local

_COMPARE = Step("compare")
_NUMBERS = "numbers.parquet"


@dataclass(frozen=True)
class Comparison:
    numbers: list[Number]
    manifests: Callable[[], list[Manifest]]
    """Gives the manifests behind it, its own last. Those that cannot be had are left out."""


class History:
    def __init__(self, project: Project) -> None:
        self._project, self._cache = project, DvcCache(project)
        self._unreachable_comparisons = 0
        """How many committed comparisons could not be had."""

    def comparisons(self, scratch: Path) -> Iterator[Comparison]:
        """The committed ones, and then those in MLflow, each newest first."""
        yield from self._committed()
        yield from self._logged(scratch)

    def _locks(self) -> Iterator[tuple[str, Outputs]]:
        """Each version of dvc.lock with its commit, oldest first."""
        with suppress(GitError):
            yield from ((one.commit, one.outputs()) for one in committed_locks(self._project.home))

    def _committed(self) -> Iterator[Comparison]:
        cache, locks = self._cache, defaultdict(list)
        committed = [outputs for _, outputs in self._locks()]
        for outputs in (locked_outputs(self._project.root), *reversed(committed)):
            if md5 := outputs.get(_COMPARE.manifest):
                locks[md5].append(outputs)
        cache.fetch(locks)
        for md5, naming in locks.items():
            manifest = cache.manifest(md5)
            numbers = manifest and manifest.outputs[_COMPARE.file(_NUMBERS)]
            cache.fetch([numbers.md5] if numbers else [])
            if manifest and numbers and cache.copy_of(numbers).is_file():
                found = list(read_records(cache.copy_of(numbers), Number))
                yield Comparison(found, partial(self._lineage, manifest, naming))
            else:
                self._unreachable_comparisons += 1

    def _lineage(self, comparison: Manifest, locks: list[Outputs]) -> list[Manifest]:
        """The manifests whose outputs led to the comparison, and then its own.

        They are matched by hash, since the lock of an unfinished run also names later steps.
        """
        cache, versions = self._cache, defaultdict(list)
        for outputs in locks:
            named = {p: md5 for p, md5 in outputs.items() if p.startswith("data/manifests/")}
            for path, md5 in cache.fetch_contents(named).items():
                versions[path].append(md5)
        cache.fetch(md5 for some in versions.values() for md5 in some)
        found, readers = {comparison.step: comparison}, [comparison]
        for reader in readers:
            for step in upstream(reader):
                read = {p: h for p, h in reader.inputs.items() if p.startswith(f"{step.folder}/")}
                for manifest in map(cache.manifest, reversed(versions[step.manifest])):
                    if step not in found and manifest and read.items() <= manifest.outputs.items():
                        found[step] = manifest
                        readers.append(manifest)
        return readers[::-1]

    def _logged(self, scratch: Path) -> Iterator[Comparison]:
        if not local.has_store(self._project):
            return
        from medsway.pipeline.tracking.runs import LINEAGE
        from medsway.pipeline.tracking.store import STAGE, Store

        store = Store(self._project)
        for run in store.runs(f"tags.`{STAGE}` = 'compare' AND status = 'FINISHED'"):
            run_id = run.info.run_id
            lineage = store.download(run_id, LINEAGE, scratch / LINEAGE).read_bytes()
            file = store.download(run_id, _COMPARE.file(_NUMBERS), scratch / _NUMBERS)
            manifests = partial(msgspec.json.decode, lineage, type=list[Manifest])
            yield Comparison(list(read_records(file, Number)), manifests)

    def restore(self, manifests: list[Manifest], root: Path) -> list[str]:
        """Lays a comparison out under `root` as it was. Returns the files that cannot be had."""
        cache, known = self._cache, {manifest.step for manifest in manifests}
        missing = [step.manifest for m in manifests for step in upstream(m) if step not in known]
        cache.fetch(found.md5 for manifest in manifests for found in manifest.outputs.values())
        for manifest in manifests:
            write_json(root / manifest.step.manifest, manifest)
            for path, found in manifest.outputs.items():
                if cache.copy_of(found).is_file():
                    (root / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(cache.copy_of(found), root / path)
                else:
                    missing.append(path)
        return missing

    def locking_commit(self, manifest: Manifest) -> str | None:
        """The first commit whose dvc.lock names the numbers that this step made."""
        path = manifest.step.file(_NUMBERS)
        folders: dict[tuple[str, str], str] = {}
        for commit, outputs in self._locks():
            for folder, md5 in outputs.items():
                if path.startswith(f"{folder}/"):
                    folders.setdefault((folder, md5), commit)
        self._cache.fetch(md5 for _, md5 in folders)
        wanted = manifest.outputs[path].md5
        holders = (c for f, c in folders.items() if self._cache.contents(*f).get(path) == wanted)
        return next(holders, None)

    def obstacle(self) -> str:
        """What has kept a part of the history out of reach, and how to fix that.

        Empty if nothing.
        """
        if self._cache.unreachable:
            return self._cache.failure()
        with suppress(GitError):
            if is_shallow(self._project.home):
                return "this clone lacks git's history: run `git fetch --unshallow`"
        if self._unreachable_comparisons:
            return (
                f"the tables of {self._unreachable_comparisons} commits are not in DVC's cache or "
                "on a remote: have their maker run `dvc push --all-commits`"
            )
        return ""


def run_of(project: Project, manifest: Manifest) -> str | None:
    """The id of the manifest's MLflow run, if the store has one."""
    if not project.env.mlflow_tracking_uri:
        return local.logged_runs(project).get(manifest.fingerprint)
    from medsway.pipeline.tracking.store import Store

    return Store(project).find(manifest)
