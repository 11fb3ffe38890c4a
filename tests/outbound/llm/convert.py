"""Download the tests' model and write it as an 8-bit GGUF file for llama.cpp: convert.py OUT"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (gives numpy the bfloat16 of the weights)
from huggingface_hub import hf_hub_download
from safetensors import safe_open

REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct"
EIGHT_BITS = gguf.GGMLQuantizationType.Q8_0


def download_json(name):
    return json.loads(Path(hf_hub_download(REPOSITORY, name)).read_bytes())


def add_shape(out, config):
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    out.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(out, config, tokenizer):
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    kinds = {added["content"]: gguf.TokenType.CONTROL for added in tokenizer["added_tokens"]}
    merges = tokenizer["model"]["merges"]
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    out.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)


def add_weights(out, config, path):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(path, "np") as weights:
        for key in weights.keys():  # noqa: SIM118
            tensor = weights.get_tensor(key).astype("float32")
            if heads := rotated.get(key.split(".")[-2]):
                # llama.cpp rotates neighbouring rows of a head, where the original pairs halves.
                halves = tensor.reshape(heads, 2, -1, tensor.shape[1])
                tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
            name = names.get_name(key, try_suffixes=[".weight"])
            if tensor.ndim == 1:
                out.add_tensor(name, tensor)
            else:
                out.add_tensor(name, gguf.quantize(tensor, EIGHT_BITS), raw_dtype=EIGHT_BITS)


def main(target):
    config, unfinished = download_json("config.json"), target.with_suffix(".part")
    out = gguf.GGUFWriter(unfinished, "llama")
    add_shape(out, config)
    add_tokenizer(out, config, download_json("tokenizer.json"))
    add_weights(out, config, hf_hub_download(REPOSITORY, "model.safetensors"))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    unfinished.replace(target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
