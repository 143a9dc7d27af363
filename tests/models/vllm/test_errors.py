"""What each of vLLM's errors becomes. The stand-ins descend from each other as those of 0.34 do."""

import asyncio
import runpy
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from medsway.core.errors import MedswayError
from medsway.models.engines.vllm.engine import BusyError, RequestError

PARENTS = {
    "VLLMError": None,
    "VLLMClientError": "VLLMError",
    "QueueOverflowError": "VLLMError",
    "MaxQueuedTokensError": "VLLMError",
    "EngineDeadError": "VLLMError",
    "EngineGenerateError": "VLLMError",
}
MODULES = ("exceptions", "inputs", "sampling_params", "v1.engine.async_llm", "v1.engine.exceptions")


@pytest.mark.parametrize(
    ("name", "becomes", "finish"),
    [
        ("QueueOverflowError", BusyError, None),
        ("MaxQueuedTokensError", BusyError, None),
        ("EngineDeadError", MedswayError, None),
        ("VLLMClientError", RequestError, "unsupported"),
        ("EngineGenerateError", RequestError, "failed"),
    ],
)
def test_an_error_makes_a_call_wait_or_fail_or_stops_the_run(monkeypatch, name, becomes, finish):
    errors = {None: Exception}
    for child, parent in PARENTS.items():
        errors[child] = type(child, (errors[parent],), {})
    library = MagicMock(**{child: errors[child] for child in PARENTS})
    for module in ("transformers", "vllm", *(f"vllm.{part}" for part in MODULES)):
        monkeypatch.setitem(sys.modules, module, library)

    async def generate(*_):
        raise errors[name]("the cause")
        yield

    completer = runpy.run_module("medsway.models.engines.vllm.setup")["_completer"]
    with pytest.raises(becomes) as raised:
        asyncio.run(completer(SimpleNamespace(generate=generate))((1,), {}))
    if finish:
        assert (raised.value.reply.finish, raised.value.reply.error) == (finish, "the cause")
