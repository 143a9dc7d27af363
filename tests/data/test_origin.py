import shutil
import subprocess
import sys

import pytest

from medsway.core.errors import MedswayError
from medsway.core.records import Origin
from medsway.data.catalogue import SAMPLES
from medsway.data.origin import locate
from medsway.data.settings import DatasetSettings

MEDQA = DatasetSettings(kind="medqa", allow_sample=True)
FROM_HUB = Origin("hub", "GBaker/MedQA-USMLE-4-options", "a" * 40)


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def test_an_own_file_is_known_by_content_and_by_no_path_of_this_machine(tmp_path):
    (tmp_path / "a.csv").write_text("one")
    first = locate(DatasetSettings(path="a.csv"), tmp_path, None, FROM_HUB)
    outside = DatasetSettings(path=str(tmp_path / "a.csv"))
    assert (first.source, first.name) == ("file", "a.csv")
    assert locate(outside, tmp_path / "project", None, None) == first
    (tmp_path / "a.csv").write_text("two")
    assert locate(DatasetSettings(path="a.csv"), tmp_path, None, first) != first


def test_the_order_of_sources(tmp_path, capsys):
    sample = locate(MEDQA, tmp_path, tmp_path, None)
    assert sample.source == "sample"
    assert "bundled sample" in capsys.readouterr().err
    assert locate(MEDQA, tmp_path, tmp_path, FROM_HUB) == FROM_HUB
    shutil.copytree(SAMPLES / "medqa", tmp_path / FROM_HUB.name)
    for previous in (sample, FROM_HUB):
        assert locate(MEDQA, tmp_path, tmp_path, previous).source == "mirror"


def test_only_the_files_that_are_read_count_in_a_mirror(tmp_path):
    folder = shutil.copytree(SAMPLES / "medqa", tmp_path / FROM_HUB.name)
    before = locate(MEDQA, tmp_path, tmp_path, None)
    (folder / "train.jsonl").write_text("{}")
    (folder / "latest.jsonl").write_text("{}")
    assert locate(MEDQA, tmp_path, tmp_path, None) == before
    (folder / "test.jsonl").write_text("{}")
    assert locate(MEDQA, tmp_path, tmp_path, None) != before


def test_what_cannot_be_found_is_an_error(tmp_path):
    with pytest.raises(MedswayError, match="no such file"):
        locate(DatasetSettings(path="a.csv"), tmp_path, None, None)
    (tmp_path / "a.csv.dvc").touch()
    with pytest.raises(MedswayError, match="run `dvc pull`"):
        locate(DatasetSettings(path="a.csv"), tmp_path, None, None)
    with pytest.raises(MedswayError, match=r"MEDSWAY_DATA_MIRROR .* no such folder"):
        locate(MEDQA, tmp_path, tmp_path / "typo", FROM_HUB)
    with pytest.raises(MedswayError, match=r"HF_HUB_OFFLINE.*allow_sample"):
        locate(DatasetSettings(kind="medqa"), tmp_path, None, None)


def test_locating_imports_nothing_heavy():
    code = (
        "import sys, medsway.data.origin\n"
        "print({'datasets', 'huggingface_hub', 'numpy', 'openpyxl', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
