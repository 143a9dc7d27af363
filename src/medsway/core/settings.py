"""Building blocks for the sections of params.yaml, which each package declares for itself."""

import re
from abc import abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, model_validator

from medsway.core.errors import MedswayError

MAX_TEXT_BYTES = 1_000_000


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
    """DVC's scratch copy of a project lacks the files that git does not track; `home` has them."""
    return home if not (root / path).exists() and (home / path).exists() else root


class Section(BaseModel):
    """Strict, so that a misspelt key or a quoted number is an error and not a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class FileSection(Section):
    """A path in params.yaml, read on validation, so that editing the file is a changed setting."""

    path: str

    @classmethod
    @abstractmethod
    def _content(cls, file: Path) -> dict[str, object]:
        """The fields that are read from the file."""

    @model_validator(mode="before")
    @classmethod
    def _read(cls, value: object, info: ValidationInfo) -> object:
        if not isinstance(value, str):
            return value
        context = info.context or {}
        root = context.get("root", Path())
        if root is None:
            raise ValueError("stored settings hold a file's content, and never lead to a file")
        file = folder_with(value, root, context.get("home") or root) / value
        if not file.is_file():
            mend = ": run `dvc pull`" if Path(f"{file}.dvc").is_file() else ""
            raise ValueError(f"there is no file '{value}'{mend}")
        try:
            return {"path": value, **cls._content(file)}
        except MedswayError as error:
            raise ValueError(str(error)) from None


class TextFile(FileSection):
    text: str

    @classmethod
    def _content(cls, file: Path) -> dict[str, object]:
        from medsway.files.text import read_text

        text = read_text(file, MAX_TEXT_BYTES)
        if not text.strip():
            raise ValueError(f"the file '{file.name}' is empty: fill it in, or remove this key")
        return {"text": text}


class LabelSheet(FileSection):
    """A review sheet. Only `id` and `label` are kept: the rest may be patient text."""

    labels: dict[str, str]
    """In lower case. Rows left blank are absent."""

    @classmethod
    def _content(cls, file: Path) -> dict[str, object]:
        from medsway.files.tables import read_labels

        return {"labels": read_labels(file)}

    def check(self, known: Collection[str], advice: str) -> None:
        for name, label in self.labels.items():
            if label not in known:
                raise ValueError(
                    f"{self.path}: the label of '{name}' is '{label[:40]}'; "
                    f"write {advice}, or leave it blank"
                )
