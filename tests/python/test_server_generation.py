"""The generating routes, through the official clients, and against the library in this process."""

import json

import anthropic
import jsonschema
import openai
import pydantic
import pytest
from openai.types import Completion
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from xinference_client import RESTfulClient

import rushlight as rl
from fidelity import SMALL
from scripted_models import HELLO, THINKING, Stage, bytewise
from server_fixtures import Server

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
FUNCTIONS = [
    {"name": "weather", "description": "Today's temperature", "parameters": CITY},
    {"name": "wait", "parameters": {"type": "object", "properties": {}}},
]
CHAT_TOOLS = [{"type": "function", "function": function} for function in FUNCTIONS]
RESPONSE_TOOLS = [{"type": "function", **function} for function in FUNCTIONS]
MESSAGE_TOOLS = [{key.replace("parameters", "input_schema"): f[key] for key in f} for f in FUNCTIONS]
NAMESPACE = {"type": "namespace", "name": "outside", "description": "", "tools": RESPONSE_TOOLS[:1]}
CALLS = [("weather", {"city": "Tromsø"}), ("wait", {})]
THINK = {"type": "enabled", "budget_tokens": 1024}


def calling(calls):
    listed = [{"name": name, "arguments": arguments} for name, arguments in calls]
    return f"<tool_call>{json.dumps(listed, ensure_ascii=False)}</tool_call>"


SCRIPT = f"Cold?</think>Let me see.{calling(CALLS)}"
INSIDE_A_CALL = SCRIPT.index("Troms")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    stage = Stage(tmp_path_factory.mktemp("stage"), THINKING)
    stage.add(bytewise("Hmm.</think>Hi 歪!"), enable_thinking=True).add(bytewise("Hi."))
    stage.add(bytewise(SCRIPT), tools=CHAT_TOOLS, enable_thinking=True)
    qualified = [FUNCTIONS[0] | {"name": "outside.weather"}]
    stage.add(bytewise(calling([("outside.weather", CALLS[0][1])])), tools=qualified).load()
    with Server(f"small={SMALL}", f"actor={stage.folder}", "--set", "actor.temperature=0") as server:
        yield server


@pytest.fixture(scope="module")
def model():
    return rl.LanguageModel(SMALL)


@pytest.fixture(scope="module")
def client(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0) as client:
        yield client


@pytest.fixture(scope="module")
def claude(server):
    with anthropic.Anthropic(base_url=server.url, api_key="none", max_retries=0) as client:
        yield client


def checked(kind, value):
    """The clients build their objects without looking at the types."""
    return pydantic.TypeAdapter(kind).validate_python(value)


def events_of(server, path, body):
    lines = server.call(path, body | {"stream": True}).split("\n")
    return [json.loads(line[6:]) for line in lines if line.startswith("data: {")]


def test_chat_equals_the_library(client, model):
    options = {"temperature": 0.8, "seed": 3, "max_tokens": 12, "presence_penalty": 0.5, "top_p": 0.95}
    harmless = {"user": "me", "metadata": {"a": "b"}, "store": False}
    answer = client.chat.completions.create(
        model="small", messages=QUESTION, logprobs=True, top_logprobs=2, **options, **harmless
    )
    checked(ChatCompletion, answer.to_dict())
    expected, (choice,) = model.chat(QUESTION, logprobs=2, **options), answer.choices
    assert (choice.message.content, choice.finish_reason) == (expected.text, expected.finish_reason)
    assert answer.usage.prompt_tokens == expected.usage.prompt_tokens
    assert answer.usage.completion_tokens == expected.usage.completion_tokens
    for given, token in zip(choice.logprobs.content, expected.logprobs, strict=True):
        assert given.token == bytes(given.bytes).decode() == model.tokenizer.decode([token.token_id])
        assert given.logprob == pytest.approx(token.logprob)
        assert [top.logprob for top in given.top_logprobs] == pytest.approx([t.logprob for t in token.top])


