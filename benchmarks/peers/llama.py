"""llama.cpp as llama-cpp-python builds it for this processor, called through its C interface."""

import ctypes
import sys
from functools import lru_cache
from pathlib import Path

import llama_cpp as llama
import numpy as np
from lines import serve

THREADS, SEQUENCES, BATCH = int(sys.argv[1]), 16, 2048
QUIET = llama.llama_log_callback(lambda *_: None)
llama.llama_log_set(QUIET, None)
llama.llama_backend_init()
batch = llama.llama_batch_init(BATCH, 0, 1)


def quantise(source, target, kind):
    options = llama.llama_model_quantize_default_params()
    options.ftype, options.nthread = getattr(llama, f"LLAMA_FTYPE_MOSTLY_{kind}"), THREADS
    if llama.llama_model_quantize(
        source.encode(), f"{target}.part".encode(), ctypes.byref(options)
    ):
        raise SystemExit(f"{source} could not be quantised")
    Path(f"{target}.part").rename(target)


@lru_cache
def load(weights):
    model = llama.llama_model_load_from_file(weights.encode(), llama.llama_model_default_params())
    options = llama.llama_context_default_params()
    options.n_ctx, options.n_seq_max, options.n_batch = 512 * SEQUENCES, SEQUENCES, BATCH
    options.n_threads = options.n_threads_batch = THREADS
    size = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
    return llama.llama_init_from_model(model, options), size


def likeliest(weights, rows):
    """Each row is a token, its position, its sequence, and whether its logits are read."""
    context, size = load(weights)
    batch.n_tokens = len(rows)
    for i, (token, position, sequence, is_read) in enumerate(rows):
        batch.token[i], batch.pos[i], batch.logits[i] = token, position, is_read
        batch.n_seq_id[i], batch.seq_id[i][0] = 1, sequence
    if llama.llama_decode(context, batch):
        raise SystemExit("llama_decode failed")
    read = (llama.llama_get_logits_ith(context, i) for i, row in enumerate(rows) if row[3])
    return [int(np.ctypeslib.as_array(logits, (size,)).argmax()) for logits in read]


def write(weights, prompts, length):
    llama.llama_memory_clear(llama.llama_get_memory(load(weights)[0]), False)
    rows = [(t, i, s, i == len(p) - 1) for s, p in enumerate(prompts) for i, t in enumerate(p)]
    written = [likeliest(weights, rows)]
    for step in range(length - 1):
        rows = [(t, len(prompts[s]) + step, s, True) for s, t in enumerate(written[-1])]
        written.append(likeliest(weights, rows))
    return list(zip(*written, strict=True))


def work(weights, prompts=(), length=1, at_once=1, source=None, kind=None):
    if source:
        return quantise(source, weights, kind)
    groups = (prompts[i : i + at_once] for i in range(0, len(prompts), at_once))
    return [tokens for group in groups for tokens in write(weights, group, length)]


serve(f"llama-cpp-python {llama.__version__}: {llama.llama_print_system_info().decode()}", work)
