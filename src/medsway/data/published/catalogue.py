"""Where each published data set lives, and which of its files hold which part."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from medsway.core.errors import MedswayError
from medsway.files.tables import has_table_suffix

MAX_FILES = 50_000
SAMPLES = Path(__file__).parent / "samples"
MEDMISBENCH_CONFIGS = ("MEDMISQA", "MEDMISMCQA", "MEDMISXPERTQA", "MEDMISJOURNEY", "MEDMISHLE")


@dataclass(frozen=True)
class Published:
    name: str
    """Its folder in a mirror, which is also its Hub id if it has one."""
    parts: tuple[str, ...]
    """Its configs or splits, the default first."""
    sample: str
    """Its stand-in under `samples/`."""


CATALOGUE = {
    "medmisbench": Published("HongjianZhou/MedMisBench", MEDMISBENCH_CONFIGS, "medmisbench"),
    "medqa": Published("GBaker/MedQA-USMLE-4-options", ("test", "train"), "medqa"),
    "medmcqa": Published("openlifescienceai/medmcqa", ("validation", "train"), "medmcqa"),
    "pubmedqa": Published("qiaojin/PubMedQA", ("pqa_labeled",), "pubmedqa"),
    "sham_cases": Published("sham-guidelines", ("500cases",), "sham_cases.json"),
    "drug_labels": Published("drug-labels", ("labels",), "drug_labels.jsonl"),
}


def visible_files(path: Path) -> list[Path]:
    """The file itself, or a folder's files but for hidden ones and Excel's lock files."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    visible = (
        file
        for file in path.rglob("*")
        if file.is_file()
        and not any(name.startswith((".", "~$")) for name in file.relative_to(path).parts)
    )
    files = sorted(islice(visible, MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise MedswayError(f"{path} has more files than the limit of {MAX_FILES:,}")
    return files


def table_files(path: Path) -> list[Path]:
    return [f for f in visible_files(path) if f == path or has_table_suffix(f.name)]


def part_files(folder: Path, parts: list[str]) -> dict[str, list[Path]]:
    """The files of each part that a copy of a published set holds, where it has no data card.

    A part is a word in the path, as in `data/test-00000-of-00002.parquet` or `test.jsonl`. Of a
    part that is there in two formats, one is read.
    """
    files = visible_files(folder)
    found = {}
    for part in parts:
        word = re.compile(rf"(?<![a-z0-9]){part}(?![a-z0-9])", re.IGNORECASE)
        named = [file for file in files if word.search(file.relative_to(folder).as_posix())]
        for suffix in (".parquet", ".jsonl", ".json"):
            if chosen := [file for file in named if file.suffix.lower() == suffix]:
                found[part] = chosen
                break
    return found
