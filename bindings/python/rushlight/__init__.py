"""Language models inside your own process."""

from ._core import Error, __version__
from .async_reply import AsyncReplyStream
from .chat_template import ChatTemplate
from .hub import CachedModel, list_cached, locate, pull, remove_cached
from .inspection import Inspection, MemoryNeed, inspect
from .language_model import LanguageModel
from .options import GenerationOptions, LoadOptions
from .quality import Comparison, Perplexity, perplexity
from .reply import Delta, Reply, ReplyStream, TokenLogprob, Usage
from .tokenizer import Tokenizer

__all__ = [
    "AsyncReplyStream",
    "CachedModel",
    "ChatTemplate",
    "Comparison",
    "Delta",
    "Error",
    "GenerationOptions",
    "Inspection",
    "LanguageModel",
    "LoadOptions",
    "MemoryNeed",
    "Perplexity",
    "Reply",
    "ReplyStream",
    "TokenLogprob",
    "Tokenizer",
    "Usage",
    "__version__",
    "inspect",
    "list_cached",
    "locate",
    "perplexity",
    "pull",
    "remove_cached",
]
