"""Downloads, and the cache that is shared with huggingface_hub."""

import os
from dataclasses import dataclass
from pathlib import Path

from . import _core
from ._values import Progress as Progress
from ._values import hub_arguments, to_text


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
    return _core.pull(*hub_arguments(reference, revision, progress))


def locate(
    reference: str | os.PathLike[str], *, revision: str | None = None, progress: Progress | None = None
) -> Path:
    """Like `pull`, as loading does it: a cached model is used without asking the hub for a newer one."""
    return _core.locate(*hub_arguments(reference, revision, progress))


def list_cached() -> list[CachedModel]:
    """The models in the cache, sorted by reference."""
    return [CachedModel(model.reference, model.bytes, model.path) for model in _core.list_cached()]


def remove_cached(reference: str) -> int:
    """Delete a repository, or one GGUF model of it, from the cache, and return the bytes freed."""
    return _core.remove_cached(to_text(reference, "the model"))
