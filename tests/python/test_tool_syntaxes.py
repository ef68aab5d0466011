"""Each model's own way to call a tool, taken from its real template."""

import enum
import json
from typing import Literal

import jsonschema
import pydantic
import pytest

import rushlight as rl
from scripted_models import HELLO, Stage, bytewise, calls_of, every_split, whole

PROPERTIES = {
    "zip": {"type": "string", "description": "Postal code"},
    "days": {"type": "integer"},
    "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    "hourly": {"type": "boolean"},
    "tags": {"type": "array", "items": {"type": "string"}},
    "area": {"type": "object", "properties": {"x": {"type": "number"}}},
}
WEATHER = {"name": "weather", "parameters": {"type": "object", "properties": PROPERTIES, "required": ["zip"]}}
TOOLS = [{"type": "function", "function": function} for function in (WEATHER, {"name": "weather_now"})]
NOTE = 'echo {a,b "größe" <\n\\ 🙂'
ARGUMENTS = {"zip": "00501", "days": 30, "note": NOTE, "hourly": True, "tags": ["a", "b"], "area": {"x": 1.5}}
CALLS = [("weather", ARGUMENTS), ("weather_now", {})]

# Where the calls start and end in what each template renders, and how many it takes in one message.
HERMES = ("<tool_call>", "<|im_end|>", 2)
DEEPSEEK = ("<｜tool▁calls▁begin｜>", "<｜end▁of▁sentence｜>", 2)
MISTRAL = ("[TOOL_CALLS]", "</s>", 2)
RENDERED = {
    "Qwen-Qwen2.5-7B-Instruct": HERMES,
    "Qwen-Qwen3-0.6B": HERMES,
    "NousResearch-Hermes-3-Llama-3.1-8B-tool_use": HERMES,
    "Qwen3-Coder": HERMES,
    "Qwen3.5-4B": HERMES,
    "ibm-granite-granite-4.0": ("<tool_call>", "<|end_of_text|>", 2),
    "GLM-4.6": ("<tool_call>", "<|observation|>", 2),
    "meta-llama-Llama-3.1-8B-Instruct": ('{"name"', "<|eot_id|>", 1),
    "meta-llama-Llama-3.2-3B-Instruct": ('{"name"', "<|eot_id|>", 1),
    "mistralai-Mistral-Nemo-Instruct-2407": MISTRAL,
    "Mistral-Small-3.2-24B-Instruct-2506": MISTRAL,
    "mistralai-Ministral-3-14B-Reasoning-2512": MISTRAL,
    "google-gemma-4-31B-it": ("<|tool_call>", "<|tool_response>", 2),
    "deepseekv3": DEEPSEEK,
    "deepseek-ai-DeepSeek-R1-Distill-Qwen-32B": DEEPSEEK,
    "openai-gpt-oss-120b": (" to=functions", "<|call|>", 1),
}
# These templates never show a call, so a past one is written for them.
LIST = json.dumps([{"name": name, "arguments": arguments} for name, arguments in CALLS], ensure_ascii=False)
WRITTEN = {
    "microsoft-Phi-4-mini-instruct": f"<|tool_call|>{LIST}<|/tool_call|>",
    "ibm-granite-granite-3.3-2B-Instruct": f"<|tool_call|>{LIST}",
    "google-gemma-2-2b-it": f"<tool_call>{LIST}</tool_call>",
}


def source_of(shared_data, name):
    return (shared_data / "chat-templates" / f"{name}.jinja").read_text()


def exchange(calls, as_text):
    """A question, the calls and their results."""
    entries, results = [], []
    for index, (name, arguments) in enumerate(calls):
        given = json.dumps(arguments, ensure_ascii=False) if as_text else arguments
        function = {"name": name, "arguments": given}
        entries.append({"id": f"call0000{index}", "type": "function", "function": function})
        results.append({"role": "tool", "tool_call_id": f"call0000{index}", "content": f"Result {index}."})
    return [
        *HELLO,
        {"role": "assistant", "content": None if as_text else "", "tool_calls": entries},
        *results,
    ]


