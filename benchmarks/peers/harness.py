"""lm-evaluation-harness's model class, called directly so that its task machinery costs nothing."""

import sys
from importlib.metadata import version

from lines import serve
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from transformers.utils import logging

logging.set_verbosity_error()
logging.disable_progress_bar()
model = HFLM(sys.argv[1], device=sys.argv[2], dtype=sys.argv[3], logits_cache=True)


def work(kind, prompts, batch_size, continuations=(), max_tokens=0, sampling=None):
    model.batch_size_per_gpu = batch_size
    if kind == "generate":
        options = {"until": [], "max_gen_toks": max_tokens, "do_sample": bool(sampling)}
        options |= sampling or {}
        asked = [Instance("generate_until", {}, (p, options), i) for i, p in enumerate(prompts)]
        return model.generate_until(asked, disable_tqdm=True)
    pairs = [(p, text) for p, texts in zip(prompts, continuations, strict=True) for text in texts]
    if kind == "text":
        asked = [Instance("loglikelihood", {}, pair, i) for i, pair in enumerate(pairs)]
        return [score for score, _ in model.loglikelihood(asked, disable_tqdm=True)]
    # `loglikelihood` would move a chat prompt's last line break into the continuation, and score
    # it. This is the method that it calls, and each prompt is tokenised only once.
    tokens = {text: model.tok_encode(text) for text in {text for pair in pairs for text in pair}}
    encoded = [(pair, tokens[pair[0]], tokens[pair[1]]) for pair in pairs]
    return [score for score, _ in model._loglikelihood_tokens(encoded, disable_tqdm=True)]


serve(version("lm_eval"), work)
