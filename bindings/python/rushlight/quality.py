"""How well a model predicts a text, and how far it is from another model."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import SupportsIndex

from . import _core
from ._values import to_text
from .language_model import LanguageModel


@dataclass(frozen=True)
class Comparison:
    """The other model's perplexity, and the KL divergence from it in nats. Quantiles are right to 0.1%."""

    perplexity: float
    standard_error: float
    mean_kl: float
    median_kl: float
    p99_kl: float
    top_token_agreement: float
    """From 0 to 1."""


@dataclass(frozen=True)
class Perplexity:
    perplexity: float
    standard_error: float
    tokens: int
    """Those that were predicted: all but each window's first."""
    context: int
    against: Comparison | None


def _to_count(count: int | None, subject: str) -> int | None:
    if count is not None and (not isinstance(count, SupportsIndex) or abs(count) >= 2**31):
        raise _core.Error(f"{subject} must be a 32-bit integer, not {count!r}")
    return count


def perplexity(
    model: LanguageModel,
    text: str,
    against: LanguageModel | None = None,
    *,
    context: int | None = None,
    max_tokens: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Perplexity:
    """Scores the first `max_tokens` of `text` in windows of `context` tokens, by default at most 1,024.

    Each window starts with BOS if the tokenizer adds one. `progress` is told the tokens done and their total.
    """
    if not isinstance(model, LanguageModel) or not isinstance(against, LanguageModel | None):
        raise _core.Error("model and against must each be a loaded LanguageModel")
    if progress is not None and not callable(progress):
        raise _core.Error(f"progress must be a function, not {type(progress).__name__}")
    other = against._native if against else None
    limits = _to_count(context, "context"), _to_count(max_tokens, "max_tokens")
    fields = json.loads(_core.perplexity(model._native, to_text(text, "the text"), other, *limits, progress))
    comparison = fields.pop("against")
    return Perplexity(**fields, against=Comparison(**comparison) if comparison else None)
