"""Downloads, and the cache that is shared with huggingface_hub."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import _core

Progress = Callable[[str, int, int], object]
"""Called with a file's name, the bytes done and the bytes in all, several times a second."""


@dataclass(frozen=True)
class CachedModel:
    """A model on this machine. `reference` is what to pass to load or remove it."""

    reference: str
    bytes: int
    path: Path


def pull(
    reference: str | os.PathLike[str], *, revision: str | None = None, progress: Progress | None = None
) -> Path:
    """Download a model, or bring it up to date, and return its GGUF file or its folder.

    `reference` is a path, `org/name`, `org/name@file.gguf` or `org/name:Q4_K_M`. Ctrl-C, or an exception
    from `progress`, stops the download; the next call resumes it.
    """
    return _core.pull(reference, revision or "", progress)


def locate(
    reference: str | os.PathLike[str], *, revision: str | None = None, progress: Progress | None = None
) -> Path:
    """Like `pull`, as loading does it: a cached model is used without asking the hub for a newer one."""
    return _core.locate(reference, revision or "", progress)


def list_cached() -> list[CachedModel]:
    """The models in the cache, sorted by reference."""
    return [CachedModel(model.reference, model.bytes, model.path) for model in _core.list_cached()]


def remove_cached(reference: str) -> int:
    """Delete a repository, or one GGUF model of it, from the cache, and return the bytes freed."""
    return _core.remove_cached(reference)
