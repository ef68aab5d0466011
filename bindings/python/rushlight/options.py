"""The keywords that loading and running a model take. docs/options.md and docs/encoders.md describe them."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypedDict

Tool = Mapping[str, object] | Callable[..., object]
"""In OpenAI's shape, or a function with type hints and a docstring."""


class GenerationOptions(TypedDict, total=False):
    max_tokens: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repetition_penalty: float | None
    repetition_window: int | None
    presence_penalty: float | None
    frequency_penalty: float | None
    logit_bias: Mapping[int, float] | None
    seed: int | None
    stop: str | Sequence[str] | None
    logprobs: int | None
    ignore_eos: bool | None
    truncate: bool | None
    json_schema: Mapping[str, object] | bool | type | None
    regex: str | None
    choices: Sequence[str] | None
    tools: Sequence[Tool] | None
    tool_choice: str | Mapping[str, object] | None
    parallel_tool_calls: bool | None
    enable_thinking: bool | None
    thinking_budget: int | None
    inline_reasoning: bool | None
    as_chat: bool | None
    chat_template_kwargs: Mapping[str, object] | None
    cache_key: str | None


class EncoderLoadOptions(TypedDict, total=False):
    """What every kind of model takes. An encoder is quantized only to q8."""

    device: str | None
    threads: int | None
    memory: int | str | None
    prefix_memory: int | str | None
    context: int | None
    quantize: Literal["q8", "q4"] | None
    tokenizer: str | os.PathLike[str] | None
    revision: str | None


class LoadOptions(EncoderLoadOptions, GenerationOptions, total=False):
    """A generation option given at load is that model's default."""

    kv_type: Literal["q8"] | None
    chat_template: str | None
    prefix_cache: bool | None
    draft: bool | None


class LengthOptions(TypedDict, total=False):
    max_length: int | None
    truncate: bool | None


Pooling = Literal["mean", "first", "cls", "last"]


class EmbedOptions(LengthOptions, total=False):
    prompt_name: str | None
    prompt: str | None
    dimensions: int | None
    normalize: bool | None
    project: bool | None
    pooling: Pooling | None


class RerankOptions(LengthOptions, total=False):
    sigmoid: bool | None
    best_window: bool | None
    instruction: str | None
    pooling: Pooling | None


class ClassifyOptions(LengthOptions, total=False):
    multi_label: bool | None
    top_n: int | None
