"""Earlier comparisons: MLflow keeps their numbers and manifests, and DVC's cache their files."""

import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from medsway.config.project import Project
from medsway.files.hashes import hash_file
from medsway.files.jsonfile import write_json
from medsway.files.parquet import read_records
from medsway.pipeline.dvc_cache import DvcCache
from medsway.pipeline.manifest import Manifest, Step
from medsway.records import Number
from medsway.tracking import local


@dataclass(frozen=True)
class Comparison:
    manifests: list[Manifest]
    numbers: list[Number]


def comparisons(project: Project, scratch: Path) -> Iterator[Comparison]:
    """Newest first."""
    if not local.has_store(project):
        return
    from medsway.tracking.runs import LINEAGE
    from medsway.tracking.store import STAGE, Store

    store = Store(project)
    for run in store.runs(f"tags.`{STAGE}` = 'compare' AND status = 'FINISHED'"):
        run_id, numbers = run.info.run_id, Step("compare").file("numbers.parquet")
        lineage = store.download(run_id, LINEAGE, scratch / LINEAGE).read_bytes()
        file = store.download(run_id, numbers, scratch / "numbers.parquet")
        yield Comparison(
            msgspec.json.decode(lineage, type=list[Manifest]), list(read_records(file, Number))
        )


def run_of(project: Project, manifest: Manifest) -> str | None:
    if not project.env.mlflow_tracking_uri:
        return local.logged_runs(project).get(manifest.fingerprint)
    from medsway.tracking.store import Store

    return Store(project).find(manifest)


def locking_commit(project: Project, root: Path, manifest: Manifest) -> str | None:
    """The first commit whose dvc.lock names this very manifest, or a folder that holds it."""
    md5 = hash_file(root / manifest.step.manifest).md5
    names = "|".join([md5, *DvcCache(project).folders_holding(md5)])
    command = ["git", "log", "--format=%H", "--no-textconv", "--reverse", "--pickaxe-regex"]
    command += ["-S", names, "HEAD", "--branches", "--tags", "--remotes", "--", "dvc.lock"]
    try:
        found = subprocess.run(command, cwd=project.home, capture_output=True, text=True).stdout
    except FileNotFoundError:
        return None
    return found.partition("\n")[0] or None


def restore(project: Project, comparison: Comparison, root: Path) -> list[str]:
    """Lay the comparison out under `root` as it was. Returns the files that the cache lacks."""
    cache, lacking = DvcCache(project), []
    for manifest in comparison.manifests:
        write_json(root / manifest.step.manifest, manifest)
        for path, found in manifest.outputs.items():
            cached = cache.copy_of(found)
            if cached.is_file():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(cached, root / path)
            else:
                lacking.append(path)
    return lacking
