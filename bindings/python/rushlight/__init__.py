"""Language models inside your own process."""

from ._core import Error
from .chat_template import ChatTemplate
from .hub import CachedModel, list_cached, locate, pull, remove_cached

__all__ = [
    "CachedModel",
    "ChatTemplate",
    "Error",
    "list_cached",
    "locate",
    "pull",
    "remove_cached",
]
