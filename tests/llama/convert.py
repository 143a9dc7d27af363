"""Writes a SmolLM2 model from the Hub as a 16-bit GGUF file: convert.py MODEL OUT.

conda-forge's llama.cpp ships no converter. This one knows a single layout: Llama with tied
embeddings and SmolLM's byte-pair tokenizer.
"""

import json
import sys
from pathlib import Path

import gguf
from safetensors import safe_open

from medsway.models.weights.files import fetch_weights, find_weights


def write_shape(writer, config):
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def write_tokenizer(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def interleave(matrix, heads):
    """Transformers rotates a head's first half against its second; llama.cpp, neighbouring rows."""
    halves = matrix.unflatten(0, (heads, 2, -1))
    return halves.transpose(1, 2).flatten(0, 2)


def write_weights(writer, folder, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(folder / "model.safetensors", "pt") as weights:
        for name in sorted(weights.keys()):
            tensor = weights.get_tensor(name)
            if heads := rotated.get(name.split(".")[-2]):
                tensor = interleave(tensor, heads)
            tensor = tensor.half() if tensor.dim() == 2 else tensor.float()
            writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), tensor.numpy())


def convert(model, out):
    folder = fetch_weights(find_weights(model, None, Path()))
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(out, "llama")
    writer.add_name(model)
    write_shape(writer, config)
    write_tokenizer(writer, folder)
    write_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(*sys.argv[1:])
