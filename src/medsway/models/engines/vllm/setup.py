"""Starts vLLM. Every call into that library is in this file."""

import atexit
from importlib.util import find_spec
from itertools import count
from typing import Any

from transformers import AutoTokenizer
from vllm import AsyncEngineArgs, SamplingParams
from vllm.exceptions import MaxQueuedTokensError, QueueOverflowError, VLLMClientError, VLLMError
from vllm.inputs import tokens_input
from vllm.sampling_params import RequestOutputKind, StructuredOutputsParams
from vllm.v1.engine.async_llm import AsyncLLM
from vllm.v1.engine.exceptions import EngineDeadError

from medsway.core.errors import MedswayError
from medsway.models.engines.vllm.engine import BusyError, Complete, RequestError, VllmEngine
from medsway.models.weights.files import Weights
from medsway.models.weights.prompts import Prompter, Tokens
from medsway.models.weights.thinking import Thinking


def start(arguments: dict[str, Any], weights: Weights, thinking: Thinking) -> VllmEngine:
    """The running engine. `arguments` are those of `AsyncEngineArgs`."""
    if arguments.get("distributed_executor_backend") == "ray" and not find_spec("ray"):
        raise MedswayError("`ray: true` needs Ray on every machine: pip install ray")
    try:
        # `LLM` would be simpler, but it refuses data parallelism and returns nothing until all
        # of its list is done, so that a killed run would lose everything.
        llm = AsyncLLM.from_engine_args(AsyncEngineArgs(**arguments))
    except Exception as error:  # vLLM, torch, pydantic and Ray each have errors of their own.
        raise MedswayError(f"vLLM cannot start '{weights.name}': {_cause(error)}") from None
    atexit.register(llm.shutdown)
    tokenizer = AutoTokenizer.from_pretrained(weights.folder, trust_remote_code=False)
    prompter = Prompter(tokenizer, weights.stop_tokens, thinking)
    context = llm.model_config.max_model_len
    engine = VllmEngine(_completer(llm), prompter, context, weights.version)
    atexit.register(engine.close)
    return engine


def _completer(llm: Any) -> Complete:
    numbers = count()

    async def complete(prompt: Tokens, sampling: dict[str, Any]) -> Any:
        if schema := sampling.pop("structured_outputs", None):
            sampling["structured_outputs"] = StructuredOutputsParams(json=schema)
        try:
            params = SamplingParams(
                **sampling, detokenize=False, output_kind=RequestOutputKind.FINAL_ONLY
            )
            stream = llm.generate(tokens_input(list(prompt)), params, str(next(numbers)))
            return [output async for output in stream][-1].outputs[0]
        except EngineDeadError:
            raise MedswayError(
                "vLLM's engine died; its log above has the cause. The replies so far are kept"
            ) from None
        except (QueueOverflowError, MaxQueuedTokensError):
            raise BusyError from None
        except VLLMClientError as error:
            raise RequestError("unsupported", _cause(error)) from None
        except VLLMError as error:
            raise RequestError("failed", _cause(error.__cause__ or error)) from None

    return complete


def _cause(error: BaseException) -> str:
    return " ".join(str(error).split())[:500] or type(error).__name__
