"""Loaded objects cross to another process as their reference and options, never as their weights."""

import copy
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

from ._values import Progress, options_to_json, to_progress, to_reference


class Source(NamedTuple):
    """What an object is loaded from."""

    reference: str
    options: str  # A JSON object.

    def anchored(self) -> "Source":
        """With absolute paths, which mean the same in any working folder."""
        options = json.loads(self.options)
        if tokenizer := options.get("tokenizer"):
            options["tokenizer"] = _anchor(tokenizer)
        return Source(_anchor(self.reference), json.dumps(options))

    def of_tokenizer(self) -> "Source":
        options = json.loads(self.options)
        if tokenizer := options.get("tokenizer"):
            return Source(tokenizer, "{}")
        return Source(self.reference, json.dumps({"revision": options.get("revision")}))


def _anchor(reference: str) -> str:
    return str(Path(reference).absolute()) if os.path.exists(reference) else reference


class Reloadable(ABC):
    """Pickles as its source, and loads again when unpickled. Copies share what was loaded."""

    def __init__(
        self, reference: str | os.PathLike[str], options: Mapping[str, object], progress: Progress | None
    ) -> None:
        source = Source(to_reference(reference), options_to_json(options))
        self._load(source, to_progress(progress))
        self._source = source.anchored()

    @abstractmethod
    def _load(self, source: Source, progress: Progress | None) -> None:
        """Sets `_native`, the one attribute that is not pickled."""

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_native"}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._load(self._source, None)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        twin = memo[id(self)] = self.__copy__()
        vars(twin).update(copy.deepcopy(self.__getstate__(), memo))
        return twin
