"""What a model is, and whether it runs here."""

import json
import os
from dataclasses import dataclass
from typing import Literal, Unpack

from . import _core
from ._values import options_to_json, to_reference
from .options import LoadOptions


@dataclass(frozen=True)
class MemoryNeed:
    """The bytes that a model takes with one sequence of `context` tokens."""

    context: int
    weights: int
    kv: int
    state: int
    """Of recurrent layers."""
    working: int
    """An estimate of a step's buffers, which the budget does not have to hold."""
    total: int


@dataclass(frozen=True)
class Inspection:
    """What cannot be known of a model that does not run is None."""

    family: str
    kind: Literal["language_model", "embedder", "reranker", "classifier", "tagger"]
    """Which class loads it."""
    format: Literal["gguf", "safetensors"]
    parameters: int | None
    file_bytes: int
    weight_types: dict[str, float]
    """Each type's share of the values in the files."""
    layers: int | None
    context: int | None
    abilities: list[str]
    """Of completion, chat, tools, reasoning, vision, embedding, reranking, classification and entities."""
    unsupported_abilities: list[str]
    """Those among them that this release cannot use."""
    device: str
    device_reason: str
    backend: str
    memory: MemoryNeed | None
    memory_budget: int
    runs: bool
    problem: str | None
    """Why it does not run."""


def inspect(reference: str | os.PathLike[str], **options: Unpack[LoadOptions]) -> Inspection:
    """Say what loading with these options would find, without loading or downloading the weights.

    The memory is for `context`: by default 4,096 tokens, or the model's own if that is less.
    """
    fields = json.loads(_core.inspect(to_reference(reference), options_to_json(options)))
    return Inspection(**fields | {"memory": fields["memory"] and MemoryNeed(**fields["memory"])})
