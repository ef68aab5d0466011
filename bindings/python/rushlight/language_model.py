"""Chat and completion."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, SupportsIndex, Unpack

from . import _core
from ._messages import to_conversation
from ._reloadable import Reloadable, Source
from ._values import is_type, options_to_json, to_each, to_ids, to_text
from .agent import AgentRun, run_agent
from .async_reply import AsyncReplyStream
from .hub import Progress
from .options import GenerationOptions, LoadOptions
from .reply import Reply, ReplyStream, decode_reply
from .tokenizer import Tokenizer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Messages = Sequence[Mapping[str, object]]
"""In OpenAI's shape: `[{"role": "user", "content": "Hi"}]`.

A part of a content may be `{"type": "image", "image": ...}`, with a path, a file's bytes or a PIL image.
"""

Prompt = str | Iterable[SupportsIndex]
"""Raw text, in which markers are control tokens, or token ids."""


class LanguageModel(Reloadable):
    """A loaded model. Any number of threads may call it at once, and their requests are batched.

    `reference` is a GGUF file, a folder, `org/name`, `org/name@file.gguf` or `org/name:Q4_K_M`.
    """

    def __init__(
        self,
        reference: str | os.PathLike[str],
        *,
        progress: Progress | None = None,
        **options: Unpack[LoadOptions],
    ) -> None:
        super().__init__(reference, options, progress)
        self._default_type = schema if is_type(schema := options.get("json_schema")) else None

    def _load(self, source: Source, progress: Progress | None) -> None:
        self._native = _core.LanguageModel.load(source.reference, source.options, progress)

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer._wrap(self._native.tokenizer(), self._source)

    @property
    def context(self) -> int:
        """The most tokens in a prompt and its reply together."""
        return self._native.context()

    @property
    def vocabulary_size(self) -> int:
        return self._native.vocabulary_size()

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

    def chat(self, messages: Messages, **options: Unpack[GenerationOptions]) -> Reply:
        """The assistant's next message. A marker in a message is only ever text."""
        return self.chat_stream(messages, **options).finish()

    def chat_stream(self, messages: Messages, **options: Unpack[GenerationOptions]) -> ReplyStream:
        native = self._native.chat_stream(to_conversation(messages), options_to_json(options))
        return ReplyStream(native, self._answer_type(options))

    def run_agent(
        self, messages: Messages, *, max_turns: int = 8, **options: Unpack[GenerationOptions]
    ) -> AgentRun:
        """Chat, running the functions in `tools` as the model calls them, for up to `max_turns` replies."""
        return run_agent(self.chat, messages, max_turns, options)

    def complete(self, prompt: Prompt, **options: Unpack[GenerationOptions]) -> Reply:
        """The text that follows `prompt`, with no template."""
        return self.complete_stream(prompt, **options).finish()

    def complete_stream(self, prompt: Prompt, **options: Unpack[GenerationOptions]) -> ReplyStream:
        native = self._native.complete_stream(self._to_prompt(prompt), options_to_json(options))
        return ReplyStream(native, self._answer_type(options))

    def chat_batch(
        self, conversations: Iterable[Messages], **options: Unpack[GenerationOptions]
    ) -> list[Reply]:
        """What `chat` gives for each conversation, in order. All are checked before any starts."""
        documents = to_each(conversations, "conversations", to_conversation)
        return self._replies(self._native.chat_batch(documents, options_to_json(options)), options)

    def complete_batch(self, prompts: Iterable[Prompt], **options: Unpack[GenerationOptions]) -> list[Reply]:
        """What `complete` gives for each prompt, in order. All are checked before any starts."""
        checked = to_each(prompts, "prompts", self._to_prompt)
        return self._replies(self._native.complete_batch(checked, options_to_json(options)), options)

    async def chat_async(self, messages: Messages, **options: Unpack[GenerationOptions]) -> Reply:
        """`chat` for asyncio. Cancelling the task cancels the request."""
        return await self.chat_stream_async(messages, **options).finish()

    def chat_stream_async(self, messages: Messages, **options: Unpack[GenerationOptions]) -> AsyncReplyStream:
        return AsyncReplyStream(
            partial(self._native.chat_stream, to_conversation(messages), options_to_json(options)),
            self._answer_type(options),
        )

    async def complete_async(self, prompt: Prompt, **options: Unpack[GenerationOptions]) -> Reply:
        """`complete` for asyncio. Cancelling the task cancels the request."""
        return await self.complete_stream_async(prompt, **options).finish()

    def complete_stream_async(self, prompt: Prompt, **options: Unpack[GenerationOptions]) -> AsyncReplyStream:
        return AsyncReplyStream(
            partial(self._native.complete_stream, self._to_prompt(prompt), options_to_json(options)),
            self._answer_type(options),
        )

    def render(self, messages: Messages, **options: Unpack[GenerationOptions]) -> str:
        """The prompt that `chat` would use."""
        return self._native.render(to_conversation(messages), options_to_json(options))

    def logits(self, ids: Iterable[SupportsIndex]) -> NDArray[np.float32]:
        """[len(ids), vocabulary_size]: the logits of what follows each token."""
        return self._native.logits(to_ids(ids, self.vocabulary_size))

    def chat_logits(self, messages: Messages, **options: Unpack[GenerationOptions]) -> NDArray[np.float32]:
        """The same, for each token of the prompt that `chat` would use, with its images."""
        return self._native.chat_logits(to_conversation(messages), options_to_json(options))

    def _answer_type(self, options: Mapping[str, object]) -> object:
        """A request's own constraint, of any kind, replaces the model's default."""
        if all(options.get(name) is None for name in ("json_schema", "regex", "choices")):
            return self._default_type
        return schema if is_type(schema := options.get("json_schema")) else None

    def _replies(self, documents: list[str], options: Mapping[str, object]) -> list[Reply]:
        return [decode_reply(document, self._answer_type(options)) for document in documents]

    def _to_prompt(self, prompt: Prompt) -> str | list[int]:
        return (
            to_text(prompt, "the prompt") if isinstance(prompt, str) else to_ids(prompt, self.vocabulary_size)
        )
