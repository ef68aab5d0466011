"""Schemas, patterns and choices, apart from any model."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, SupportsIndex

from . import _core
from ._values import to_ids, to_json, to_list, to_schema, to_text, to_utf8
from .tokenizer import Tokenizer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Matcher:
    """Where one text stands in a constraint. Whatever it allows can be continued to a whole text.

    It allows no control token: end the text yourself once it is complete. `copy.copy` gives one that goes its
    own way.
    """

    def __init__(self, native: _core.Matcher, vocabulary_size: int) -> None:
        self._native = native
        self._vocabulary_size = vocabulary_size

    def __copy__(self) -> "Matcher":
        return Matcher(_core.Matcher(self._native), self._vocabulary_size)

    def bitmask(self) -> "NDArray[np.uint32]":
        """The tokens that may come next. Token i is bit i % 32 of word i // 32."""
        import numpy as np

        mask = np.empty(self._native.bitmask_words(), np.uint32)
        self._native.fill_bitmask(mask)
        return mask

    def advance(self, token: SupportsIndex) -> None:
        """Raises `Error`, and stays where it was, if the token may not come next."""
        self._native.advance(to_ids([token], self._vocabulary_size)[0])

    def is_complete(self) -> bool:
        """Whether the text so far is a whole one."""
        return self._native.is_complete()


class Constraint:
    """A set of texts. Making one raises `Error`, naming the cause, if it cannot be enforced."""

    def __init__(self, native: _core.Constraint) -> None:
        self._native = native

    @classmethod
    def json_schema(cls, schema: Mapping[str, object] | bool | type) -> "Constraint":
        """One JSON value that the schema allows. A type stands for its schema, as in `chat`."""
        return cls(_core.Constraint.json_schema(to_json(to_schema(schema), "the schema")))

    @classmethod
    def regex(cls, pattern: str) -> "Constraint":
        """The texts that match as a whole."""
        return cls(_core.Constraint.regex(to_text(pattern, "the pattern")))

    @classmethod
    def choices(cls, texts: Iterable[str]) -> "Constraint":
        """Exactly one of `texts`."""
        checked = [to_text(text, "a choice") for text in to_list(texts, "choices", "a list of texts")]
        return cls(_core.Constraint.choices(checked))

    def accepts(self, text: str) -> bool:
        """Whether a reply could be exactly this text."""
        return self._native.accepts(to_utf8(text, "the text"))

    def matcher(self, tokenizer: Tokenizer) -> Matcher:
        """At the start of a text, for a decoding loop of your own."""
        if not isinstance(tokenizer, Tokenizer):
            raise _core.Error(f"the tokenizer must be a rushlight.Tokenizer, not {type(tokenizer).__name__}")
        return Matcher(self._native.matcher(tokenizer._native), len(tokenizer))
