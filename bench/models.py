"""The benchmark's model files, made once and cached."""

import shutil
from pathlib import Path

import rushlight as rl
from fidelity import LARGE, SMALL, gguf_of
from gguf_tools import cached, fingerprint

REAL = {"SmolLM2-135M": SMALL, "SmolLM2-1.7B": LARGE}

# Real shapes with random weights, for timing only.
SHAPES: dict[str, dict[str, object]] = {
    "Qwen3-0.6B": {
        "model_type": "qwen3",
        "hidden_size": 1024,
        "intermediate_size": 3072,
        "num_hidden_layers": 28,
        "num_attention_heads": 16,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "vocab_size": 151936,
        "tie_word_embeddings": True,
    },
}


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
    AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    for file in rl.locate(SMALL).glob("tokenizer*.json"):
        shutil.copy(file, folder)
