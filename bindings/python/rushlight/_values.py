"""Python values, checked on their way to the library."""

import json
import math
import operator
import os
from collections.abc import Iterable, Mapping
from typing import SupportsIndex

from ._core import Error


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays.
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not a JSON value")


def to_json(value: object, subject: str) -> str:
    try:
        return to_text(json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain), subject)
    except (TypeError, ValueError, RecursionError) as error:
        raise Error(f"{subject} must be JSON values: {error}") from error


def options_to_json(options: Mapping[str, object]) -> str:
    if isinstance(biases := options.get("logit_bias"), Mapping):
        # JSON has no infinity, and the lowest float bans a token as surely.
        finite = {str(token): -3e38 if bias == -math.inf else bias for token, bias in biases.items()}
        options = {**options, "logit_bias": finite}
    return to_json(options, "the options")


def to_text(text: str, subject: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise Error(f"{subject} cannot be written as UTF-8: {error}") from error
    return text


def to_ids(ids: Iterable[SupportsIndex], vocabulary_size: int) -> list[int]:
    """`ids` as Python's integers, which can be too large to hand to the library."""
    try:
        numbers = list(map(operator.index, ids))
    except TypeError as error:
        raise Error(f"token ids must be a list of integers: {error}") from error
    if (widest := max(numbers, key=abs, default=0)).bit_length() > 31:
        raise Error(f"token id {widest} is outside the vocabulary of {vocabulary_size} tokens")
    return numbers
