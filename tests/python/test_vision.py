"""Images in conversations, on SmolVLM's real weights and on tiny models."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pexpect
import pytest

import rushlight as rl
import tiny_models
from fidelity import divergences
from gguf_tools import convert
from pictures import SMOLVLM, data_url, disc, encoded, picture, say, with_longest_edge
from tiny_vision import build, reference

CLI = Path(__file__).resolve().parents[2] / "build" / "rushlight"
COLOR = "What color is the circle? Answer in one word."
GREEDY = {"temperature": 0, "max_tokens": 8}
IMAGE = picture(70, 50)


@pytest.fixture(scope="module")
def one_tile(tmp_path_factory):
    return with_longest_edge(rl.locate(SMOLVLM), 512, tmp_path_factory.mktemp("vision"))


@pytest.fixture(scope="module")
def smolvlm(one_tile):
    return rl.LanguageModel(one_tile)


@pytest.fixture(scope="module")
def tiny():
    return rl.LanguageModel(build("idefics3"))


def check_fidelity(model, folder, image):
    messages = [say(image, "Describe this picture, and name each of the colours in it.")]
    expected = reference(folder, messages, rows=16)
    assert (
        model.tokenizer.encode(model.render(messages), add_special_tokens=False) == expected["ids"].tolist()
    )
    assert divergences(expected["logits"], model.chat_logits(messages)[-16:]).mean() < 0.002


def test_real_weights_agree_with_transformers(smolvlm, one_tile):
    check_fidelity(smolvlm, one_tile, picture(640, 480))


@pytest.mark.release
@pytest.mark.parametrize("as_gguf", [False, True])
def test_real_weights_with_all_their_tiles(as_gguf, tmp_path):
    folder = model = rl.locate(SMOLVLM)
    if as_gguf:
        (tmp_path / "mmproj.gguf").symlink_to(convert(folder, "bf16", options=["--mmproj"]))
        (model := tmp_path / "smolvlm.gguf").symlink_to(convert(folder, "bf16"))
    check_fidelity(rl.LanguageModel(model), folder, picture(1500, 700))


def test_the_same_text_with_another_image(smolvlm):
    red, blue = (smolvlm.chat([say(disc(color), COLOR)], **GREEDY) for color in ("red", "blue"))
    assert "red" in red.text.lower() and "blue" in blue.text.lower()
    assert blue.usage.cached_tokens < 10 < 64 < blue.usage.prompt_tokens

    schema = {"type": "object", "properties": {"color": {"enum": ["blue", "red"]}}, "required": ["color"]}
    again = smolvlm.chat([say(disc("red"), "Give its color as JSON.")], json_schema=schema, temperature=0)
    assert json.loads(again.text)["color"] == "red"
    assert again.usage.cached_tokens > 64


def test_every_way_to_give_an_image(tiny, tmp_path):
    file = tmp_path / "café.jpg"  # It is known by its content.
    file.write_bytes(encoded(IMAGE))
    parts = [{"type": "image", "image": image} for image in (IMAGE, file, str(file), file.read_bytes())]
    parts += [{"type": "image", "path": file}, {"type": "image", "url": data_url(IMAGE)}]
    parts += [{"type": "image_url", "image_url": {"url": data_url(IMAGE), "detail": "low"}}]
    logits = [tiny.chat_logits([{"role": "user", "content": [part]}]) for part in parts]
    assert all(np.array_equal(logits[0], other) for other in logits[1:])


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ({"type": "image_url", "image_url": {"url": "cat.png"}}, "must be inline"),
        ({"type": "image", "image": "https://example.invalid/cat.png"}, "no URL is fetched"),
        ({"type": "image_url", "image_url": "data:image/png;base64,a*b"}, "not base64"),
        ({"type": "image", "image": "absent.png"}, "cannot open absent.png: No such file"),
        ({"type": "image", "image": "."}, "Is a directory"),
        ({"type": "image", "image": 7}, "not int"),
        ({"type": "image", "index": 0}, "no image"),
        ({"type": "video", "video": "cat.mp4"}, "video is not supported"),
        ({"type": "input_audio"}, "input_audio"),
    ],
)
def test_bad_parts(tiny, part, cause):
    with pytest.raises(rl.Error, match=f"message 0: .*{cause}"):
        tiny.chat([{"role": "user", "content": [part]}])


def test_images_beside_the_content_are_not_dropped(tiny):
    message = {"role": "user", "content": "ba"}
    with pytest.raises(rl.Error, match="message 0: images must be parts of its content"):
        tiny.chat([message | {"images": ["a.png"]}])
    for nothing in (None, []):
        assert tiny.render([message | {"images": nothing}]) == tiny.render([message])


def test_a_model_that_reads_only_text():
    with pytest.raises(rl.Error, match="message 0: this model reads only text"):
        rl.LanguageModel(tiny_models.build("llama")).chat([say(IMAGE, "ba")])


def test_a_marker_in_a_message_is_text(tiny):
    plain, marked = (tiny.chat([say(IMAGE, text)], max_tokens=1).usage for text in ("", "<image>"))
    assert marked.prompt_tokens > plain.prompt_tokens + 1


def test_limits(tiny):
    with pytest.raises(rl.Error, match=r"the prompt has \d+ tokens, but the context holds 512"):
        tiny.chat([say(*[IMAGE] * 20)])
    with pytest.raises(rl.Error, match="at most 256 images"):
        tiny.chat([say(*[IMAGE] * 257)])


def test_truncation_drops_images_with_their_turns(tiny):
    turns = [[say(picture(70, 50, seed), "ba"), say("ke", role="assistant")] for seed in range(8)]
    messages = [*(message for turn in turns for message in turn), say(IMAGE, "di")]
    cut = tiny.chat(messages, truncate=True, logprobs=1, **GREEDY)
    assert cut.dropped_messages > 0
    assert cut.logprobs == tiny.chat(messages[cut.dropped_messages :], logprobs=1, **GREEDY).logprobs


def test_a_template_that_knows_only_text():
    model = rl.LanguageModel(build("internvl"), chat_template="{{ 'user: ' + messages[0].content }}")
    assert model.render([say("ba", picture(9, 9), "ke")]) == f"user: ba<img>{'<IMG_CONTEXT>' * 4}</img>\nke"


def test_a_template_that_leaves_an_image_out():
    model = rl.LanguageModel(build("llava"), chat_template="{{ messages[-1].content }}")
    with pytest.raises(rl.Error, match="shows 0 of the 1 images"):
        model.render([say(IMAGE), say("ba")])


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("idefics3", "idefics3"),
        ("llava-next", "llava_next"),
        ("gemma3", "gemma3"),
        ("gemma4-e2b", "google-gemma-4-31B-it"),
        ("qwen2.5-vl", "qwen2_5_vl"),
        ("qwen3-vl", "qwen3_vl"),
        ("qwen3.5", "Qwen3.5-4B"),
    ],
)
def test_published_templates_keep_text_and_images_in_order(shared_data, name, template):
    source = (shared_data / "chat-templates" / f"{template}.jinja").read_text()
    model = rl.LanguageModel(build(name), chat_template=source)
    messages = [say("alpha", role="system"), say(IMAGE, "beta"), say("gamma", role="assistant"), say("delta")]
    assert re.search(r"alpha.*image.*beta.*gamma.*delta", model.render(messages), re.DOTALL)
    assert "delta" in model.render([{"role": "user", "content": "delta"}])


def test_an_image_beside_tools(tiny):
    call = {"id": "a", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    messages = [say("ba"), {"role": "assistant", "tool_calls": [call]}, say("seen:", IMAGE, role="tool")]
    tools = [{"type": "function", "function": {"name": "look"}}]
    assert re.search(r"look.*seen:<fake_token_around_image>", tiny.render(messages, tools=tools), re.DOTALL)


def test_command_line(tiny, tmp_path):
    IMAGE.save(tmp_path / "a b.png")
    command = [CLI, "chat", build("idefics3"), "--temperature", "0", "--max-tokens", "8", "--json"]

    def run(*arguments):
        return subprocess.run([*command, *arguments], cwd=tmp_path, input="", capture_output=True, text=True)

    expected = tiny.chat([say(IMAGE, IMAGE, "ba")], **GREEDY)
    reply = json.loads(run("--image", "a b.png", "--image", "a b.png", "-p", "ba").stdout)
    assert reply["token_ids"] == expected.token_ids
    absent = run("--image", "absent.png", "-p", "ba")
    assert absent.returncode == 1 and "cannot open absent.png" in absent.stderr
    assert run("--image", "a b.png", "--jsonl", "-").returncode == 2

    arguments = [*map(str, command[1:]), "--image", "a b.png"]
    with pexpect.spawn(str(CLI), arguments, cwd=tmp_path, encoding="utf-8", timeout=120) as terminal:
        terminal.expect("lists the commands")
        for line, answer in [
            ("/image absent.png", "cannot open absent.png"),
            (r"/image 'Ann'\''s cat.png' ", "cannot open Ann's cat.png"),
            (r"/image a\ b.png", "70 x 50"),
            ("ba", f'"prompt_tokens":{expected.usage.prompt_tokens}'),
        ]:
            terminal.expect_exact("> ")
            terminal.sendline(line)
            terminal.expect_exact(answer)
