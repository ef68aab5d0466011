"""A loop that runs the functions that a model calls."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._core import Error
from ._values import to_list
from .reply import Reply


@dataclass(frozen=True)
class AgentRun:
    """`messages` is the whole conversation, with every call and result. `replies` has one for each turn."""

    messages: list[Mapping[str, Any]]
    replies: list[Reply]

    @property
    def reply(self) -> Reply:
        """The last. If the turns ran out, its `finish_reason` is `tool_calls`, and those were not run."""
        return self.replies[-1]


def run_agent(
    chat: Callable[..., Reply],
    messages: Sequence[Mapping[str, object]],
    max_turns: int,
    options: Mapping[str, Any],
) -> AgentRun:
    from ._typed import TypedFunction

    if not isinstance(max_turns, int) or max_turns < 1:
        raise Error(f"max_turns must be a whole number from 1, not {max_turns!r}")
    given = to_list(options.get("tools") or [], "tools", "a list of functions")
    if not given or not all(callable(tool) and not inspect.iscoroutinefunction(tool) for tool in given):
        raise Error("run_agent calls its tools, so it needs a list of plain functions as tools")
    tools = list(map(TypedFunction, given))
    by_name = {tool.name: tool for tool in tools}
    options = {**options, "tools": [tool.description for tool in tools]}

    run = AgentRun(to_list(messages, "messages", "a list"), [])
    while True:
        run.replies.append(reply := chat(run.messages, **options))
        run.messages.append(reply.message)
        if reply.finish_reason != "tool_calls" or len(run.replies) == max_turns:
            return run
        for call in reply.tool_calls:
            name = call["function"]["name"]
            result = by_name[name].run(call["function"]["arguments"])
            run.messages.append({"role": "tool", "tool_call_id": call["id"], "name": name, "content": result})
        options["tool_choice"] = "auto"  # Or a model that had to call a tool could never answer.
