"""Language models inside your own process."""

from ._core import Error, __version__
from .agent import AgentRun
from .async_reply import AsyncReplyStream
from .chat_template import ChatTemplate
from .constraint import Constraint, Matcher
from .encoders import Classifier, Embedder, LabelScore, RankedDocument, Reranker, TruncationWarning
from .entities import Entity, Recognizer, TaggedToken, Tagger
from .hub import CachedModel, list_cached, locate, pull, remove_cached
from .inspection import Inspection, MemoryNeed, inspect
from .language_model import LanguageModel
from .options import GenerationOptions, LoadOptions
from .quality import Comparison, Perplexity, perplexity
from .reply import Delta, Reply, ReplyStream, TokenLogprob, Usage
from .tokenizer import Tokenizer

__all__ = [
    "AgentRun",
    "AsyncReplyStream",
    "CachedModel",
    "ChatTemplate",
    "Classifier",
    "Comparison",
    "Constraint",
    "Delta",
    "Embedder",
    "Entity",
    "Error",
    "GenerationOptions",
    "Inspection",
    "LabelScore",
    "LanguageModel",
    "LoadOptions",
    "Matcher",
    "MemoryNeed",
    "Perplexity",
    "RankedDocument",
    "Recognizer",
    "Reply",
    "ReplyStream",
    "Reranker",
    "TaggedToken",
    "Tagger",
    "TokenLogprob",
    "Tokenizer",
    "TruncationWarning",
    "Usage",
    "__version__",
    "inspect",
    "list_cached",
    "locate",
    "perplexity",
    "pull",
    "remove_cached",
]
