"""The keywords that loading and generating take. docs/options.md describes them."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict


class GenerationOptions(TypedDict, total=False):
    max_tokens: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repetition_penalty: float | None
    presence_penalty: float | None
    frequency_penalty: float | None
    logit_bias: Mapping[int, float] | None
    seed: int | None
    stop: str | Sequence[str] | None
    logprobs: int | None
    ignore_eos: bool | None
    truncate: bool | None
    enable_thinking: bool | None
    chat_template_kwargs: Mapping[str, object] | None
    cache_key: str | None


class LoadOptions(GenerationOptions, total=False):
    """A generation option given at load is that model's default."""

    device: Literal["auto", "cpu"] | None
    threads: int | None
    memory: int | str | None
    prefix_memory: int | str | None
    context: int | None
    quantize: Literal["q8", "q4"] | None
    tokenizer: str | os.PathLike[str] | None
    chat_template: str | None
    revision: str | None
    prefix_cache: bool | None
    draft: bool | None
