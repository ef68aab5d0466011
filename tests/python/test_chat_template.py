"""Real models' templates, against Jinja2 as `transformers` sets it up."""

import copy
import itertools
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from transformers.utils.chat_template_utils import _compile_jinja_template as reference

import rushlight as rl

ODD_TEXT = " \u3000größe < 5 & 'a' \"b\" \\ {{ x }} 日本語 🙂\x7f\u200b\r\n\t<|im_end|>\u00a0\n"
PARAMETERS = {
    "city": {"type": "string", "description": ODD_TEXT},
    "Unit": {"type": "string", "enum": ["°C", "°F"], "default": "°C", "description": "Scale"},
    "days": {"type": "integer", "minimum": -1, "maximum": 2**64 - 1, "description": "How many"},
    "step": {"type": "number", "default": 0.3, "multipleOf": 1e-07, "description": ""},
    "tags": {"type": "array", "items": {"type": "string"}, "nullable": True, "description": "Labels"},
    "area": {
        "type": "object",
        "properties": {"x": {"type": "boolean"}},
        "required": ["x"],
        "description": "Box",
    },
}
UNUSUAL_PARAMETERS = {
    "either": {"type": ["string", "null"]},
    "choice": {"oneOf": [{"type": "string", "description": "a"}, {"type": "integer", "default": 1}]},
    "anything": {"type": "array"},
    "rows": {"type": "array", "items": {"type": "object", "properties": {"items": {"type": "number"}}}},
}
ARGUMENTS = {"city": ODD_TEXT, "days": 3, "step": 0.1, "tags": ["a", None, True], "area": {"x": False}}


def tool(name, properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return {
        "type": "function",
        "function": {"name": name, "description": "Does it.", "parameters": parameters},
    }


def say(role, content, **rest):
    return {"role": role, "content": content, **rest}


def calls(*arguments, content="", **rest):
    functions = [{"name": "weather", "arguments": given} for given in arguments]
    tool_calls = [{"id": f"call0000{i}", "type": "function", "function": f} for i, f in enumerate(functions)]
    return say("assistant", content, tool_calls=tool_calls, **rest)


def result(content, index=0):
    return say("tool", content, name="weather", tool_call_id=f"call0000{index}")


def text(words):
    return {"type": "text", "text": words}


SYSTEM, USER, REPLY = say("system", "Be brief."), say("user", "Hi"), say("assistant", "Hello.")
CONVERSATIONS = [
    [],
    [USER],
    [SYSTEM, USER],
    [SYSTEM, USER, REPLY],
    [USER, USER],
    [say("developer", "Rules"), USER],
    [say("system", "/no_think"), say("user", "")],
    [say(role, ODD_TEXT) for role in ("system", "user", "assistant", "user")],
    [USER, say("assistant", "<think>\nhmm\n</think>\n\nFour"), USER, say("assistant", "<think>a</think>b")],
    [USER, say("assistant", "Four", reasoning_content="\nhmm\n", thinking="hmm", reasoning="hmm")] * 2,
    [SYSTEM, USER, calls(ARGUMENTS), result("Sunny")],
    [USER, calls(json.dumps(ARGUMENTS), content=None), result('{"c": 21}'), REPLY, USER],
    [
        USER,
        calls(ARGUMENTS, {}, content="Wait", reasoning_content="hmm"),
        result(ODD_TEXT),
        result("", 1),
        REPLY,
    ],
    [USER, calls({}), result({"c": [21.5, None]})],
    [say("system", [text("Be brief.")]), say("user", [text(ODD_TEXT)]), say("assistant", [text("Yes")])],
    [say("user", [{"type": "image"}, text("What?"), {"type": "video"}, text(" And this? ")])],
]
TOOLS = [
    {},
    {"tools": None},
    {"tools": [tool("weather", PARAMETERS), tool("now", {})]},
    {
        "tools": [tool("odd", UNUSUAL_PARAMETERS)],
        "documents": [{"doc_id": 1, "title": "T", "text": ODD_TEXT}],
    },
]
SWITCHES = [
    {"add_generation_prompt": False},
    {"add_generation_prompt": True},
    {"add_generation_prompt": True, "enable_thinking": True},
    {"add_generation_prompt": True, "enable_thinking": False},
]
TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}


