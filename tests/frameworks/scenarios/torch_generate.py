"""Answers requests with a small Llama from transformers, token by token, with a KV cache."""

import torch
from figures import OOM, hold, tell_pytorchs, too_many
from transformers import DynamicCache, LlamaConfig, LlamaForCausalLM

PROMPT, NEW_TOKENS = 512, 16
config = LlamaConfig(
    hidden_size=1024, intermediate_size=2816, num_hidden_layers=4, num_attention_heads=8
)


def load_model():
    with torch.device("cuda"):
        return LlamaForCausalLM(config).half().eval()


# generate() would stop at once on the simulator: it asks a tensor whether all sequences have ended.
@torch.inference_mode()
def answer(model, batch_size):
    tokens = torch.randint(config.vocab_size, (batch_size, PROMPT), device="cuda")
    cache = DynamicCache(config=config)
    for _ in range(NEW_TOKENS):
        logits = model(tokens, past_key_values=cache, logits_to_keep=1).logits
        tokens = logits.argmax(-1)


model = load_model()
for _ in range(3):
    answer(model, 16)
tell_pytorchs()
hold()
if OOM:
    cache_bytes = config.num_hidden_layers * 2 * PROMPT * config.hidden_size * 2
    answer(model, too_many(cache_bytes))  # @oom
