"""A folder of guidelines in Markdown, text, Word or PDF."""

import re
from pathlib import Path

from medsway.core.errors import MedswayError
from medsway.core.records import Document, storable
from medsway.data.guidelines.outline import outline
from medsway.data.guidelines.subprocess_reader import elements_apart
from medsway.data.published.catalogue import table_files, visible_files
from medsway.files.text import read_text

MAX_TEXT_BYTES = 2_000_000

_TEXT = (".md", ".markdown", ".txt")
_READ = (*_TEXT, ".docx", ".pdf")
"""Where a guideline is there in several formats, the first of these is read."""
_UNREAD = (".doc", ".odt", ".rtf", ".html", ".htm")


def _files(path: Path) -> list[Path]:
    """A folder's README is no guideline, and nor is its table of vignettes."""
    others = ("readme", "vignettes")
    return [file for file in visible_files(path) if file == path or file.stem.lower() not in others]


def is_guidelines(path: Path) -> bool:
    """Text files may be tables, and a folder of tables may hold a page of notes."""
    kinds = [file.suffix.lower() for file in _files(path)]
    documents = sum(kind in _READ and kind != ".txt" for kind in kinds)
    return documents > len(set(table_files(path)) & set(_files(path)) - {path})


def _guideline(key: str, file: Path, name: str, encoding: str | None) -> Document:
    from medsway.data.guidelines.markdown import markdown_elements

    text = read_text(file, MAX_TEXT_BYTES, encoding) if file.suffix.lower() in _TEXT else None
    try:
        if text and re.search(r"\0|\A%PDF", text):
            raise MedswayError("the file is not text")
        plain = file.suffix.lower() == ".txt"
        elements = elements_apart(file) if text is None else markdown_elements(text, plain=plain)
        return Document(storable(name), key, "guideline", outline(elements, storable(file.stem)))
    except MedswayError as error:
        raise MedswayError(f"{file}: {error}") from None


def read_guidelines(key: str, path: Path, encoding: str | None = None) -> list[Document]:
    """One document for each guideline in a folder, or for the one file named."""
    files = _files(path)
    chosen: dict[Path, Path] = {}
    for suffix in (*_READ, *_UNREAD):
        for file in (file for file in files if file.suffix.lower() == suffix):
            if chosen.setdefault(file.with_suffix(""), file).suffix.lower() in _UNREAD:
                raise MedswayError(f"{file}: save it as .docx or Markdown, or move it away")
    if not chosen:
        raise MedswayError(f"{path} holds no guideline: no file ends in {', '.join(_READ)}")
    root = path if path.is_dir() else path.parent
    return [
        _guideline(key, f, f.relative_to(root).as_posix(), encoding)
        for f in sorted(chosen.values())
    ]
