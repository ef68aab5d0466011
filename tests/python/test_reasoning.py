"""Reasoning is split from the answer in every format, wherever the tokens break."""

import pytest

import rushlight as rl
from scripted_models import CHATML, HELLO, THINKING, Stage, bytewise, every_split, whole

THOUGHT, ANSWER = "2 < 3,\n\nso… </b>", '{"n": "fünf"}'
FORMATS = {
    "Qwen-Qwen3-0.6B": "<think>\n{}\n</think>\n\n{}",
    "Qwen3.5-4B": "{}\n</think>\n\n{}",
    "deepseek-ai-DeepSeek-R1-Distill-Qwen-32B": "{}\n</think>\n\n{}",
    "GLM-4.6": "\n<think>{}</think>\n{}",
    "HuggingFaceTB-SmolLM3-3B": "<think>\n{}\n</think>\n{}",
    "google-gemma-4-31B-it": "<|channel>thought\n{}\n<channel|>{}",
    "mistralai-Ministral-3-14B-Reasoning-2512": "[THINK]{}[/THINK]{}",
    "ibm-granite-granite-3.3-2B-Instruct": "<think>{}</think><response>{}</response>",
    "openai-gpt-oss-120b": (
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}"
    ),
}


@pytest.fixture(params=FORMATS)
def thinker(request, shared_data, tmp_path):
    """A stage with a real template, and a reply as that model writes it."""
    source = (shared_data / "chat-templates" / f"{request.param}.jinja").read_text()
    return Stage(tmp_path, source), FORMATS[request.param].format(THOUGHT, ANSWER)


@pytest.mark.parametrize("constraint", [{}, {"json_schema": {"type": "object"}}], ids=["free", "schema"])
def test_every_split_gives_the_same_parts(thinker, constraint):
    stage, text = thinker
    options = {"enable_thinking": True, **constraint}
    replies = [stage.chat(split(text), **options) for split in (whole, bytewise)]
    replies += stage.complete_each(every_split(text), stage.load().render(HELLO, **options)[-24:], **options)
    for reply in replies:
        assert (reply.reasoning, reply.text, reply.finish_reason) == (THOUGHT, ANSWER, "stop")
        assert reply.parsed == ({"n": "fünf"} if constraint else None)


def test_a_budget_closes_the_thought_and_an_answer_follows(thinker):
    stage, text = thinker
    endless = bytewise(text[: text.index(THOUGHT)] + "x" * 200)
    reply = stage.chat(endless, enable_thinking=True, thinking_budget=8, choices=["yes", "no"])
    assert reply.reasoning in ("x" * 7, "x" * 8)  # A line end may follow the marker.
    assert reply.text in ("yes", "no")
    assert reply.finish_reason == "stop"


@pytest.mark.parametrize(
    ("pieces", "thought"), [(["a", "</th", "x"], "a"), (["a", b"\xe6", b"\xad", b"\xaa", "b"], "a歪")]
)
def test_a_budget_cuts_no_marker_or_character_in_half(tmp_path, pieces, thought):
    reply = Stage(tmp_path, THINKING).chat(pieces, enable_thinking=True, thinking_budget=2)
    assert (reply.reasoning, reply.text, reply.finish_reason) == (thought, "", "stop")


def test_a_budget_goes_with_ignore_eos(tmp_path):
    options = {"thinking_budget": 9, "ignore_eos": True, "max_tokens": 6}
    reply = Stage(tmp_path, THINKING).chat(["<think>a</think>", "b", "</s>", "c"], **options)
    assert (reply.reasoning, reply.text, reply.finish_reason) == ("a", "bc", "length")


def test_a_model_that_stops_in_mid_thought_still_gives_the_constrained_answer(tmp_path):
    reply = Stage(tmp_path, THINKING).chat(["hm"], enable_thinking=True, regex="[0-9]{3}")
    assert reply.reasoning == "hm"
    assert len(reply.text) == 3 and reply.text.isdigit()


@pytest.mark.parametrize(("regex", "answer"), [("[^,]{3}", "abc"), (r"\n +a", "\n  a"), (" a", " a")])
def test_a_regex_does_not_take_the_blank_line_after_the_thought(tmp_path, regex, answer):
    reply = Stage(tmp_path, THINKING).chat(["hm</think>", "\n\n", answer], enable_thinking=True, regex=regex)
    assert (reply.reasoning, reply.text) == ("hm", answer)


def test_inline_reasoning_gets_back_the_marker_that_the_prompt_opened(tmp_path):
    options = {"enable_thinking": True, "inline_reasoning": True, "json_schema": {"type": "array"}}
    reply = Stage(tmp_path, THINKING).chat(["hmm</th", "ink>\n[4]"], **options)
    assert (reply.text, reply.reasoning, reply.parsed) == ("<think>\nhmm</think>\n[4]", "", [4])
    assert reply.raw_text == reply.text


@pytest.mark.parametrize("text", ["<thin", "Write <think> and </think>.", "  indented"])
def test_what_only_looks_like_reasoning_is_text(tmp_path, text):
    for template in (CHATML, THINKING):
        reply = Stage(tmp_path / str(len(template)), template).chat(bytewise(text))
        assert (reply.text, reply.reasoning) == (text, "")


def test_stop_strings_and_limits(tmp_path):
    stage, pieces = Stage(tmp_path, THINKING), ["<think>", "END", " of it", "</think>", "one E", "N", "D two"]
    reply = stage.chat(pieces, stop="END")
    assert (reply.reasoning, reply.text, reply.stop_string) == ("END of it", "one ", "END")
    assert (reply.usage.reasoning_tokens, reply.usage.completion_tokens) == (3, 7)
    reply = stage.chat(pieces, max_tokens=2)
    assert (reply.reasoning, reply.text, reply.finish_reason) == ("END", "", "length")


def test_a_completion_is_raw_unless_it_is_read_as_chat(tmp_path):
    stage = Stage(tmp_path, THINKING)
    assert stage.complete_each([["<think>a</think>b"]])[0].reasoning == "a"
    assert stage.load().complete([1] * 64).text == "<think>a</think>b"


def test_template_variables_come_from_the_request_and_then_the_defaults(tmp_path):
    stage = Stage(tmp_path, "{{ enable_thinking }} {{ a }} {{ b }}")
    model = stage.load(enable_thinking=False, chat_template_kwargs={"a": 1, "b": 2})
    assert model.render(HELLO) == "False 1 2"
    assert model.render(HELLO, enable_thinking=True, chat_template_kwargs={"b": 3}) == "True 1 3"
    assert model.render(HELLO, chat_template_kwargs={"enable_thinking": True}) == "True 1 2"
    with pytest.raises(rl.Error, match="thinking_budget must be"):
        model.chat(HELLO, thinking_budget=-1)
