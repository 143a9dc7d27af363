"""The embedded engine against lm-evaluation-harness on a GPU, in bfloat16.

The models have the layouts of real ones and random weights, so only a tokenizer is downloaded.
Each row is timed twice: cold, on shapes that neither tool has met, and then warm.
"""

import tempfile
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from huggingface_hub import snapshot_download
from msgspec.structs import replace
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from benchmarks import workloads
from benchmarks.models import Models, Row, answer
from benchmarks.timing import Clock, Contender
from medsway.core.records import Request
from medsway.models.engines.embedded.engine import EmbeddedEngine
from medsway.models.weights.prompts import Prompter
from medsway.models.weights.thinking import Thinking
from tests.models.embedded.steps import counted, meta_runner

SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"
GEMMA_3_4B = {
    **{"hidden_size": 2560, "intermediate_size": 10240, "num_hidden_layers": 34, "head_dim": 256},
    **{"num_attention_heads": 8, "num_key_value_heads": 4, "sliding_window": 1024},
    "vocab_size": 262_208,
}
SCORED = workloads.Workload("cues", workloads.SCORING["cue_after"].conditions, 1495)
WRITTEN = workloads.Workload("cues", ("clean",), 128)
SCORING_BATCH, TOKENS = 32, 128
SAMPLING = {"temperature": 0.7, "top_p": 0.95}
_DIRECT = {"enable_thinking": False}


def _smollm3() -> tuple[Any, Any]:
    folder = snapshot_download(SMOLLM3, allow_patterns=["*.json", "*.jinja"])
    return AutoConfig.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)


def _written(scale: float, tokens: int, sampling: dict[str, float]) -> list[Request]:
    planned, _ = workloads.requests(WRITTEN, scale, "medqa")
    return [
        Request(request.messages, max_tokens=tokens, seed=seed, **sampling)
        for seed, request in enumerate(planned)
    ]


def _race(name: str, models: Models, scale: float) -> Row:
    if name.startswith("gpu_scoring"):
        requests = workloads.requests(SCORED, scale, "medqa")[0]
        theirs = partial(models.harness_letters, "tokens", SCORING_BATCH, requests)
    else:
        sampling = SAMPLING if name == "gpu_sampled" else {}
        requests = _written(scale, TOKENS, sampling)
        theirs = partial(models.harness_texts, len(requests), requests)
    contenders = {
        "medsway": Contender(partial(answer, models.engine, requests)),
        "harness": Contender(theirs, models.harness.pid),
    }
    once = Clock(1, shared=False)
    cold, warm = (once.race(contenders)[0] for _ in range(2))
    ratios = [samples["harness"].wall / samples["medsway"].wall for samples in (cold, warm)]
    return {
        "ratio": min(ratios),
        "cold": {"ratio": ratios[0], **once.describe(cold, cold)},
        "warm": {"ratio": ratios[1], **once.describe(warm, warm)},
        "prompts": len(requests),
        "disturbed": False,
    }


def side_by_side(name: str, config: Any, device: str, scale: float) -> Row:
    """Both tools load the same saved weights, anew for each row."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        torch.manual_seed(0)
        with torch.device(device):
            AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
        _smollm3()[1].save_pretrained(folder)
        settings = {"device": device, "dtype": "bfloat16", "chat_template_kwargs": _DIRECT}
        return _race(name, Models(folder, Clock(1, False), scale, stack, **settings), scale)


def measure(name: str, scale: float) -> Row:
    if not torch.cuda.is_available():
        return {"ratio": None, "why": "torch finds no GPU"}
    is_gemma = name == "gpu_scoring_gemma"
    config = AutoConfig.for_model("gemma3_text", **GEMMA_3_4B) if is_gemma else _smollm3()[0]
    return side_by_side(name, config, "cuda", scale) | {"gpu": torch.cuda.get_device_name()}


def steps(scale: float) -> Row:
    """What the engine would ask of a GPU for SmolLM3-3B, which needs none to count."""
    config, tokenizer = _smollm3()
    with torch.device("meta"):
        runner = meta_runner(AutoModelForCausalLM.from_config(config))
    runner.writing_tokens *= 4  # About the room that a card of 80 GB leaves.
    prompter = Prompter(tokenizer, None, Thinking(template_arguments=_DIRECT))
    engine = EmbeddedEngine(prompter, runner, "random")

    def count(requests: list[Request]) -> dict[str, int]:
        with counted() as counts:
            answer(engine, requests)
        return dict(counts)

    def one_more_token(rows: int) -> dict[str, int]:
        short, long = (count([replace(r, max_tokens=n) for r in sampled[:rows]]) for n in (2, 3))
        return {name: long[name] - short[name] for name in long}

    scored, sampled = workloads.requests(SCORED, scale, "medqa")[0], _written(1, 1, SAMPLING)
    return {
        **{f"scoring {n} prompts": count(scored[:n]) for n in (10, 100, len(scored))},
        **{f"a sampled token in {n} replies": one_more_token(n) for n in (2, WRITTEN.prompts)},
    }
