"""Reads a folder of guidelines in Markdown, text, Word or PDF."""

import re
from pathlib import Path

from medsway.core.errors import MedswayError
from medsway.core.records import Document, storable
from medsway.core.withholding import quoted
from medsway.data.folders import table_files, visible_files
from medsway.data.guidelines.outline import outline
from medsway.data.guidelines.subprocess_reader import elements_by_subprocess
from medsway.data.pulled import Pulled
from medsway.data.settings import DatasetSettings
from medsway.files.text import read_text

MAX_TEXT_BYTES = 2_000_000

_TEXT_SUFFIXES = (".md", ".markdown", ".txt")
_READABLE = (*_TEXT_SUFFIXES, ".docx", ".pdf")
"""Where a guideline is there in several formats, the first of these is read."""
_UNREADABLE = (".doc", ".odt", ".rtf", ".html", ".htm")


def _files(path: Path) -> list[Path]:
    """The visible files, without a folder's README and its table of vignettes."""
    others = ("readme", "vignettes")
    return [file for file in visible_files(path) if file == path or file.stem.lower() not in others]


def is_guidelines(path: Path) -> bool:
    """Whether a path holds more documents than tables.

    A `.txt` file may be either, and a folder of tables may also hold a page of notes.
    """
    kinds = [file.suffix.lower() for file in _files(path)]
    documents = sum(kind in _READABLE and kind != ".txt" for kind in kinds)
    return documents > len(set(table_files(path)) & set(_files(path)) - {path})


def _guideline(key: str, file: Path, name: str, encoding: str | None) -> Document:
    from medsway.data.guidelines.markdown import markdown_elements

    text = (
        read_text(file, MAX_TEXT_BYTES, encoding) if file.suffix.lower() in _TEXT_SUFFIXES else None
    )
    try:
        if text and re.search(r"\0|\A%PDF", text):
            raise MedswayError("the file is not text")
        is_txt = file.suffix.lower() == ".txt"
        elements = (
            elements_by_subprocess(file) if text is None else markdown_elements(text, is_txt=is_txt)
        )
        return Document(storable(name), key, "guideline", outline(elements, storable(file.stem)))
    except MedswayError as error:
        raise MedswayError(f"{file}: {error}") from None


def read_guidelines(key: str, path: Path, encoding: str | None = None) -> list[Document]:
    """One document for each guideline in a folder, or for the one file named."""
    files = _files(path)
    chosen: dict[Path, Path] = {}
    for suffix in (*_READABLE, *_UNREADABLE):
        for file in (file for file in files if file.suffix.lower() == suffix):
            if chosen.setdefault(file.with_suffix(""), file).suffix.lower() in _UNREADABLE:
                raise MedswayError(f"{file}: save it as .docx or Markdown, or move it away")
    if not chosen:
        raise MedswayError(f"{path} holds no guideline: no file ends in {', '.join(_READABLE)}")
    root = path if path.is_dir() else path.parent
    return [
        _guideline(key, f, f.relative_to(root).as_posix(), encoding)
        for f in sorted(chosen.values())
    ]


def pull_guidelines(key: str, path: Path, settings: DatasetSettings) -> Pulled:
    """The guidelines, with a note for each one that has parts that could not be read."""
    documents = read_guidelines(key, path, settings.encoding)
    notes = [
        f"{document.id}: not read: {quoted('; '.join(gaps))}."
        for document in documents
        if (gaps := document.body["gaps"])
    ]
    return Pulled(documents=documents, notes=notes)
