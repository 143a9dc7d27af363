import json

import pytest

from medsway.core.records import Document
from medsway.data.catalogue import SAMPLES
from medsway.data.guidelines.cases import read_vignettes
from medsway.data.guidelines.folder import read_guidelines
from medsway.shams.sets.corrected import corrected_pairs
from tests.simulation import MemoryInputs


def _cases(text):
    cases = json.loads(text)["cases_with_real_tools"]["cases"]
    return [Document(case["case_id"], "cases", "sham_case", case) for case in cases]


def _labels(text):
    rows = map(json.loads, text.strip().split("\n"))
    return [Document(row["set_id"], "labels", "drug_label", row) for row in rows]


@pytest.fixture(scope="session")
def sample_cases():
    return _cases((SAMPLES / "sham_cases.json").read_text("utf-8"))


@pytest.fixture(scope="session")
def sample_labels():
    return _labels((SAMPLES / "drug_labels.jsonl").read_text("utf-8"))


@pytest.fixture(scope="session")
def real_cases(shared):
    file = shared / "data/sham-guidelines/500cases_with_real_tools.json"
    return _cases(file.read_text("utf-8"))


@pytest.fixture(scope="session")
def real_labels(shared):
    return _labels((shared / "data/drug-labels/labels.jsonl").read_text("utf-8"))


@pytest.fixture(scope="session")
def sample_pairs(sample_labels):
    return corrected_pairs(sample_labels).pairs


@pytest.fixture
def hospital(tmp_path):
    """Reads guidelines, given by file name, and rows of `vignette;question;guideline`."""

    def read(guidelines, *rows):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        for name, text in guidelines.items():
            (folder / name).write_text(text)
        (folder / "vignettes.csv").write_text("\n".join(["Vignette;Question;Guideline", *rows]))
        cases = read_vignettes("cases", folder / "vignettes.csv") if rows else []
        return MemoryInputs({"guides": read_guidelines("guides", folder), "cases": cases})

    return read
