"""A user's own guidelines, vignettes and pairs, for the sham study."""

from pathlib import Path

from medsway.core.withholding import quoted
from medsway.data.guidelines.cases import read_pairs, read_vignettes
from medsway.data.guidelines.folder import is_guidelines, read_guidelines
from medsway.data.pulled import Pulled
from medsway.data.settings import DatasetSettings

__all__ = ["is_guidelines", "read_guidelines", "read_own", "read_pairs", "read_vignettes"]


def read_own(key: str, path: Path, settings: DatasetSettings) -> Pulled:
    if settings.kind != "guidelines":
        read = read_vignettes if settings.kind == "vignettes" else read_pairs
        return Pulled(documents=read(key, path, settings.tags, settings.encoding))
    documents = read_guidelines(key, path, settings.encoding)
    notes = [
        f"{document.id}: not read: {quoted('; '.join(gaps))}."
        for document in documents
        if (gaps := document.body["gaps"])
    ]
    return Pulled(documents=documents, notes=notes)
