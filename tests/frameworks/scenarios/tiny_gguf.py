"""Writes a random Llama model of 27 MiB for llama.cpp. Usage: tiny_gguf.py PATH"""

import sys

import gguf
import numpy

TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
HEAD = 64


def shapes(layers, width, heads):
    yield "token_embd", (len(TOKENS), width)
    yield "output_norm", (width,)
    yield "output", (len(TOKENS), width)
    for block in (f"blk.{layer}" for layer in range(layers)):
        yield from ((f"{block}.{name}_norm", (width,)) for name in ("attn", "ffn"))
        yield from ((f"{block}.attn_{name}", (heads * HEAD, width)) for name in "qkv")
        yield f"{block}.attn_output", (width, heads * HEAD)
        yield from ((f"{block}.ffn_{name}", (3 * width, width)) for name in ("gate", "up"))
        yield f"{block}.ffn_down", (width, 3 * width)


def write_model(path, layers=4, width=512, heads=8):
    out = gguf.GGUFWriter(path, "llama")
    out.add_context_length(8192)
    out.add_block_count(layers)
    out.add_embedding_length(width)
    out.add_feed_forward_length(3 * width)
    out.add_head_count(heads)
    out.add_head_count_kv(heads)
    out.add_key_length(HEAD)
    out.add_value_length(HEAD)
    out.add_layer_norm_rms_eps(1e-5)
    kinds = gguf.TokenType
    out.add_tokenizer_model("llama")
    out.add_token_list(TOKENS)
    out.add_token_scores([0.0] * len(TOKENS))
    out.add_token_types([kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL] + [kinds.BYTE] * 256)
    random = numpy.random.default_rng(0)
    for name, shape in shapes(layers, width, heads):
        values = random.normal(0, 0.02, shape)
        out.add_tensor(f"{name}.weight", values.astype("f2" if len(shape) > 1 else "f4"))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    write_model(sys.argv[1])
