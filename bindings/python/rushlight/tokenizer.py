"""Text to token ids, and back."""

import json
import os
from collections.abc import Iterable
from typing import SupportsIndex

from . import _core
from ._reloadable import Reloadable, Source
from ._values import hub_arguments, to_flag, to_ids, to_list, to_utf8
from .hub import Progress


class Tokenizer(Reloadable):
    """A model's tokenizer. Any number of threads may share it.

    `reference` is a hub id, a model's folder, a GGUF file, or a tokenizer.json, tokenizer.model or vocab.txt.
    """

    def __init__(
        self,
        reference: str | os.PathLike[str],
        *,
        revision: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        reference, revision, progress = hub_arguments(reference, revision, progress)
        super().__init__(reference, {"revision": revision}, progress)

    def _load(self, source: Source, progress: Progress | None) -> None:
        revision = json.loads(source.options).get("revision") or ""
        self._native = _core.Tokenizer.load(source.reference, revision, progress)

    @classmethod
    def _wrap(cls, native: _core.Tokenizer, model: Source) -> "Tokenizer":
        tokenizer = cls.__new__(cls)
        tokenizer._native = native
        tokenizer._source = model.of_tokenizer()
        return tokenizer

    def __len__(self) -> int:
        """One more than the highest id."""
        return self._native.size()

    def encode(self, text: str, add_special_tokens: bool = True) -> list[int]:
        """The ids of `text`. Markers in it, such as `<|im_end|>`, become control tokens."""
        return self._native.encode(
            to_utf8(text, "the text"), to_flag(add_special_tokens, "add_special_tokens")
        )

    def encode_batch(self, texts: Iterable[str], add_special_tokens: bool = True) -> list[list[int]]:
        """The ids of each text, with no padding."""
        encoded = [to_utf8(text, "the text") for text in to_list(texts, "texts", "a list of texts")]
        return self._native.encode_batch(encoded, to_flag(add_special_tokens, "add_special_tokens"))

    def decode(self, ids: Iterable[SupportsIndex], skip_special_tokens: bool = False) -> str:
        """The text of `ids`. Bytes that make no whole character become U+FFFD."""
        return self._native.decode(
            to_ids(ids, len(self)), to_flag(skip_special_tokens, "skip_special_tokens")
        )

    def offsets(self, text: str, add_special_tokens: bool = True) -> list[tuple[int, int]]:
        """For each id of `encode`, its (start, end) in `text`; (0, 0) for tokens added around the text."""
        return self._native.offsets(
            to_utf8(text, "the text"), to_flag(add_special_tokens, "add_special_tokens")
        )

    def spelling(self, token: SupportsIndex) -> str:
        """A token as the vocabulary writes it, such as `Ġthe`."""
        return self._native.spelling(to_ids([token], len(self))[0])
