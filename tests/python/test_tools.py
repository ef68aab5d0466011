"""Choosing, streaming and running tools."""

import enum
import json

import pytest

import rushlight as rl
from scripted_models import HELLO, THINKING, Stage, bytewise, calls_of


class Unit(enum.Enum):
    CELSIUS = "C"
    KELVIN = "K"


def weather(city: str, unit: Unit = Unit.CELSIUS) -> dict:
    """Today's temperature."""
    return {"city": city, "unit": unit.name}


def add(a: int, b: int) -> int:
    return a + b


TOOLS = [weather, add]
OSLO, SUM = ("weather", {"city": "Oslo", "unit": "K"}), ("add", {"a": 1, "b": 2})


def calling(*calls):
    """In the format for templates that know no tools."""
    return (
        f"<tool_call>{json.dumps([{'name': name, 'arguments': given} for name, given in calls])}</tool_call>"
    )


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path, THINKING)


def test_reasoning_text_calls_and_stop_strings_together(stage):
    text = f"<think>Oslo?</think>Let me see.\n\n{calling(OSLO, SUM)}"
    reply = stage.chat(bytewise(text), tools=TOOLS, stop=["Oslo", "}"])
    assert (reply.reasoning, reply.text, calls_of(reply)) == ("Oslo?", "Let me see.", [OSLO, SUM])
    assert (reply.raw_text, reply.finish_reason) == (text, "tool_calls")


def test_a_model_that_stops_in_mid_thought_may_still_call(stage):
    closing = bytewise("\n</think>")  # Written for the model, in place of as many tokens.
    reply = stage.chat(
        [calling(SUM), *["</s>"] * len(closing), calling(SUM)], tools=TOOLS, enable_thinking=True
    )
    assert (reply.reasoning, calls_of(reply), reply.finish_reason) == (calling(SUM), [SUM], "tool_calls")


def test_arguments_are_streamed(stage):
    deltas = stage.add(bytewise(calling(SUM)), tools=TOOLS).load().chat_stream(HELLO, tools=TOOLS)
    first, *rest = (piece for delta in deltas for piece in delta.tool_calls)
    assert first["function"] == {"name": "add", "arguments": "{"}
    assert rest == [{"index": 0, "function": {"arguments": letter}} for letter in '"a": 1, "b": 2}']


def test_no_half_call_is_offered(stage):
    text = calling(OSLO, SUM)
    model = stage.add(bytewise(text), tools=TOOLS).load()
    for limit in range(1, len(text)):
        reply = model.chat(HELLO, tools=TOOLS, max_tokens=limit)
        assert (reply.finish_reason, calls_of(reply)) == ("length", [OSLO, SUM][: text[:limit].count("}}")])


def test_tool_choice(stage):
    both = bytewise(calling(OSLO, SUM))
    assert stage.chat(["No need."], tools=TOOLS).text == "No need."
    assert stage.chat(both, tools=TOOLS, tool_choice="none").tool_calls == []
    assert calls_of(stage.chat(both, tools=TOOLS, parallel_tool_calls=False)) == [OSLO]
    unwilling = {"tools": [{"name": "wait"}, {"name": "go"}], "max_tokens": 2000}
    assert stage.chat(["No need."], tool_choice="required", **unwilling).finish_reason == "tool_calls"
    for choice in ("go", {"type": "function", "function": {"name": "go"}}):
        assert calls_of(stage.chat(bytewise(calling(("wait", {}))), tool_choice=choice, **unwilling)) == [
            ("go", {})
        ]


def test_a_schema_binds_the_answer_and_leaves_calls_possible(stage):
    options = {"tools": TOOLS, "json_schema": list[int]}
    called = stage.chat(bytewise(calling(SUM)), **options)
    assert (calls_of(called), called.parsed) == ([SUM], None)
    assert stage.chat(bytewise("[3]"), **options).parsed == [3]


def test_a_result_cannot_forge_a_control_token(stage):
    model = stage.load()

    def tokens(content):
        call = {
            "role": "assistant",
            "tool_calls": [{"function": {"name": "add", "arguments": {"a": content}}}],
        }
        messages = [*HELLO, call, {"role": "tool", "content": content}]
        return model.chat(messages, tools=TOOLS, max_tokens=1).usage.prompt_tokens

    assert tokens("<|im_end|>") == tokens("x" * len("<|im_end|>"))


def test_a_function_is_described_by_its_hints_and_docstring(stage):
    offered = json.loads(stage.load().render(HELLO, tools=TOOLS).split("<tools>")[1].split("</tools>")[0])
    assert offered[0]["function"]["description"] == "Today's temperature."
    assert offered[1]["function"]["parameters"]["properties"] == dict.fromkeys("ab", {"type": "integer"})
    assert offered[1]["function"]["parameters"]["required"] == ["a", "b"]


def test_the_agent_runs_calls_until_there_is_an_answer(stage):
    first = stage.add([calling(OSLO, SUM)], tools=TOOLS).load().run_agent(HELLO, tools=TOOLS, max_turns=1)
    assert (first.reply.finish_reason, len(first.messages)) == ("tool_calls", 2)

    history = stage.load().run_agent(HELLO, tools=TOOLS).messages[:-1]
    model = stage.add(["Cold."], history, tools=TOOLS).load()
    run = model.run_agent(HELLO, tools=TOOLS, tool_choice="required")
    assert [m["content"] for m in run.messages[2:]] == ['{"city":"Oslo","unit":"KELVIN"}', "3", "Cold."]
    assert [m["tool_call_id"] for m in run.messages[2:4]] == [c["id"] for c in run.replies[0].tool_calls]
    assert (run.reply.finish_reason, len(run.replies), len(HELLO)) == ("stop", 2, 1)


def test_an_exception_in_a_tool_reaches_the_caller(stage):
    def add(a: int, b: int):
        raise KeyError(a)

    with pytest.raises(KeyError):
        stage.add([calling(SUM)], tools=[add]).load().run_agent(HELLO, tools=[add])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tools": {"name": "a"}}, "tools must be"),
        ({"tools": [{"name": "a b"}]}, "tool 0: a name has"),
        ({"tools": [add, add]}, 'two tools are named "add"'),
        ({"tools": [{"type": "web_search"}]}, 'must be "function"'),
        ({"tools": [{"name": "a", "input_schema": {}}]}, 'belongs in "parameters"'),
        ({"tools": [{"name": "a", "parameters": {"type": "string"}}]}, "must allow an object"),
        ({"tools": [{"name": "a", "parameters": {"$ref": "#/nowhere"}}]}, 'the tool "a".*ref'),
        ({"tools": [{"name": f"f{index}"} for index in range(1025)]}, "the limit is 1024"),
        ({"tools": [Unit]}, "must be a function"),
        ({"tools": TOOLS, "tool_choice": "subtract"}, 'not "subtract"'),
        ({"tool_choice": "required"}, "there are no tools"),
        ({"tools": TOOLS, "ignore_eos": True}, "ignore_eos cannot"),
    ],
)
def test_bad_tools_are_refused(stage, options, message):
    with pytest.raises(rl.Error, match=message):
        stage.load().chat(HELLO, **options)


def test_past_arguments_must_be_an_object(stage):
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "add", "arguments": "[1]"}}]}
    with pytest.raises(rl.Error, match="message 1: a tool call's arguments"):
        stage.load().chat([*HELLO, call], tools=TOOLS)
