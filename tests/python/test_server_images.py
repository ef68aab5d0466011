"""Images through each of the server's protocols, with the official clients."""

import anthropic
import openai
import pytest

import rushlight as rl
import tiny_models
from pictures import data_url, encoded, picture, say
from server_fixtures import Server
from tiny_vision import build

IMAGE = picture(70, 50)
URL = data_url(IMAGE)
DATA = URL.partition(",")[2]


@pytest.fixture(scope="module")
def server():
    with Server(f"sees={build('idefics3')}", f"reads={tiny_models.build('llama')}") as server:
        yield server


def bodies(url, source):
    """The same question, by route."""

    def user(image, text_type="text"):
        return [{"role": "user", "content": [image, {"type": text_type, "text": "ba"}]}]

    return {
        "/v1/chat/completions": {"messages": user({"type": "image_url", "image_url": {"url": url}})},
        "/v1/responses": {"input": user({"type": "input_image", "image_url": url}, "input_text")},
        "/v1/messages": {"messages": user({"type": "image", "source": source})},
    }


def test_each_protocol_gives_the_librarys_reply(server):
    expected = rl.LanguageModel(build("idefics3")).chat([say(IMAGE, "ba")], temperature=0, max_tokens=8)
    chat, response, message = bodies(
        URL, {"type": "base64", "media_type": "image/png", "data": DATA}
    ).values()
    common = {"model": "sees", "extra_body": {"temperature": 0}}
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="none") as client:
        assert (
            client.chat.completions.create(**chat, **common, max_tokens=8).choices[0].message.content
            == expected.text
        )
        assert client.responses.create(**response, **common, max_output_tokens=8).output_text == expected.text
    with anthropic.Anthropic(base_url=server.url, api_key="none") as client:
        assert client.messages.create(**message, **common, max_tokens=8).content[0].text == expected.text
        assert (
            client.messages.count_tokens(**message, model="sees").input_tokens == expected.usage.prompt_tokens
        )


def test_an_image_in_a_tools_result(server):
    def count(*content):
        call = {"type": "tool_use", "id": "a", "name": "look", "input": {}}
        result = {"type": "tool_result", "tool_use_id": "a", "content": content}
        messages = [
            say("ba"),
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result]},
        ]
        return server.call("/v1/messages/count_tokens", {"model": "sees", "messages": messages})[
            "input_tokens"
        ]

    assert count({"type": "image", "source": {"type": "base64", "data": DATA}}) > count() + 4


def test_no_path_is_read_and_no_url_is_fetched(server, tmp_path):
    (file := tmp_path / "image.png").write_bytes(encoded(IMAGE))
    for url in (str(file), file.as_uri(), f"{server.url}/icon.svg"):
        for route, body in bodies(url, {"type": "url", "url": url}).items():
            answer = server.ask(route, body | {"model": "sees"})
            assert answer.status == 400 and "must be inline" in answer.message
    part = {"type": "image", "image": str(file), "path": str(file)}
    answer = server.ask(
        "/v1/chat/completions", {"model": "sees", "messages": [{"role": "user", "content": [part]}]}
    )
    assert answer.status == 400


@pytest.mark.parametrize(
    ("model", "data", "cause"),
    [
        ("reads", DATA, "reads only text"),
        ("sees", DATA[:400], "cut off"),
        ("sees", DATA[:400] + "A" * 8 + DATA[408:], "cannot be decoded"),
    ],
    ids=["text-model", "cut-off", "damaged"],
)
def test_a_bad_image_is_the_clients_error(server, model, data, cause):
    for route, body in bodies(f"data:image/png;base64,{data}", {"type": "base64", "data": data}).items():
        answer = server.ask(route, body | {"model": model})
        assert answer.status == 400 and cause in answer.message
