import re
from pathlib import Path

import pytest
from pydantic import ValidationError
from ruamel.yaml import YAML

from medsway.core.errors import MedswayError, UnreachableError
from medsway.models.engines.vllm import entry as vllm_entry
from medsway.models.engines.vllm.entry import VllmEntry
from medsway.models.weights.files import Weights


def entry(**fields):
    return VllmEntry(engine="vllm", name="model", **fields)


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (tmp_path / "model" / name).write_text("{}")
    monkeypatch.setattr(vllm_entry.metadata, "version", lambda name: "1.0")
    return tmp_path


def test_more_gpus_keep_the_replies_and_another_precision_does_not(root):
    def epoch(**fields):
        return entry(**fields).identify(root).epoch

    roomy = {"gpu_memory_utilization": 0.5}
    assert epoch() == epoch(tensor_parallel=4, data_parallel=2, ray=True, engine_args=roomy)
    others = [{}, {"dtype": "float16"}, {"quantization": "fp8"}, {"kv_cache_dtype": "fp8"}]
    assert len({epoch(engine_args=arguments) for arguments in others}) == len(others)


def test_a_model_that_thinks_is_neither_scored_nor_bound_from_its_first_token(root):
    (root / "model/chat_template.jinja").write_text("{{ messages[0].content }}<think>")
    assert entry().identify(root).abilities == entry().guess(root).abilities == ("prefill", "raw")


def test_the_entry_in_the_manual_is_valid():
    manual = (Path(__file__).parents[3] / "docs" / "vllm.md").read_text("utf-8")
    (block,) = re.findall(r"(?s)```yaml\n(.*?)```", manual)
    (written,) = YAML(typ="safe").load(block)["models"].values()
    assert VllmEntry.model_validate(written).data_parallel == 4


def test_weights_that_changed_after_identify_are_not_served(root):
    identity = entry().identify(root)
    (root / "model" / "model.safetensors").write_text("tuned")
    with pytest.raises(MedswayError, match="have changed"):
        entry().open(root, identity)


def test_without_vllm_a_stored_identity_may_stand_in(root, monkeypatch):
    def absent(name):
        raise vllm_entry.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(vllm_entry.metadata, "version", absent)
    with pytest.raises(UnreachableError, match="`vllm` extra"):
        entry().identify(root)


def test_a_cluster_gets_the_commit_and_not_a_path_of_this_machine(tmp_path):
    weights = Weights("owner/model", tmp_path, "c0ffee", on_hub=True)
    arguments = entry(ray=True, data_parallel=2).arguments(weights)
    assert (arguments["model"], arguments["revision"]) == ("owner/model", "c0ffee")
    assert arguments["distributed_executor_backend"] == arguments["data_parallel_backend"] == "ray"


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("tensor_parallel_size", "use `tensor_parallel`"),
        ("--hf-token", "set HF_TOKEN"),
        ("max-model-len", "'max_model_len'"),
    ],
)
def test_misplaced_engine_arguments_say_where_they_belong(name, hint):
    with pytest.raises(ValidationError, match=hint):
        entry(engine_args={name: 2})
