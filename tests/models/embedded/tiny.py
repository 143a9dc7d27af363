"""Real architectures with small random weights, and a tokenizer in Gemma's style."""

import string

import torch
from tokenizers import Tokenizer, decoders, models, normalizers, processors
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from medsway.core.records import Message, Request

SPECIAL = ["<pad>", "<eos>", "<bos>", "<start_of_turn>", "<end_of_turn>"]
MERGES = [("▁", letter) for letter in "ABCD"] + [("y", "e"), ("ye", "s"), ("▁", "yes")]
PIECES = [*SPECIAL, "▁", "\n", *string.ascii_letters, *string.digits, *string.punctuation]
PIECES += ["".join(pair) for pair in MERGES] + [f"<0x{byte:02X}>" for byte in range(128, 256)]
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}"
    "{% if m.role == 'system' %}{{ raise_exception('no system role') }}{% endif %}"
    "<start_of_turn>{{ m.role }}{{ '\\n' + m.content }}<end_of_turn>{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<start_of_turn>model{{ '\\n' }}{% endif %}"
)
_ATTENTION = {"num_attention_heads": 4, "intermediate_size": 48, "max_position_embeddings": 400}
_GROUPED = {**_ATTENTION, "num_key_value_heads": 2, "head_dim": 8}
_DYNAMIC = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 10000.0}
_MIXED = ["sliding_attention", "full_attention"]
_DENSE_GRANITE = {
    "layer_types": ["attention", "attention"],
    "num_local_experts": 0,
    "position_embedding_type": "rope",
    "shared_intermediate_size": 48,
    "mamba_n_heads": 4,
}
ARCHITECTURES = {
    "llama": ("llama", _GROUPED),
    "qwen2": ("qwen2", _GROUPED),
    "gemma": ("gemma", _GROUPED),
    "qwen3": ("qwen3", _GROUPED),
    "smollm3": ("smollm3", {**_GROUPED, "no_rope_layers": [1, 0], "pad_token_id": 0}),
    "neox": ("gpt_neox", _ATTENTION),
    "sliding": ("gemma3_text", {**_GROUPED, "sliding_window": 8}),
    "mixed": ("gemma3_text", {**_GROUPED, "sliding_window": 5, "layer_types": _MIXED}),
    "mistral": ("mistral", {**_GROUPED, "sliding_window": 6}),
    "granite": ("granite", {**_GROUPED, "attention_multiplier": 0.2, "logits_scaling": 0.5}),
    "granite4": ("granitemoehybrid", {**_GROUPED, **_DENSE_GRANITE}),
    "softcap": ("gemma2", {**_GROUPED, "sliding_window": 8}),
    "dynamic": ("llama", {**_GROUPED, "rope_parameters": _DYNAMIC}),
    "mamba": ("mamba", {"state_size": 4}),
}


def tokenizer(template=TEMPLATE, dummy_prefix=False):
    """With `dummy_prefix` it puts a space before every text, as Llama 2's does."""
    vocabulary = {piece: index for index, piece in enumerate(PIECES)}
    core = Tokenizer(models.BPE(vocabulary, MERGES, byte_fallback=True))
    prefix = [normalizers.Prepend("▁")] if dummy_prefix else []
    core.normalizer = normalizers.Sequence([*prefix, normalizers.Replace(" ", "▁")])
    strip = [decoders.Strip(" ", 1, 0)] if dummy_prefix else []
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), *strip]
    core.decoder = decoders.Sequence(steps)
    core.add_special_tokens(SPECIAL)
    core.post_processor = processors.TemplateProcessing("<bos> $A", special_tokens=[("<bos>", 2)])
    return PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<bos>", eos_token="<eos>", chat_template=template
    )


def model(architecture="llama", seed=0, **options):
    kind, sizes = ARCHITECTURES[architecture]
    config = AutoConfig.for_model(
        kind,
        vocab_size=len(PIECES),
        hidden_size=32,
        num_hidden_layers=2,
        initializer_range=0.3,
        bos_token_id=2,
        eos_token_id=1,
        **sizes,
        **options,
    )
    torch.manual_seed(seed)
    network = AutoModelForCausalLM.from_config(config).eval()
    # Norms and biases start at values that would hide a fault in how they are applied.
    for name, parameter in network.named_parameters():
        if "norm" in name or name.endswith("proj.bias"):
            parameter.data += 0.2 * torch.randn_like(parameter)
    return network


def save(folder, network=None, template=TEMPLATE):
    (network or model()).save_pretrained(folder)
    tokenizer(template).save_pretrained(folder)


def reference(network, prompt, tokens):
    """The textbook way: one sequence, and the model as transformers built it."""
    with torch.inference_mode():
        logprobs = network(torch.tensor([prompt + tokens])).logits[0].log_softmax(-1)
    return sum(logprobs[len(prompt) - 1 + i, token].item() for i, token in enumerate(tokens))


def ask(text, mode="generate", choices="", **values):
    return Request((Message("user", text),), mode, tuple(choices), **values)
