"""Replies for asyncio. No thread waits on a reply: the engine wakes the event loop."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from weakref import WeakKeyDictionary

from . import _core
from .reply import Delta, Reply, ReplyStream

_Watch = Callable[[_core.ReplyStream, _core.Doorbell, int], None]


class _LoopLink:
    """What all the streams of one event loop share."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        # A long prompt takes a while to tokenize, and the loop's own executor may be busy.
        self.starters = ThreadPoolExecutor(4, "rushlight")
        self._doorbell = _core.Doorbell()
        self._tickets = itertools.count()
        self._waits: dict[int, asyncio.Event] = {}
        loop.add_reader(self._doorbell.fileno(), self._answer)

    async def wait(self, stream: _core.ReplyStream, watch: _Watch) -> None:
        ticket = next(self._tickets)
        self._waits[ticket] = event = asyncio.Event()
        try:
            watch(stream, self._doorbell, ticket)
            await event.wait()
        finally:
            del self._waits[ticket]

    def _answer(self) -> None:
        for ticket in self._doorbell.answer():
            if event := self._waits.get(ticket):
                event.set()


_links: WeakKeyDictionary[asyncio.AbstractEventLoop, _LoopLink] = WeakKeyDictionary()


def _link() -> _LoopLink:
    loop = asyncio.get_running_loop()
    if loop not in _links:
        _links[loop] = _LoopLink(loop)
    return _links[loop]


def _cancel_once_started(started: Future[_core.ReplyStream]) -> None:
    if not started.cancelled() and started.exception() is None:
        started.result().cancel()


class AsyncReplyStream:
    """A reply as it is written, for one task to read with `async for`. It starts when first awaited.

    Leaving the loop early, cancelling the task, or closing or dropping the stream cancels the reply.
    """

    def __init__(self, start: Callable[[], _core.ReplyStream], answer_type: object = None) -> None:
        self._start = start
        self._answer_type = answer_type
        self._started: Future[_core.ReplyStream] | None = None
        self._cancelled = False
        self._awaited = False

    async def __aiter__(self) -> AsyncIterator[Delta]:
        try:
            while delta := await anext(self, None):
                yield delta
        finally:
            self.cancel()

    async def __anext__(self) -> Delta:
        if delta := next(await self._when(_core.ReplyStream.ring_on_delta), None):
            return delta
        raise StopAsyncIteration

    async def finish(self) -> Reply:
        """Wait for the end, and return the whole reply."""
        return (await self._when(_core.ReplyStream.ring_on_end)).finish()

    def cancel(self) -> None:
        """End the reply within a step."""
        self._cancelled = True
        if self._started:
            self._started.add_done_callback(_cancel_once_started)

    async def aclose(self) -> None:
        self.cancel()

    async def __aenter__(self) -> "AsyncReplyStream":
        return self

    async def __aexit__(self, *_: object) -> None:
        self.cancel()

    async def _when(self, watch: _Watch) -> ReplyStream:
        """The stream, once reading it cannot block."""
        if self._awaited:
            raise _core.Error("another task is already waiting on this stream")
        link = _link()
        if not self._started:
            self._started = link.starters.submit(self._start)
            if self._cancelled:
                self.cancel()
        self._awaited = True
        try:
            if not self._started.done():
                await asyncio.shield(asyncio.wrap_future(self._started))
            native = self._started.result()
            await link.wait(native, watch)
        except BaseException:
            self.cancel()
            raise
        finally:
            self._awaited = False
        return ReplyStream(native, self._answer_type)
