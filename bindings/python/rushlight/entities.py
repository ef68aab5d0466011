"""Named entities, found by a model or by rule."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

from . import _core
from ._reloadable import Source
from ._values import Progress, _refusal, to_flag, to_list, to_text, to_texts
from .encoders import EncoderModel


class Entity(NamedTuple):
    """`text` is the input's `[start:end]`."""

    text: str
    label: str
    start: int
    end: int
    score: float
    source: Literal["model", "pattern", "gazetteer"]


class TaggedToken(NamedTuple):
    """A special token starts and ends at 0."""

    token_id: int
    start: int
    end: int
    label: str
    probabilities: dict[str, float]


class Recognizer:
    """Finds entities by rule. Make one with `patterns` or `gazetteer`."""

    def __init__(self, kind: Literal["patterns", "gazetteer"], *arguments: Any) -> None:
        make: Callable[..., _core.Recognizer] = getattr(_core.Recognizer, kind)
        self._native = make(*arguments)
        self._recipe = (kind, *arguments)

    def __reduce__(self) -> tuple[object, ...]:
        return Recognizer, self._recipe

    @staticmethod
    def patterns(label: str, patterns: Iterable[str]) -> Recognizer:
        """Perl-style regular expressions. One pattern's matches do not overlap."""
        return Recognizer("patterns", to_text(label, "the label"), to_texts(patterns, "patterns"))

    @staticmethod
    def gazetteer(
        label: str, terms: Iterable[str] | os.PathLike[str], *, case_sensitive: bool = False
    ) -> Recognizer:
        """Terms that match as whole words. A `Path` has one a line, beside blank lines and `#` comments."""
        if isinstance(terms, os.PathLike):
            terms = _core.Recognizer.read_terms(terms)
        listed = to_texts(terms, "terms")
        return Recognizer(
            "gazetteer", to_text(label, "the label"), listed, to_flag(case_sensitive, "case_sensitive")
        )

    def find(self, text: str) -> list[Entity]:
        """By pattern or term, then by position. Those of different patterns or terms may overlap."""
        return list(map(Entity._make, self._native.find(to_text(text, "the text"))))


class Tagger(EncoderModel):
    """Finds named entities in text of any length."""

    _native: _core.Tagger

    def _load(self, source: Source, progress: Progress | None) -> None:
        self._native = _core.Tagger.load(source.reference, source.options, progress)

    @property
    def labels(self) -> list[str]:
        """As the model names them, such as `B-PER`."""
        return self._native.labels()

    def entities(
        self, text: str, *, threshold: float = 0, recognizers: Iterable[Recognizer] = ()
    ) -> list[Entity]:
        """Whole words, in text order. A word whose label is less likely than `threshold` is in no entity."""
        return self.entities_batch([to_text(text, "the text")], threshold=threshold, recognizers=recognizers)[
            0
        ]

    def entities_batch(
        self, texts: Iterable[str], *, threshold: float = 0, recognizers: Iterable[Recognizer] = ()
    ) -> list[list[Entity]]:
        """What `entities` gives for each text."""
        if not isinstance(threshold, numbers.Real | float):
            raise _refusal("threshold", "a number", threshold)
        rules = []
        for recognizer in to_list(recognizers, "recognizers", "a list"):
            if not isinstance(recognizer, Recognizer):
                raise _refusal("each of recognizers", "a Recognizer", recognizer)
            rules.append(recognizer._native)
        rows = self._native.entities(to_texts(texts, "texts"), float(threshold), rules)
        return [list(map(Entity._make, row)) for row in rows]

    def tokens(self, text: str) -> list[TaggedToken]:
        """Every token, with the special ones at the start and the end."""
        labels = self.labels
        return [
            TaggedToken(token_id, start, end, labels[best], dict(zip(labels, row, strict=True)))
            for token_id, start, end, best, row in self._native.tokens(to_text(text, "the text"))
        ]
