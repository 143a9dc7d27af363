"""Opens one side of a diff: an archive, a project's folder or a git revision."""

from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING

from dvc.exceptions import DvcException

from medsway.audit.evidence import Evidence, intact_evidence
from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.pipeline.steps.manifest import Step, read_manifest, upstream

if TYPE_CHECKING:
    from dvc.api import DVCFileSystem


def _copy_results(files: "DVCFileSystem", name: str, folder: Path) -> None:
    def copy(path: str) -> None:
        try:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            files.get_file(f"/{path}", str(folder / path))
        except (DvcException, OSError):
            raise MedswayError(
                f"{name}: DVC's cache lacks {path}: run `dvc fetch --all-commits`"
            ) from None

    comparison = Step("compare")
    if not files.exists("/dvc.lock") or comparison.manifest.encode() not in files.cat("/dvc.lock"):
        raise MedswayError(f"{name} has no results: no dvc.lock of a finished run is committed")
    waiting, seen = [comparison], set()
    for step in waiting:
        if step not in seen:
            seen.add(step)
            copy(step.manifest)
            manifest = read_manifest(folder, step)
            waiting += upstream(manifest)
            for path in manifest.outputs:
                if path.startswith("data/"):
                    copy(path)


def _revision(name: str, folder: Path) -> Path:
    """Copies the outputs that the revision's dvc.lock names, from DVC's cache or its remote."""
    from dvc.repo import Repo
    from dvc.scm import RevError

    unknown = MedswayError(f"'{name}' is no archive, project, git revision or DVC experiment")
    try:
        root = Project.find().root
    except MedswayError:
        raise unknown from None
    try:
        with Repo(str(root), rev=name) as repo:
            _copy_results(repo.dvcfs.fs, name, folder)
    except RevError:
        raise unknown from None
    except DvcException as error:
        raise MedswayError(f"DVC cannot open {name}: {error}") from None
    return folder


def open_side(name: str, scratch: Path) -> Evidence:
    """A path that exists wins over a revision of the same name, unless it holds no results."""
    if not name:
        raise MedswayError("an empty text is no archive, project or git revision")
    path, folder = Path(name), Path(mkdtemp(dir=scratch))
    if path.is_file() or (path / Step("compare").manifest).is_file():
        return intact_evidence(path, folder, name)
    if (path / "params.yaml").is_file():
        raise MedswayError(f"{name} has no results yet: run `dvc repro` or `dvc pull` there")
    return intact_evidence(_revision(name, folder), folder, name)
