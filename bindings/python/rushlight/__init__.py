"""Language models inside your own process."""

from ._core import Error
from .chat_template import ChatTemplate
from .hub import CachedModel, list_cached, locate, pull, remove_cached
from .tokenizer import Tokenizer

__all__ = [
    "CachedModel",
    "ChatTemplate",
    "Error",
    "Tokenizer",
    "list_cached",
    "locate",
    "pull",
    "remove_cached",
]
