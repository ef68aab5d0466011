"""What a language model writes, whole or as it goes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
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
    _parsed: Any = field(default=None, repr=False)

    @property
    def parsed(self) -> Any:
        """The answer to `json_schema`, as an instance if that was a type. None unless the answer is whole.

        If a validator of the type refuses the answer, this raises, so that the rest of a batch is not lost.
        """
        if isinstance(self._parsed, _core.Error):
            raise self._parsed
        return self._parsed

    @property
    def message(self) -> dict[str, Any]:
        """The reply as a conversation takes it, with its reasoning and its calls."""
        extras = {"reasoning_content": self.reasoning, "tool_calls": self.tool_calls}
        return {"role": "assistant", "content": self.text} | {
            key: value for key, value in extras.items() if value
        }


def _logprobs(entries: list[dict[str, Any]]) -> list[TokenLogprob]:
    return [TokenLogprob(entry["token_id"], entry["logprob"], _logprobs(entry["top"])) for entry in entries]


def _fields(document: str) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads(document)
    return fields | {"logprobs": _logprobs(fields["logprobs"])}


def decode_reply(document: str, answer_type: object = None) -> Reply:
    fields = _fields(document)
    parsed = fields.pop("parsed")
    if answer_type is not None and fields["finish_reason"] == "stop":
        from ._typed import instance_of

        parsed = instance_of(answer_type, parsed)
    fields["usage"] = Usage(**fields["usage"])
    return Reply(**fields, _parsed=parsed)


class ReplyStream:
    """A reply as it is written: an iterator of deltas. Dropping or closing it cancels the reply."""

    def __init__(self, native: _core.ReplyStream, answer_type: object = None) -> None:
        self._native = native
        self._answer_type = answer_type

    def __iter__(self) -> "ReplyStream":
        return self

    def __next__(self) -> Delta:
        with self._cancel_on_error():
            document = self._native.next()
        if document is None:
            raise StopIteration
        return Delta(**_fields(document))

    def finish(self) -> Reply:
        """Wait for the end, and return the whole reply."""
        with self._cancel_on_error():
            return decode_reply(self._native.finish(), self._answer_type)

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
