"""Counts what the engine asks of a GPU, without one.

The model lies on torch's `meta` device, which has shapes and no values. It takes the code and the
sizes that a GPU takes, and it refuses a tensor that was left on the processor.
"""

from collections import Counter
from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from medsway.models.engines.embedded.attention import IMPLEMENTATION
from medsway.models.engines.embedded.fused import fused_layers
from medsway.models.engines.embedded.loading import _in_float32
from medsway.models.engines.embedded.packed import PackedRunner

_READS = ("tolist", "item", "cpu", "numpy", "__bool__", "__int__", "__float__", "unique")


def meta_runner(model):
    """What loading would make of this model, but for the trial, which needs values."""
    model = model.to("meta", torch.bfloat16)
    runner = PackedRunner(model)
    model.set_attn_implementation(IMPLEMENTATION)
    for name, layer in fused_layers(model, runner.windows).items():
        model.set_submodule(name, layer)
    model.get_output_embeddings().register_forward_hook(_in_float32)
    return runner


class _Kernels(TorchDispatchMode):
    def __init__(self, counts):
        super().__init__()
        self._counts = counts

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **kwargs or {})
        shares = isinstance(result, torch.Tensor) and any(result is given for given in args)
        self._counts["kernels"] += op._schema.is_mutable or not (op.is_view or shares)
        return result


class _Copies(TorchFunctionMode):
    """Makes up the values that the host reads."""

    def __init__(self, counts):
        super().__init__()
        self._counts = counts

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        self._counts["attention calls"] += name == "scaled_dot_product_attention"
        self._counts["copies to the device"] += name == "as_tensor"
        if not (name in _READS and args[0].is_meta):
            return function(*args, **kwargs)
        self._counts["copies to the host"] += 1
        if name == "unique":
            return args[0].flatten(), args[0]
        return function(torch.full(args[0].shape, 5, dtype=args[0].dtype))


@contextmanager
def counted():
    counts = Counter()
    with _Copies(counts), _Kernels(counts):
        yield counts
