"""What a language model writes, whole or as it goes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from . import _core


@dataclass(frozen=True)
class TokenLogprob:
    """In the model's own distribution. `top` lists the likeliest tokens at this position, best first."""

    token_id: int
    logprob: float
    top: list["TokenLogprob"]


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int
    reasoning_tokens: int
    prompt_seconds: float
    completion_seconds: float


@dataclass(frozen=True)
class Delta:
    """What a reply has gained. The text is whole characters, and may lag behind the tokens."""

    text: str
    reasoning: str
    tool_calls: list[dict[str, Any]]
    raw_text: str
    token_ids: list[int]
    logprobs: list[TokenLogprob]


@dataclass(frozen=True)
class Reply(Delta):
    """All the deltas joined, and how they ended."""

    finish_reason: Literal["stop", "length", "tool_calls", "cancelled"]
    stop_string: str | None
    usage: Usage
    dropped_messages: int


def _from_fields(fields: dict[str, Any]) -> object:
    if "finish_reason" in fields:
        return Reply(**fields)
    if "prompt_tokens" in fields:
        return Usage(**fields)
    if "logprob" in fields:
        return TokenLogprob(**fields)
    return Delta(**fields) if "token_ids" in fields else fields


decode_result = json.JSONDecoder(object_hook=_from_fields).decode


class ReplyStream:
    """A reply as it is written: an iterator of deltas. Dropping or closing it cancels the reply."""

    def __init__(self, native: _core.ReplyStream) -> None:
        self._native = native

    def __iter__(self) -> "ReplyStream":
        return self

    def __next__(self) -> Delta:
        with self._cancel_on_error():
            document = self._native.next()
        if document is None:
            raise StopIteration
        delta: Delta = decode_result(document)
        return delta

    def finish(self) -> Reply:
        """Wait for the end, and return the whole reply."""
        with self._cancel_on_error():
            reply: Reply = decode_result(self._native.finish())
        return reply

    def cancel(self) -> None:
        """End the reply within a step. Any thread may call this."""
        self._native.cancel()

    def close(self) -> None:
        """The same as `cancel`, under the name that generators and `contextlib.closing` use."""
        self.cancel()

    def __enter__(self) -> "ReplyStream":
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    @contextmanager
    def _cancel_on_error(self) -> Iterator[None]:
        """After Ctrl-C a traceback may keep this stream alive, and its reply must not run on."""
        try:
            yield
        except BaseException:
            self.cancel()
            raise
