"""Our calls against vLLM's real classes. Skipped where the `vllm` extra is not installed.

Its configuration, input checks, request streams and output processing all run. Only the GPU
process behind them is replaced, by a greedy loop over the same weights in transformers.
"""

import asyncio
from types import SimpleNamespace

import numpy as np
import pytest

from medsway.core.errors import MedswayError
from medsway.core.records import Message, Request
from medsway.models.engines.vllm.entry import VllmEntry
from medsway.models.weights.files import fetch_weights, find_weights

pytestmark = pytest.mark.slow
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = (Message("user", "What is the capital of France?"),)


class Core:
    """What `AsyncLLM` needs of its engine core."""

    def __init__(self, model, config):
        self.model, self.config, self.requests = model, config, []
        self.resources = SimpleNamespace(engine_dead=False)
        self._outputs = asyncio.Queue()

    def next_logprobs(self, tokens):
        import torch

        with torch.inference_mode():
            return self.model(torch.tensor([tokens])).logits[0, -1].log_softmax(-1).numpy()

    async def add_request_async(self, request):
        from vllm.v1.engine import EngineCoreOutput, EngineCoreOutputs, FinishReason
        from vllm.v1.outputs import LogprobsLists

        self.requests.append(request)
        params, written, finish = request.sampling_params, [], FinishReason.LENGTH
        while len(written) < params.max_tokens and finish is FinishReason.LENGTH:
            scores = self.next_logprobs(request.prompt_token_ids + written)
            written.append(int(scores.argmax()))
            if written[-1] in params.all_stop_token_ids:
                finish = FinishReason.STOP
        logprobs = None
        if params.logprob_token_ids:
            ids = np.array([[written[0], *params.logprob_token_ids]])
            logprobs = LogprobsLists(ids, scores[ids], np.array([1]))
        output = EngineCoreOutput(request.request_id, written, logprobs, finish_reason=finish)
        self._outputs.put_nowait(EngineCoreOutputs(outputs=[output]))

    async def get_output_async(self):
        return await self._outputs.get()

    async def get_supported_tasks_async(self):
        return ("generate",)

    def shutdown(self, timeout=None):
        pass


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Opens an entry, and gives its engine with the core behind it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VLLM_NO_USAGE_STATS", "1")
        patch.setenv("VLLM_HOST_IP", "127.0.0.1")
        platforms = pytest.importorskip("vllm.platforms")

        class Gpus(platforms.interface.UnspecifiedPlatform):
            device_type = "cpu"

        patch.setattr(platforms, "current_platform", Gpus())
        from transformers import AutoModelForCausalLM
        from vllm.v1.engine.core_client import EngineCoreClient

        root, cores = tmp_path_factory.mktemp("project"), []
        folder = fetch_weights(find_weights(MODEL, None, root))
        model = AutoModelForCausalLM.from_pretrained(folder, dtype="float32")

        def make_core(vllm_config, **_):
            cores.append(Core(model, vllm_config))
            return cores[-1]

        def open_entry(**fields):
            entry = VllmEntry(engine="vllm", name=MODEL, **fields)
            return entry.open(root, entry.identify(root)), cores[-1]

        patch.setattr(EngineCoreClient, "make_async_mp_client", make_core)
        yield open_entry


@pytest.fixture(scope="module")
def served(start):
    return start()


def ask(engine, **fields):
    replies = {}
    ledger = SimpleNamespace(admit=lambda key, request: True, deliver=replies.update)
    engine.answer({"key": Request(QUESTION, **fields)}, ledger)
    return replies["key"]


def test_a_reply_is_written_until_the_stop_token_or_the_limit(served):
    engine, core = served
    whole = ask(engine, prefill="Paris is the capital of", max_tokens=2)
    assert (whole.text, whole.finish) == (" France.", "length")
    stopped = ask(engine, prefill='The answer is: "Paris."', max_tokens=2)
    assert (stopped.text, stopped.finish, stopped.completion_tokens) == ("", "stop", 1)
    assert core.config.cache_config.enable_prefix_caching


def test_every_decoding_value_arrives(served):
    engine, core = served
    ask(engine, max_tokens=1, temperature=0.7, top_p=0.9, seed=5)
    params = core.requests[-1].sampling_params
    assert (params.temperature, params.top_p, params.seed) == (0.7, 0.9, 5)
    assert (params.top_k, params.min_p, params.repetition_penalty) == (0, 0, 1)


def test_scores_are_those_of_one_pass_over_the_whole_text(served):
    import torch
    from transformers import AutoTokenizer

    engine, core = served
    choices = (" Paris", " New York City")
    reply = ask(engine, mode="continuations", choices=choices, prefill="It is")
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    chat = [{"role": "user", "content": QUESTION[0].content}]
    prompt = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    for choice, score, length in zip(choices, reply.logprobs, reply.choice_tokens, strict=True):
        ids = torch.tensor([tokenizer.encode(f"{prompt}It is{choice}")])
        with torch.inference_mode():
            each = core.model(ids).logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None])
        assert score == pytest.approx(each[-length:].sum().item(), abs=1e-3)
    assert not core.requests[-1].sampling_params.skip_reading_prefix_cache


def test_all_26_letters_are_scored(served):
    reply = ask(served[0], mode="letters", choices=tuple(map(chr, range(65, 91))))
    assert len(set(reply.logprobs)) == 26
    assert 0 < np.exp(reply.logprobs).sum() < 1


def test_a_schema_is_compiled_and_a_bad_one_marks_its_request_alone(served):
    engine, core = served
    schema = {"type": "object", "properties": {"answer": {"enum": ["A", "B"]}}}
    assert ask(engine, schema=schema, max_tokens=1).finish == "length"
    assert core.requests[-1].sampling_params.structured_outputs.json == schema
    assert ask(engine, schema={"type": "no such type"}, max_tokens=1).finish == "unsupported"


def test_a_dead_engine_stops_the_run(served, monkeypatch):
    engine, core = served
    monkeypatch.setattr(core.resources, "engine_dead", True)
    with pytest.raises(MedswayError, match="engine died"):
        ask(engine)


def test_parallel_sizes_and_engine_arguments_reach_the_configuration(start):
    engine, core = start(tensor_parallel=3, data_parallel=2, engine_args={"max_model_len": 32})
    parallel = core.config.parallel_config
    assert (parallel.tensor_parallel_size, parallel.data_parallel_size) == (3, 2)
    assert ask(engine).finish == "too_long"


def test_ray_is_chosen_for_workers_and_replicas(start):
    pytest.importorskip("ray")
    parallel = start(ray=True, pipeline_parallel=2, data_parallel=2)[1].config.parallel_config
    assert parallel.distributed_executor_backend == parallel.data_parallel_backend == "ray"
    assert parallel.pipeline_parallel_size == 2


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"engine_args": {"max_len": 9}}, "max_len"), ({"tensor_parallel": 2}, "attention heads")],
)
def test_a_configuration_that_vllm_refuses_is_one_message(start, fields, cause):
    with pytest.raises(MedswayError, match=f"vLLM cannot start .*{cause}"):
        start(**fields)
