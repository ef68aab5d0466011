"""Python values, checked on their way to the library."""

import json
import math
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import SupportsIndex, TypeVar, get_origin

from ._core import Error

T = TypeVar("T")
Checked = TypeVar("Checked")

Progress = Callable[[str, int, int], object]
"""Called with a file's name, the bytes done and the bytes in all, several times a second."""


def _refusal(subject: str, wanted: str, value: object) -> Error:
    return Error(f"{subject} must be {wanted}, not {type(value).__name__}")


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


def is_type(value: object) -> bool:
    """Such as a Pydantic model, or `list[int]`."""
    return isinstance(value, type) or get_origin(value) is not None


def to_schema(schema: object) -> object:
    """A type as its JSON Schema, and anything else as it is."""
    if not is_type(schema):
        return schema
    from ._typed import schema_of

    return schema_of(schema)


def options_to_json(options: Mapping[str, object]) -> str:
    if isinstance(biases := options.get("logit_bias"), Mapping):
        # JSON has no infinity, but this becomes one as a 32-bit float.
        finite = {str(token): -1e300 if bias == -math.inf else bias for token, bias in biases.items()}
        options = {**options, "logit_bias": finite}
    if "json_schema" in options:
        options = {**options, "json_schema": to_schema(options["json_schema"])}
    if isinstance(tools := options.get("tools"), list | tuple) and any(map(callable, tools)):
        from ._typed import TypedFunction

        described = [TypedFunction(tool).description if callable(tool) else tool for tool in tools]
        options = {**options, "tools": described}
    return to_json(options, "the options")


def to_text(text: str, subject: str) -> str:
    if not isinstance(text, str):
        raise _refusal(subject, "a str", text)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise Error(f"{subject} cannot be written as UTF-8: {error}") from error
    return text


def to_utf8(text: str, subject: str) -> bytes:
    """A lone surrogate passes here, for the library to refuse with its offset."""
    if not isinstance(text, str):
        raise _refusal(subject, "a str", text)
    return text.encode(errors="surrogatepass")


def to_flag(flag: bool, subject: str) -> bool:
    if not isinstance(flag, bool):
        raise _refusal(subject, "True or False", flag)
    return flag


def to_list(items: Iterable[T], subject: str, wanted: str) -> list[T]:
    """Text, bytes and mappings can be iterated too, but never mean a list."""
    if isinstance(items, str | bytes | bytearray | memoryview | Mapping):
        raise _refusal(subject, wanted, items)
    try:
        iterator = iter(items)
    except TypeError:
        raise _refusal(subject, wanted, items) from None
    return list(iterator)


def to_each(inputs: Iterable[T], subject: str, check: Callable[[T], Checked]) -> list[Checked]:
    checked = []
    for index, given in enumerate(to_list(inputs, subject, "a list")):
        try:
            checked.append(check(given))
        except Error as error:
            raise Error(f"input {index}: {error}") from error
    return checked


def to_texts(texts: Iterable[str], subject: str) -> list[str]:
    return to_each(texts, subject, lambda text: to_text(text, f"each of {subject}"))


def to_reference(reference: str | os.PathLike[str]) -> str:
    try:
        path = os.fsencode(reference)
    except (TypeError, UnicodeEncodeError) as error:
        raise Error(f"the model must be a hub id or a path: {error}") from error
    if b"\0" in path:
        raise Error(f"the model must be a hub id or a path, not {reference!r}")
    return os.fsdecode(path)


def to_progress(progress: Progress | None) -> Progress | None:
    if progress is not None and not callable(progress):
        raise _refusal("progress", "a function", progress)
    return progress


def hub_arguments(
    reference: str | os.PathLike[str], revision: str | None, progress: Progress | None
) -> tuple[str, str, Progress | None]:
    revision = "" if revision is None else to_text(revision, "revision")
    return to_reference(reference), revision, to_progress(progress)


def to_ids(ids: Iterable[SupportsIndex], vocabulary_size: int) -> list[int]:
    """`ids` as Python's integers, which can be too large to hand to the library."""
    try:
        numbers = list(map(operator.index, to_list(ids, "token ids", "a list of integers")))
    except TypeError as error:
        raise Error(f"token ids must be a list of integers: {error}") from error
    if (widest := max(numbers, key=abs, default=0)).bit_length() > 31:
        raise Error(f"token id {widest} is outside the vocabulary of {vocabulary_size} tokens")
    return numbers
