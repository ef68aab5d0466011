"""Tiny random models of every family, and what transformers makes of them.

Everything is cached, and torch is imported only when something must be made.
"""

import importlib
import importlib.metadata
import random
from pathlib import Path

import numpy as np

from gguf_tools import cached, convert, fingerprint
from tiny_families import FAMILIES, Case
from tiny_tokenizers import SPECIAL, VOCABULARY

__all__ = ["FAMILIES", "Case", "build", "build_gguf", "prompt", "reference_logits"]

# Past every window, the rope's original length and three pages of 64 tokens.
PROMPT_LENGTH = 203


def build(name: str) -> Path:
    """The case as a transformers folder in float32, with a tokenizer and a chat template."""
    case = FAMILIES[name]
    makers = [Path(__file__).with_name(file) for file in ("tiny_checkpoints.py", "tiny_tokenizers.py")]
    key = fingerprint(repr(case), importlib.metadata.version("transformers"), *makers)
    return cached(f"{name}-{key}", lambda folder: _checkpoints().write_checkpoint(case, folder))


def build_gguf(name: str, outtype: str = "f32") -> Path:
    """The same model, as llama.cpp's converter writes it."""
    if reason := FAMILIES[name].safetensors_only:
        raise ValueError(f"{name} has no GGUF: {reason}")
    return convert(build(name), outtype, pre_tokenizer="gpt-2")


def prompt(name: str) -> list[int]:
    """Seeded token ids, none of them special."""
    return random.Random(name).choices(range(len(SPECIAL), VOCABULARY), k=PROMPT_LENGTH)


def reference_logits(name: str) -> np.ndarray:
    """[position, vocabulary] for `prompt(name)` in one pass: float32, with eager attention."""
    folder, tokens = build(name), prompt(name)

    def make(file: Path) -> None:
        np.save(file, _checkpoints().logits(_checkpoints().load(FAMILIES[name], folder), tokens))

    return np.load(cached(f"{folder.name}-{fingerprint(repr(tokens))}.npy", make))


def _checkpoints():
    return importlib.import_module("tiny_checkpoints")
