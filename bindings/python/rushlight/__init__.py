"""Language models inside your own process."""

from ._core import Error
from .hub import CachedModel, list_cached, locate, pull, remove_cached

__all__ = [
    "CachedModel",
    "Error",
    "list_cached",
    "locate",
    "pull",
    "remove_cached",
]
