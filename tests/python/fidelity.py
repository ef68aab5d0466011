"""How far our logits are from those of transformers, in float32 on the very same weights."""

from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

import rushlight as rl
from gguf_tools import cached, convert, fingerprint, quantize

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LARGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def real_text() -> str:
    """Prose from the language reference that ships with Python."""
    return " ".join(" ".join(topics[name] for name in ("objects", "naming", "exceptions", "types")).split())


def gguf_of(reference: str | Path, kind: str) -> Path:
    """A model as llama.cpp's tools write it, in BF16, Q8_0, Q4_K_M or another of their types."""
    whole = convert(rl.locate(reference), "bf16")
    return whole if kind == "BF16" else quantize(whole, kind)


def transformers_logits(path: Path, tokens: list[int]) -> np.ndarray:
    def make(file: Path) -> None:
        import torch
        from transformers import AutoModelForCausalLM

        folder, options = (path, {}) if path.is_dir() else (path.parent, {"gguf_file": path.name})
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, **options)
        with torch.inference_mode():
            np.save(file, model(torch.tensor([tokens])).logits[0].numpy())

    return np.load(cached(f"logits-{fingerprint(path, repr(tokens))}.npy", make))


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits.astype(np.float64) - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def divergences(expected: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The KL divergence at each position, in nats."""
    rows = zip(map(log_softmax, expected), map(log_softmax, found), strict=True)
    return np.array([np.exp(truth) @ (truth - ours) for truth, ours in rows])


def mean_divergence(path: Path, **options: object) -> float:
    """Over 1,024 tokens of real text."""
    model = rl.LanguageModel(path, **options)
    tokens = model.tokenizer.encode(real_text())[:1024]
    assert len(tokens) == 1024
    found = model.logits(tokens)
    del model
    return float(divergences(transformers_logits(path, tokens), found).mean())