def test_streamed_choices_have_successive_seeds(client, model):
    options = {"temperature": 1.5, "max_tokens": 6}
    *chunks, last = client.chat.completions.create(
        model="small",
        messages=QUESTION,
        n=3,
        seed=5,
        stream=True,
        stream_options={"include_usage": True},
        **options,
    )
    expected = [model.chat(QUESTION, seed=seed, **options) for seed in (5, 6, 7)]
    assert len({reply.text for reply in expected}) > 1
    for index, reply in enumerate(expected):
        own = [chunk.choices[0] for chunk in chunks if chunk.choices[0].index == index]
        assert own[0].delta.role == "assistant"
        assert "".join(choice.delta.content or "" for choice in own) == reply.text
        assert [choice.finish_reason for choice in own] == [None] * (len(own) - 1) + [reply.finish_reason]
    assert all(checked(ChatCompletionChunk, chunk.to_dict()).usage is None for chunk in chunks)
    assert (last.choices, last.usage.prompt_tokens) == ([], expected[0].usage.prompt_tokens)
    assert last.usage.completion_tokens == sum(reply.usage.completion_tokens for reply in expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # The client has deprecated the route.
def test_completions(client, model):
    prompts, options = ["1, 2, 3,", "Zoë said"], {"temperature": 0, "max_tokens": 4}
    texts = [model.complete(prompt, **options).text for prompt in prompts]
    ids = model.tokenizer.encode_batch(prompts)
    for given in (prompts, ids):
        answer = client.completions.create(model="small", prompt=given, n=2, echo=True, **options)
        found = [choice.text for choice in checked(Completion, answer.to_dict()).choices]
        assert found == [prompt + text for prompt, text in zip(prompts, texts, strict=True) for _ in range(2)]

    (choice,) = client.completions.create(model="small", prompt=ids[1], logprobs=1, **options).choices
    table, whole = choice.logprobs, prompts[1] + texts[1]
    assert "".join(table.tokens) == texts[1]
    assert all(whole.startswith(token, at) for token, at in zip(table.tokens, table.text_offset, strict=True))
    assert table.top_logprobs == [
        dict([pair]) for pair in zip(table.tokens, table.token_logprobs, strict=True)
    ]

    chunks = list(
        client.completions.create(model="small", prompt=prompts[0], stop=",", stream=True, **options)
    )
    assert ("".join(chunk.choices[0].text for chunk in chunks), chunks[-1].choices[0].finish_reason) == (
        " 4",
        "stop",
    )


def test_parts_of_characters_keep_their_bytes(client):
    (choice,) = client.chat.completions.create(
        model="actor", messages=HELLO, logprobs=True, reasoning_effort="low"
    ).choices
    assert (
        b"".join(bytes(token.bytes) for token in choice.logprobs.content).decode() == "Hmm.</think>Hi 歪!</s>"
    )
    assert r"bytes:\xe6" in [token.token for token in choice.logprobs.content]


def test_each_protocol_takes_a_schema(client, claude):
    class Verdict(pydantic.BaseModel):
        is_city: bool

    asked = {"model": "small", "messages": QUESTION, "max_tokens": 40}
    answers = [
        client.chat.completions.parse(**asked, response_format=Verdict).choices[0].message.parsed,
        client.responses.parse(model="small", input=QUESTION, text_format=Verdict).output_parsed,
        claude.messages.parse(**asked, output_format=Verdict).parsed_output,
    ]
    assert all(isinstance(answer, Verdict) for answer in answers)
    free = client.chat.completions.create(
        model="actor", messages=HELLO, response_format={"type": "json_object"}, max_tokens=1
    )
    assert free.choices[0].message.content == "{"


@pytest.mark.parametrize(
    "switch",
    [
        {"enable_thinking": True},
        {"chat_template_kwargs": {"enable_thinking": True}},
        {"chat_template_kwargs": '{"enable_thinking": true}'},
        {"reasoning_effort": "high"},
    ],
)
def test_ways_to_ask_for_reasoning(server, switch):
    answer = server.call("/v1/chat/completions", {"model": "actor", "messages": HELLO} | switch)
    assert answer["choices"][0]["message"] == {
        "role": "assistant",
        "reasoning_content": "Hmm.",
        "content": "Hi 歪!",
    }
    assert answer["usage"]["completion_tokens_details"]["reasoning_tokens"] >= len("Hmm.")


def test_chat_calls_tools(client):
    asked = {"model": "actor", "messages": HELLO, "tools": CHAT_TOOLS, "reasoning_effort": "low"}
    with client.chat.completions.stream(**asked) as stream:
        for event in stream:
            if event.type == "chunk":
                checked(ChatCompletionChunk, event.chunk.to_dict())
        streamed = stream.get_final_completion()
    for answer in (streamed, checked(ChatCompletion, client.chat.completions.create(**asked).to_dict())):
        message = answer.choices[0].message
        assert (message.reasoning_content, message.content) == ("Cold?", "Let me see.")
        assert [(c.function.name, json.loads(c.function.arguments)) for c in message.tool_calls] == CALLS
        assert len({call.id for call in message.tool_calls}) == 2
        assert answer.choices[0].finish_reason == "tool_calls"
    (cut,) = client.chat.completions.create(**asked, max_completion_tokens=INSIDE_A_CALL).choices
    assert (cut.finish_reason, cut.message.tool_calls) == ("length", None)


def test_responses_call_tools(client, server):
    asked = {"model": "actor", "input": "Hello", "tools": RESPONSE_TOOLS, "reasoning": {"effort": "low"}}
    with client.responses.stream(**asked) as stream:
        streamed = stream.get_final_response()
    for response in (streamed, checked(Response, server.call("/v1/responses", asked))):
        thought, _, *calls = response.output
        assert (thought.content[0].text, response.output_text) == ("Cold?", "Let me see.")
        assert [(call.name, json.loads(call.arguments)) for call in calls] == CALLS
        assert response.status == "completed"

    events = [checked(ResponseStreamEvent, event) for event in events_of(server, "/v1/responses", asked)]
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert [e.item for e in events if e.type == "response.output_item.done"] == events[-1].response.output
    pieces = [(e.output_index, e.delta) for e in events if e.type.endswith(".delta")]
    joined = ["".join(piece for at, piece in pieces if at == index) for index in range(4)]
    assert joined == ["Cold?", "Let me see.", *(call.arguments for call in calls)]

    cut = events_of(server, "/v1/responses", asked | {"max_output_tokens": INSIDE_A_CALL})[-1]
    assert (cut["type"], cut["response"]["output"][-1]["status"]) == ("response.incomplete", "incomplete")


def test_responses_keep_a_function_in_its_namespace(client):
    (call,) = client.responses.create(model="actor", input="Hello", tools=[NAMESPACE]).output
    assert (call.namespace, call.name, json.loads(call.arguments)) == ("outside", *CALLS[0])


def test_responses_give_logprobs(server):
    asked = {"model": "actor", "input": "Hello", "include": ["message.output_text.logprobs"]}
    (part,) = checked(Response, server.call("/v1/responses", asked)).output[0].content
    assert [token.token for token in part.logprobs] == ["H", "i", ".", "</s>"]
    deltas = [e for e in events_of(server, "/v1/responses", asked) if e["type"].endswith(".delta")]
    assert [token["token"] for delta in deltas for token in delta["logprobs"]] == ["H", "i", "."]


def test_messages_call_tools(claude, server):
    asked = {"model": "actor", "messages": HELLO, "tools": MESSAGE_TOOLS, "thinking": THINK}
    with claude.messages.stream(**asked, max_tokens=2000) as stream:
        streamed = stream.get_final_message()
    whole = checked(anthropic.types.Message, claude.messages.create(**asked, max_tokens=2000).to_dict())
    for message in (streamed, whole):
        thought, text, *calls = message.content
        assert (thought.thinking, text.text, message.stop_reason) == ("Cold?", "Let me see.", "tool_use")
        assert [(call.name, call.input) for call in calls] == CALLS
        assert message.usage.output_tokens == len(SCRIPT.encode())
        prompt_tokens = message.usage.input_tokens + message.usage.cache_read_input_tokens
        assert prompt_tokens == claude.messages.count_tokens(**asked).input_tokens
    for event in events_of(server, "/v1/messages", asked):
        checked(anthropic.types.RawMessageStreamEvent, event)
    cut = claude.messages.create(**asked, max_tokens=INSIDE_A_CALL)
    assert (cut.stop_reason, [block.type for block in cut.content]) == ("max_tokens", ["thinking", "text"])


def test_a_model_that_knows_no_tools_and_no_reasoning(claude):
    choice = {"type": "tool", "name": "wait"}
    message = claude.messages.create(
        model="small",
        messages=HELLO,
        max_tokens=2000,
        tools=MESSAGE_TOOLS[1:],
        tool_choice=choice,
        thinking=THINK,
    )
    assert (message.content[-1].name, message.content[-1].input) == CALLS[1]


def test_messages_say_why_they_end(claude):
    asked = {"model": "actor", "messages": HELLO, "max_tokens": 100}
    for stops, expected in [
        ([], ("Hi.", "end_turn", None)),
        (["i."], ("H", "stop_sequence", "i.")),
        (["H"], ("", "stop_sequence", "H")),
    ]:
        message = claude.messages.create(**asked, stop_sequences=stops)
        assert (message.content[0].text, message.stop_reason, message.stop_sequence) == expected


def test_one_history_is_one_prompt_in_every_protocol(client, claude):
    """Only the very same tokens are found in the cache."""
    city, asked = (
        {"city": "Oslo"},
        {"model": "actor", "extra_body": {"max_tokens": 1, "cache_key": "history"}},
    )
    call = {"name": "weather", "arguments": json.dumps(city)}
    chat = [
        {"role": "system", "content": "Be brief.\nBe kind."},
        *HELLO,
        {
            "role": "assistant",
            "content": "Wait.",
            "reasoning_content": "Hm.",
            "tool_calls": [{"id": "c1", "type": "function", "function": call}],
        },
        {"role": "tool", "tool_call_id": "c1", "content": "-3"},
        {"role": "user", "content": "So?"},
    ]
    length = client.chat.completions.create(messages=chat, tools=CHAT_TOOLS, **asked).usage.prompt_tokens
    again = client.chat.completions.create(messages=chat, tools=CHAT_TOOLS, **asked).usage
    cached = again.prompt_tokens_details.cached_tokens
    assert cached == length - 1

    items = [
        {"role": "developer", "content": [{"type": "input_text", "text": "Be kind."}]},
        *HELLO,
        {
            "type": "reasoning",
            "id": "r",
            "summary": [],
            "content": [{"type": "reasoning_text", "text": "Hm."}],
        },
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Wait."}]},
        {"type": "function_call", "call_id": "c1", **call},
        {"type": "function_call_output", "call_id": "c1", "output": "-3"},
        chat[-1],
    ]
    usage = client.responses.create(
        instructions="Be brief.", input=items, tools=RESPONSE_TOOLS, **asked
    ).usage
    assert (usage.input_tokens, usage.input_tokens_details.cached_tokens) == (length, cached)

    said = [
        {"type": "thinking", "thinking": "Hm.", "signature": ""},
        {"type": "text", "text": "Wait."},
        {"type": "tool_use", "id": "c1", "name": "weather", "input": city},
    ]
    heard = [{"type": "tool_result", "tool_use_id": "c1", "content": "-3"}, {"type": "text", "text": "So?"}]
    usage = claude.messages.create(
        system=[{"type": "text", "text": text} for text in ("Be brief.", "Be kind.")],
        messages=[*HELLO, {"role": "assistant", "content": said}, {"role": "user", "content": heard}],
        tools=MESSAGE_TOOLS,
        max_tokens=1,
        **asked,
    ).usage
    assert (usage.input_tokens, usage.cache_read_input_tokens) == (length - cached, cached)


def test_xinference_client(server):
    actor = RESTfulClient(server.url).get_model("actor")
    message = actor.chat(HELLO, enable_thinking=True)["choices"][0]["message"]
    assert (message["reasoning_content"], message["content"]) == ("Hmm.", "Hi 歪!")
    chunks = actor.chat(HELLO, enable_thinking=True, generate_config={"stream": True})
    assert "".join(chunk["choices"][0]["delta"].get("reasoning_content", "") for chunk in chunks) == "Hmm."


def test_a_prompt_that_is_too_long(client, claude):
    asked = {"model": "actor", "messages": [{"role": "user", "content": "a" * 9000}]}
    length = claude.messages.count_tokens(**asked).input_tokens
    with pytest.raises(openai.BadRequestError, match=f"{length} tokens.*8192") as raised:
        client.chat.completions.create(**asked, stream=True)
    assert raised.value.code == "context_length_exceeded"
    with pytest.raises(anthropic.BadRequestError, match="prompt is too long") as raised:
        claude.messages.create(**asked, max_tokens=1)
    checked(anthropic.types.ErrorResponse, raised.value.body)
    asked["messages"] += [{"role": "assistant", "content": "b"}, *HELLO]
    answer = client.chat.completions.create(**asked, extra_body={"truncate": True})
    assert (answer.choices[0].message.content, answer.usage.dropped_messages) == ("Hi.", 2)


VALID = {
    "/v1/chat/completions": {"messages": HELLO},
    "/v1/completions": {"prompt": "a"},
    "/v1/responses": {"input": "Hello"},
    "/v1/messages": {"messages": HELLO},
}


@pytest.mark.parametrize(
    ("path", "fields", "named"),
    [
        ("/v1/chat/completions", {"audio": {"voice": "alloy"}}, "audio"),
        ("/v1/chat/completions", {"mirostat": 2}, "mirostat"),
        ("/v1/chat/completions", {"temprature": 0}, "temprature"),
        ("/v1/chat/completions", {"temperature": "hot"}, "temperature"),
        ("/v1/chat/completions", {"top_p": 2}, "top_p"),
        ("/v1/chat/completions", {"top_logprobs": 2}, "top_logprobs"),
        ("/v1/chat/completions", {"max_completion_tokens": 2}, "max_completion_tokens"),
        ("/v1/chat/completions", {"chat_template_kwargs": "{"}, "chat_template_kwargs"),
        ("/v1/chat/completions", {"response_format": {"type": "json_schema"}}, "response_format"),
        ("/v1/chat/completions", {"messages": [{"role": "robot", "content": ""}]}, "messages[0].role"),
        ("/v1/completions", {"suffix": "z"}, "suffix"),
        ("/v1/completions", {"echo": True, "logprobs": 0}, "echo"),
        ("/v1/completions", {"prompt": ["a", [1]]}, "prompt"),
        ("/v1/completions", {"prompt": [10**6]}, "token id"),
        ("/v1/completions", {"prompt": ["a"] * 3, "n": 128}, "384 replies"),
        ("/v1/responses", {"previous_response_id": "resp_1"}, "previous_response_id"),
        ("/v1/responses", {"tools": [{"type": "web_search"}]}, "tools[0].type"),
        ("/v1/messages", {"messages": [*HELLO, {"role": "assistant", "content": "{"}]}, "assistant"),
        ("/v1/messages", {"container": "c"}, "container"),
    ],
)
def test_what_cannot_be_honoured_is_named(server, path, fields, named):
    answer = server.ask(path, {"model": "actor", "max_tokens": 1} | VALID[path] | fields)
    assert (answer.status, answer.body["error"]["type"]) == (400, "invalid_request_error")
    assert named in answer.message


def test_other_servers_ways_to_say_none(server):
    fields = {"n_predict": -1, "seed": -1, "top_k": -1, "tools": [], "stop": None, "cache_prompt": True}
    answer = server.call("/v1/chat/completions", {"model": "actor", "messages": HELLO} | fields)
    assert answer["choices"][0]["message"]["content"] == "Hi."


@pytest.mark.parametrize(
    ("fields", "content"),
    [
        ({"stop": ""}, "Hi."),
        ({"stop": ["", "."]}, "Hi"),
        ({"add_generation_prompt": True, "reasoning_format": "auto"}, "Hi."),
    ],
)
def test_what_other_servers_clients_leave_in(server, fields, content):
    answer = server.call("/v1/chat/completions", {"model": "actor", "messages": HELLO} | fields)
    assert answer["choices"][0]["message"]["content"] == content


def test_repeat_last_n_is_the_penalty_s_window(server):
    def continuation(**fields):
        request = {"model": "small", "prompt": "cat dog cat dog cat dog", "max_tokens": 1, "temperature": 0}
        return server.call("/v1/completions", request | fields)["choices"][0]["text"]

    assert continuation(repeat_penalty=100, repeat_last_n=0) == continuation()
    assert continuation(repeat_penalty=100, repeat_last_n=-1) != continuation()


@pytest.mark.parametrize("path", VALID)
def test_answers_follow_the_served_schema(server, path):
    document = server.call("/openapi.json")
    schema = document["paths"][path]["post"]["responses"]["200"]["content"]["application/json"]["schema"]
    jsonschema.validate(
        server.call(path, {"model": "actor", "max_tokens": 2} | VALID[path]), document | schema
    )
