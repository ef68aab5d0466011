"""The benchmark's model files, made once and cached."""

import json
import shutil
from pathlib import Path
from typing import Any

import rushlight as rl
from fidelity import LARGE, SMALL, gguf_of
from gguf_tools import cached, fingerprint

REAL = {"SmolLM2-135M": SMALL, "SmolLM2-1.7B": LARGE}

# Real shapes with random weights, for timing only.
# fmt: off
SHAPES: dict[str, dict[str, Any]] = {
    "Qwen3-0.6B": dict(
        model_type="qwen3", hidden_size=1024, intermediate_size=3072, num_hidden_layers=28, head_dim=128,
        num_attention_heads=16, num_key_value_heads=8, vocab_size=151936, tie_word_embeddings=True),
    # Six of its 36 layers and a small vocabulary, so that the file is quick to make.
    "Qwen3-8B-6-layers": dict(
        model_type="qwen3", hidden_size=4096, intermediate_size=12288, num_hidden_layers=6, head_dim=128,
        num_attention_heads=32, num_key_value_heads=8, vocab_size=49152, tie_word_embeddings=True),
    "Gemma3-1B": dict(
        model_type="gemma3_text", hidden_size=1152, intermediate_size=6912, num_hidden_layers=26,
        head_dim=256, num_attention_heads=4, num_key_value_heads=1, vocab_size=262144, sliding_window=512),
    "Qwen3.5-0.8B": dict(
        model_type="qwen3_5_text", hidden_size=1024, intermediate_size=3584, num_hidden_layers=24,
        head_dim=256, num_attention_heads=8, num_key_value_heads=2, linear_num_key_heads=16,
        linear_num_value_heads=16, vocab_size=248320, tie_word_embeddings=True,
        rope_parameters=dict(rope_type="default", rope_theta=1e7, partial_rotary_factor=0.25,
                             mrope_section=[11, 11, 10])),
    "Granite4-H-350M": dict(
        model_type="granitemoehybrid", hidden_size=768, intermediate_size=2048, shared_intermediate_size=2048,
        num_hidden_layers=32, num_attention_heads=12, num_key_value_heads=4, mamba_n_heads=48,
        mamba_d_head=32,
        mamba_d_state=128, num_local_experts=0, num_experts_per_tok=0, position_embedding_type="nope",
        layer_types=["attention" if layer in (10, 13, 17, 27) else "mamba" for layer in range(32)],
        vocab_size=100352, tie_word_embeddings=True),
    # The sizes of Granite 3.0 1B-A400M, in an architecture that every engine runs.
    "Experts-1B-A400M": dict(
        model_type="qwen3_moe", hidden_size=1024, moe_intermediate_size=512, num_experts=32,
        num_experts_per_tok=8, norm_topk_prob=True, num_hidden_layers=24, head_dim=64,
        num_attention_heads=16, num_key_value_heads=8, vocab_size=49152),
}
# fmt: on


def model_file(name: str, kind: str) -> Path:
    if name in REAL:
        return gguf_of(REAL[name], kind)
    return gguf_of(
        cached(f"{name}-{fingerprint(repr(SHAPES[name]))}", lambda folder: _write(name, folder)), kind
    )


def _write(name: str, folder: Path) -> None:
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    torch.manual_seed(0)
    config = AutoConfig.for_model(**SHAPES[name])
    model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)  # type: ignore[no-untyped-call]
    model.save_pretrained(folder)
    # transformers respells some settings, such as Granite's layer types, in ways that the converter misreads.
    (folder / "config.json").write_text(
        json.dumps(json.loads((folder / "config.json").read_text()) | SHAPES[name])
    )
    for file in rl.locate(SMALL).glob("tokenizer*.json"):
        shutil.copy(file, folder)
    # Gemma's converter cuts the embeddings to the tokenizer's size, so that is padded with unused tokens.
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary |= {f"unused{token}": token for token in range(len(vocabulary), config.vocab_size)}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
