"""Embeddings, reranking and classification."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, Unpack

from . import _core
from ._reloadable import Reloadable, Source
from ._values import Progress, options_to_json, to_text, to_texts
from .options import ClassifyOptions, EmbedOptions, EncoderLoadOptions, RerankOptions
from .tokenizer import Tokenizer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class TruncationWarning(UserWarning):
    """Some of a call's inputs were longer than the model reads, and were cut. `indexes` says which."""

    def __init__(self, message: str, indexes: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.indexes = list(indexes)


class RankedDocument(NamedTuple):
    index: int  # type: ignore[assignment]  # It hides the tuple's method.
    score: float
    text: str


class LabelScore(NamedTuple):
    label: str
    score: float


class EncoderModel(Reloadable):
    """Any number of threads may call it at once. No text's result depends on the others.

    `reference` is a GGUF file, a folder, `org/name`, `org/name@file.gguf` or `org/name:Q8_0`.
    """

    _native: _core.EncoderModel

    def __init__(
        self,
        reference: str | os.PathLike[str],
        *,
        progress: Progress | None = None,
        **options: Unpack[EncoderLoadOptions],
    ) -> None:
        super().__init__(reference, options, progress)

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer._wrap(self._native.tokenizer(), self._source)

    @property
    def max_length(self) -> int:
        """The most tokens that it reads of one text by default, special ones included."""
        return self._native.max_length()

    @property
    def threads(self) -> int:
        return self._native.threads()

    @property
    def backend(self) -> str:
        """The instruction set in use, such as `avx2`, or `cuda`."""
        return self._native.backend()

    @property
    def device(self) -> str:
        """`cpu` or `cuda:N`."""
        return self._native.device()

    @property
    def device_reason(self) -> str:
        return self._native.device_reason()

    def _warn_of_cuts(self, indexes: list[int], max_length: int | None) -> None:
        if not indexes:
            return
        shown = ", ".join(map(str, indexes[:5]))
        more = f" and {len(indexes) - 5} more" if len(indexes) > 5 else ""
        subject = f"inputs {shown}{more} were" if len(indexes) > 1 else f"input {shown} was"
        message = f"{subject} cut to {max_length or self.max_length} tokens"
        warnings.warn(TruncationWarning(message, indexes), stacklevel=3)


class Embedder(EncoderModel):
    """Turns texts into vectors, as sentence-transformers does."""

    _native: _core.Embedder

    def _load(self, source: Source, progress: Progress | None) -> None:
        self._native = _core.Embedder.load(source.reference, source.options, progress)

    @property
    def dimensions(self) -> int:
        return self._native.dimensions()

    @property
    def prompts(self) -> dict[str, str]:
        """What each `prompt_name` puts before a text."""
        return self._native.prompts()

    def embed(self, texts: str | Iterable[str], **options: Unpack[EmbedOptions]) -> NDArray[np.float32]:
        """[len(texts), dimensions], or [dimensions] for one str."""
        checked = to_texts([texts] if isinstance(texts, str) else texts, "texts")
        vectors, cut = self._native.embed(checked, options_to_json(options))
        self._warn_of_cuts(cut, options.get("max_length"))
        return vectors[0] if isinstance(texts, str) else vectors

    def embed_tokens(self, text: str, **options: Unpack[EmbedOptions]) -> NDArray[np.float32]:
        """A row for each token, special ones included: not pooled, projected or normalized."""
        vectors, cut = self._native.embed_tokens(to_text(text, "the text"), options_to_json(options))
        self._warn_of_cuts(cut, options.get("max_length"))
        return vectors


class Reranker(EncoderModel):
    """Scores how well documents answer a query."""

    _native: _core.Reranker

    def _load(self, source: Source, progress: Progress | None) -> None:
        self._native = _core.Reranker.load(source.reference, source.options, progress)

    def score(
        self, query: str, documents: Iterable[str], **options: Unpack[RerankOptions]
    ) -> NDArray[np.float32]:
        """A logit for each document, in input order."""
        texts = to_texts(documents, "documents")
        scores, cut = self._native.score(to_text(query, "the query"), texts, options_to_json(options))
        self._warn_of_cuts(cut, options.get("max_length"))
        return scores

    def rank(
        self,
        query: str,
        documents: Iterable[str],
        *,
        top_n: int | None = None,
        **options: Unpack[RerankOptions],
    ) -> list[RankedDocument]:
        """Best first, and ties in input order."""
        texts, settings = to_texts(documents, "documents"), options_to_json({**options, "top_n": top_n})
        entries, cut = self._native.rank(to_text(query, "the query"), texts, settings)
        self._warn_of_cuts(cut, options.get("max_length"))
        return [RankedDocument(index, score, texts[index]) for index, score in entries]


class Classifier(EncoderModel):
    """Labels whole texts."""

    _native: _core.Classifier

    def _load(self, source: Source, progress: Progress | None) -> None:
        self._native = _core.Classifier.load(source.reference, source.options, progress)

    @property
    def labels(self) -> list[str]:
        return self._native.labels()

    def classify(self, texts: Iterable[str], **options: Unpack[ClassifyOptions]) -> list[list[LabelScore]]:
        """For each text, its labels, best first."""
        rows, cut = self._native.classify(to_texts(texts, "texts"), options_to_json(options))
        self._warn_of_cuts(cut, options.get("max_length"))
        return [list(map(LabelScore._make, row)) for row in rows]