@pytest.fixture(scope="module")
def sources(shared_data):
    found = {path.stem: path.read_text() for path in sorted((shared_data / "chat-templates").glob("*.jinja"))}
    assert len(found) == 40
    return found


def outcome(template, variables, failure):
    try:
        return template.render(**variables)
    except failure:
        return None


def compare(name, source, cases):
    """The number of cases that render. Where Jinja2 raises, so must we."""
    ours, theirs = rl.ChatTemplate(source), reference(source)
    rendered = 0
    for variables in cases:
        expected = outcome(theirs, variables, Exception)
        found = outcome(ours, variables, rl.Error)
        # Asking again allows for a date that changed between the two.
        assert found == expected or found == outcome(theirs, variables, Exception), (name, variables)
        rendered += found is not None
    return rendered


def test_real_templates_render_as_in_jinja(sources):
    cases = [
        {"messages": messages, **tools, **switches, **TOKENS}
        for messages, tools, switches in itertools.product(CONVERSATIONS, TOOLS, SWITCHES)
    ]
    for name, source in sources.items():
        assert compare(name, source, cases) >= 20, name


def test_real_templates_on_shuffled_and_incomplete_messages(sources):
    generator = random.Random(1)
    pool = list(itertools.chain(*CONVERSATIONS))
    cases = []
    for _ in range(150):
        messages = copy.deepcopy(generator.choices(pool, k=generator.randint(1, 4)))
        if generator.random() < 0.3:
            del messages[-1][generator.choice(list(messages[-1]))]
        cases.append(
            {"messages": messages, **generator.choice(TOOLS), **generator.choice(SWITCHES), **TOKENS}
        )
    for name, source in sources.items():
        compare(name, source, cases)


def test_saved_with_crlf_and_a_byte_order_mark(sources):
    source = sources["Qwen-Qwen3-0.6B"]
    saved = rl.ChatTemplate("\ufeff" + source.replace("\n", "\r\n"))
    assert saved.render(messages=[SYSTEM, USER]) == reference(source).render(messages=[SYSTEM, USER])


def test_long_conversations_are_fast_and_within_the_limits(sources):
    words = "word " * 200
    for name, source in sources.items():
        content = [text(words)] if name in ("idefics3", "llava_next") else words
        messages = [say("user", content), say("assistant", content)] * 500
        template = rl.ChatTemplate(source)
        start = time.process_time()
        assert template.render(messages=messages, tools=[tool("now", {})], **TOKENS).count("word") >= 200_000
        assert time.process_time() - start < 1, name


def test_threads_share_a_template():
    template = rl.ChatTemplate(
        "{% set n = namespace(s='') %}{% for i in range(999) %}{% set n.s = n.s ~ x %}{% endfor %}{{ n.s }}"
    )
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda x: template.render(x=x), range(40))) == [str(x) * 999 for x in range(40)]


@pytest.mark.parametrize("value", [object(), {1}, b"", float("nan"), "\ud800", {(1, 2): 3}])
def test_values_that_are_not_json_are_refused(value):
    with pytest.raises(rl.Error, match="must be JSON values|cannot be written as UTF-8"):
        rl.ChatTemplate("").render(messages=[value])


@pytest.mark.parametrize(
    ("source", "message"), [(None, "must be a str"), ("a\ud800", "not UTF-8.* offset 1")]
)
def test_sources_that_are_not_text_are_refused(source, message):
    with pytest.raises(rl.Error, match=message):
        rl.ChatTemplate(source)