def as_the_model_writes(source, name):
    if name in WRITTEN:
        return WRITTEN[name], CALLS
    start, end, count = RENDERED[name]
    messages = exchange(CALLS[:count], as_text="deepseek" in name)
    tools = [] if "Hermes" in name else None
    text = rl.ChatTemplate(source).render(messages=messages, tools=tools, bos_token="<s>", eos_token="</s>")
    text = text[text.index(start, text.index("Hello")) :]
    return text[: text.index(end)], CALLS[:count]


@pytest.mark.parametrize("name", [*RENDERED, *WRITTEN])
def test_a_call_parses_back_to_itself_at_every_split(shared_data, tmp_path, name):
    source = source_of(shared_data, name)
    text, calls = as_the_model_writes(source, name)
    stage = Stage(tmp_path, source)
    thought = "</think>" if stage.load().render(HELLO, tools=TOOLS).endswith("<think>\n") else ""
    replies = [stage.chat(split(thought + text), tools=TOOLS) for split in (whole, bytewise)]
    replies.append(stage.chat(bytewise(thought + text), tools=TOOLS, tool_choice="required"))
    for reply in replies + stage.complete_each(every_split(text), tools=TOOLS):
        assert (calls_of(reply), reply.text, reply.finish_reason) == (calls, "", "tool_calls")
        assert len({call["id"] for call in reply.tool_calls}) == len(calls)

    # The reply goes back into the conversation as the model wrote it.
    results = [{"role": "tool", "tool_call_id": c["id"], "content": "Dry."} for c in replies[0].tool_calls]
    prompt = stage.load().render([*HELLO, replies[0].message, *results], tools=TOOLS)
    assert text in prompt or "call0000" in text


def test_no_template_drops_tools_calls_or_results(shared_data, tmp_path):
    system = {"role": "system", "content": "Be brief."}
    for path in sorted((shared_data / "chat-templates").glob("*.jinja")):
        if path.stem in ("idefics3", "llava_next"):  # These take only lists of parts.
            continue
        model = Stage(tmp_path / path.stem, path.read_text()).load()
        prompt = model.render(HELLO, tools=TOOLS)
        assert all(word in prompt for word in ("weather_now", "Postal code", "Hello")), path.name
        opening = [] if "gemma-2" in path.name or "7B-Instruct-v0.2" in path.name else [system]
        prompt = model.render(opening + exchange(CALLS, as_text=True), tools=TOOLS)
        assert all(prompt.count(word) == 1 for word in ("00501", "Result 0.", "Result 1.")), path.name


Scale = enum.Enum("Scale", {"KELVIN": "kelvin", "RANKINE": "rankine"})


class Region(pydantic.BaseModel):
    parish: str
    parts: list["Region"]


@pytest.mark.parametrize("name", [*RENDERED, *WRITTEN])
def test_enums_models_and_optional_parameters_are_shown(shared_data, tmp_path, name):
    def survey(
        scale: Scale, region: Region, sky: Literal["cloudy", "fair"] | None = None, days: Literal[1, 7] = 1
    ):
        """Looks around."""

    prompt = Stage(tmp_path, source_of(shared_data, name)).load().render(HELLO, tools=[survey])
    assert all(word in prompt for word in ("rankine", "parish", "cloudy", "days"))


BOUNDED = {
    "type": "object",
    "properties": {
        "unit": {"enum": ["°C", "a\nb", 3, None]},
        "code": {"type": "string", "maxLength": 3},
        "days": {"type": "integer", "minimum": -5, "maximum": 50},
        "flags": {"type": "array", "items": {"type": "boolean"}, "maxItems": 2},
        "area": {"properties": {"x": {"const": "}"}}, "type": "object", "additionalProperties": False},
    },
    "required": ["unit", "code", "days"],
}


@pytest.mark.parametrize("name", [*RENDERED, *WRITTEN])
def test_a_model_that_writes_at_random_still_makes_valid_calls(shared_data, tmp_path, name):
    model = Stage(tmp_path, source_of(shared_data, name)).load(temperature=100)
    tools = [{"name": "set", "parameters": BOUNDED}, {"name": "set_up"}]
    for seed in range(6):
        choice = "set" if seed else "required"
        reply = model.chat(
            HELLO, tools=tools, tool_choice=choice, thinking_budget=3, seed=seed, max_tokens=2000
        )
        assert reply.finish_reason == "tool_calls", reply.raw_text
        for tool, arguments in calls_of(reply):
            jsonschema.validate(arguments, BOUNDED if tool == "set" else {"const": {}})
