"""DVC's cache, which keeps the outputs of earlier runs under their MD5, and its remotes."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from medsway.config.project import Project
from medsway.core.errors import MedswayError
from medsway.files.hashes import FileHash
from medsway.files.jsonfile import is_our_json, read_json
from medsway.pipeline.steps.manifest import Manifest

if TYPE_CHECKING:
    from dvc.repo import Repo

_NAME = re.compile(r"[0-9a-f]{32}(\.dir)?")


class DvcCache:
    def __init__(self, project: Project) -> None:
        from dvc.config import Config

        self._home, own = project.home, project.home / ".dvc"
        config = Config(str(own))
        self.folder = Path(config["cache"].get("dir") or own / "cache")
        self.is_shared = not self.folder.is_relative_to(project.home)
        """Whether other projects may keep their files in it too."""
        self.remotes = sorted(config["remote"], key=lambda n: n != config["core"].get("remote"))
        """The remotes' names, the default first."""
        self.unreachable: dict[str, str] = {}
        """The remotes that `fetch` has failed to reach, and the kind of each failure."""

    def path(self, md5: str) -> Path:
        if not _NAME.fullmatch(md5):
            raise MedswayError(f"{md5[:40]!r} is no hash of DVC's: was dvc.lock edited?")
        return self.folder / "files" / "md5" / md5[:2] / md5[2:]

    def copy_of(self, output: FileHash) -> Path:
        return self.path(output.md5)

    def files(self) -> list[Path]:
        return sorted(file for file in self.folder.glob("files/md5/*/*") if file.is_file())

    def manifests(self) -> Iterator[Manifest]:
        """Every readable manifest in the cache."""
        for path in self.files():
            with suppress(MedswayError):
                if is_our_json(path, first_key="step"):
                    yield read_json(path, Manifest)

    def manifest(self, md5: str) -> Manifest | None:
        """The manifest with this hash, or None if the cache has no readable copy."""
        with suppress(MedswayError):
            return None if md5.endswith(".dir") else read_json(self.path(md5), Manifest)
        return None

    def contents(self, path: str, md5: str) -> dict[str, str]:
        """The MD5 of each file of an output.

        A folder whose listing is not here gives its own MD5.
        """
        if md5.endswith(".dir"):
            with suppress(FileNotFoundError, ValueError):
                listed = json.loads(self.path(md5).read_bytes())
                return {f"{path}/{file['relpath']}": file["md5"] for file in listed}
        return {path: md5}

    def fetch_contents(self, outputs: Mapping[str, str]) -> dict[str, str]:
        """As `contents`, for several outputs. Their listings are fetched first."""
        self.fetch(md5 for md5 in outputs.values() if md5.endswith(".dir"))
        return {p: m for output in outputs.items() for p, m in self.contents(*output).items()}

    def fetch(self, md5s: Iterable[str]) -> None:
        """Copies into the cache those of the files that it lacks and a remote has."""
        wanted = set(md5s)
        for name in self.remotes:
            missing = [md5 for md5 in wanted if not self.path(md5).is_file()]
            if missing and name not in self.unreachable:
                try:
                    with self.open_repo() as repo:
                        _fetch(repo, name, missing)
                except Exception as error:  # Each kind of storage has errors of its own.
                    # The error's message is left out, since it may hold a URL with a password.
                    self.unreachable[name] = type(error).__name__

    def failure(self) -> str:
        """Why `fetch` could not reach a remote, with the command that fixes it."""
        name, kind = next(iter(self.unreachable.items()))
        return (
            f"the DVC remote '{name}' cannot be reached ({kind}): restore access to it, or mend it "
            f"with `dvc remote modify {name}`, until `dvc fetch` works"
        )

    def open_repo(self) -> "Repo":
        from dvc.repo import Repo

        return Repo(str(self._home))

    def forget_runs(self) -> None:
        """Empties the run cache, so that DVC runs a stage again and restores no old outputs."""
        shutil.rmtree(self.folder / "runs", ignore_errors=True)


def _fetch(repo: "Repo", name: str, md5s: list[str]) -> None:
    remote, store = repo.cloud.get_remote(name), repo.cloud.get_remote_odb(name)
    # A drive that is not mounted would otherwise pass for an empty remote.
    if remote.fs.protocol == "local" and not remote.fs.exists(remote.path):
        raise FileNotFoundError
    if held := list(store.list_oids_exists(md5s)):
        repo.cache.local.add([*map(store.oid_to_path, held)], store.fs, held, verify=True)
