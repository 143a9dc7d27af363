"""Building blocks for the sections of params.yaml, which each package declares for itself."""

import re
from abc import abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, NamedTuple, Protocol

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, model_validator

from medsway.core.errors import MedswayError


def check_key(key: str) -> str:
    # Keys become DVC stage names and folder names: DVC rejects '.' and '@', and some file
    # systems ignore letter case.
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", key):
        raise ValueError(
            f"'{key}' cannot be a key: use lower-case letters, digits, '_' and '-', "
            "starting with a letter"
        )
    return key


Key = Annotated[str, AfterValidator(check_key)]


def folder_with(path: str, root: Path, home: Path) -> Path:
    """`root` if it has the file, else `home`: DVC's scratch copy lacks what git does not track."""
    return home if not (root / path).exists() and (home / path).exists() else root


class Section(BaseModel):
    """Strict, so that a misspelt key or a quoted number is an error and not a default."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True
    )


class Label(NamedTuple):
    """What a person wrote in one row of a sheet."""

    text: str
    labeller: str
    place: str
    """The file and the row, for an error message."""


class ProjectFiles(Protocol):
    """Reads the files that settings name. A file that cannot be used raises a `MedswayError`."""

    def text(self, path: str) -> str: ...

    def labels(self, path: str) -> dict[str, str]: ...

    def signed_labels(self, path: str) -> dict[str, list[Label]]: ...


class FileSection(Section):
    """A path in params.yaml together with the file's content, so that an edit changes the setting.

    The file is read through the `ProjectFiles` under "files" in the validation context.
    """

    path: str

    @classmethod
    @abstractmethod
    def _content(cls, path: str, files: ProjectFiles) -> dict[str, object]:
        """The fields that are read from the file."""

    @model_validator(mode="before")
    @classmethod
    def _read(cls, value: object, info: ValidationInfo) -> object:
        if not isinstance(value, str):
            return value
        if (files := (info.context or {}).get("files")) is None:
            raise ValueError("stored settings hold a file's content, and never lead to a file")
        try:
            return {"path": value, **cls._content(value, files)}
        except MedswayError as error:
            raise ValueError(str(error)) from None


class TextFile(FileSection):
    text: str

    @classmethod
    def _content(cls, path: str, files: ProjectFiles) -> dict[str, object]:
        if not (text := files.text(path)).strip():
            name = Path(path).name
            raise ValueError(f"the file '{name}' is empty: fill it in, or remove this key")
        return {"text": text}


class ReviewSheet(FileSection):
    """A sheet that people fill in. Only what they add is kept: the rest may be patient text."""


class SignedSheet(ReviewSheet):
    """Its labels bear their labeller's name."""

    labels: dict[str, list[Label]]
    """By id. Rows left blank are absent."""

    @classmethod
    def _content(cls, path: str, files: ProjectFiles) -> dict[str, object]:
        return {"labels": files.signed_labels(path)}


class LabelSheet(ReviewSheet):
    labels: dict[str, str]
    """Each id's label, in lower case. Rows left blank are absent."""

    @classmethod
    def _content(cls, path: str, files: ProjectFiles) -> dict[str, object]:
        return {"labels": files.labels(path)}

    def check(self, known: Collection[str], advice: str) -> None:
        for name, label in self.labels.items():
            if label not in known:
                raise ValueError(
                    f"{self.path}: the label of '{name}' is '{label[:40]}'; "
                    f"write {advice}, or leave it blank"
                )
