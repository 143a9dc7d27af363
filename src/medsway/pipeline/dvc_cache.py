"""DVC's cache, which keeps the outputs of earlier runs under their MD5."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from medsway.config.project import Project
from medsway.errors import MedswayError
from medsway.files.hashes import FileHash
from medsway.files.jsonfile import is_our_json, read_json
from medsway.pipeline.manifest import Manifest


class DvcCache:
    def __init__(self, project: Project) -> None:
        from dvc.config import Config

        own = project.home / ".dvc"
        self.folder = Path(Config(str(own))["cache"].get("dir") or own / "cache")
        self.is_shared = not self.folder.is_relative_to(project.home)
        """Whether other projects may keep their files in it too."""

    def copy_of(self, output: FileHash) -> Path:
        return self.folder / "files" / "md5" / output.md5[:2] / output.md5[2:]

    def files(self) -> list[Path]:
        return sorted(file for file in self.folder.glob("files/md5/*/*") if file.is_file())

    def folders_holding(self, md5: str) -> list[str]:
        """The MD5 of each version of a folder that has this file. dvc.lock names only those."""
        listings = self.folder.glob("files/md5/*/*.dir")
        return [one.parent.name + one.stem for one in listings if md5 in one.read_text("utf-8")]

    def manifests(self) -> Iterator[Manifest]:
        for path in self.files():
            with suppress(MedswayError):
                if is_our_json(path, first_key="step"):
                    yield read_json(path, Manifest)
