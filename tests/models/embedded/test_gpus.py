import pytest
from ruamel.yaml import YAML

from medsway.config import scaffold
from medsway.models import gpus
from medsway.models.engines.embedded.entry import EmbeddedEntry
from tests.models.embedded import tiny

H100, T4 = gpus.Gpu("H100", 80 * 2**30, True), gpus.Gpu("T4", 16 * 2**30, False)


@pytest.mark.parametrize(("found", "dtype"), [([H100], "bfloat16"), ([T4], None), ([], None)])
def test_a_new_project_takes_bfloat16_where_a_gpu_computes_in_it(monkeypatch, found, dtype):
    monkeypatch.setattr(scaffold, "find_gpus", lambda: found)
    models = YAML().load(scaffold.params_text(["org/local", "hosted"]))["models"]
    assert [model.get("dtype") for model in models.values()] == [dtype, None]


@pytest.mark.parametrize(
    ("found", "settings", "expected"),
    [
        ([H100], {}, ["`dtype: bfloat16`", "long written replies"]),
        ([H100, H100], {"dtype": "auto"}, ["one of the 2 GPUs"]),
        ([T4._replace(memory=100)], {}, ["does not fit"]),
        ([H100], {"device": "cpu"}, []),
        ([], {}, ["install its CUDA build"]),
    ],
)
def test_doctor_leads_to_bfloat16_and_vllm(tmp_path, monkeypatch, found, settings, expected):
    monkeypatch.setattr(gpus, "find_gpus", lambda: found)
    monkeypatch.setattr(gpus.shutil, "which", lambda _: "nvidia-smi")
    tiny.save(tmp_path / "model")
    advice = EmbeddedEntry(engine="embedded", name="model", **settings).advice(tmp_path)
    assert all(words in line for words, line in zip(expected, advice, strict=True))
