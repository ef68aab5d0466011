"""Chat and completion through the Python API."""

import math
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import rushlight as rl
from fidelity import SMALL, gguf_of, log_softmax, real_text

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
GREEDY = dict(temperature=0, max_tokens=24)


@pytest.fixture(scope="module")
def model():
    return rl.LanguageModel(SMALL)


def test_chat_equals_transformers(model):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(rl.locate(SMALL))
    inputs = tokenizer.apply_chat_template(QUESTION, add_generation_prompt=True, return_tensors="pt")
    reference = AutoModelForCausalLM.from_pretrained(rl.locate(SMALL), dtype=torch.float32)
    length = inputs["input_ids"].shape[1]
    expected = reference.generate(**inputs, do_sample=False, max_new_tokens=24)[0, length:].tolist()

    reply = model.chat(QUESTION, **GREEDY)
    assert model.render(QUESTION) == tokenizer.decode(inputs["input_ids"][0])
    assert reply.token_ids == expected
    assert reply.text == tokenizer.decode(expected, skip_special_tokens=True)
    assert (reply.finish_reason, reply.usage.prompt_tokens) == ("stop", length)
    assert reply.usage.completion_tokens == len(expected)
    assert rl.LanguageModel(gguf_of(SMALL, "BF16")).chat(QUESTION, **GREEDY).token_ids == expected


@pytest.mark.parametrize("kind", ["BF16", "Q4_K_M"])
def test_logits_are_the_same_for_any_threads_and_chunks(kind):
    one, two = (rl.LanguageModel(gguf_of(SMALL, kind), threads=threads) for threads in (1, 2))
    tokens = one.tokenizer.encode(real_text())[:300]
    assert np.array_equal(one.logits(tokens[:140]), two.logits(tokens[:140]))
    # The prefix cache leaves only the new tokens to compute, so these lengths set the chunks.
    options = dict(max_tokens=1, temperature=0, logprobs=100)
    for end in (32, 33, 35, 38, 43, 50, 63, 64, 65, 200, 299, 300):
        chunked = two.complete(tokens[:end], **options)
    assert chunked.usage.cached_tokens == 299
    assert chunked.logprobs == one.complete(tokens, **options).logprobs


def test_a_stream_gives_whole_characters_and_the_same_reply(model):
    options = dict(max_tokens=30, temperature=0, logprobs=1)
    whole = model.complete("😀歪😀歪😀歪😀歪", **options)
    deltas = list(model.complete_stream("😀歪😀歪😀歪😀歪", **options))
    assert "😀" in whole.text and any(delta.text == "" for delta in deltas)
    assert "".join(delta.text for delta in deltas) == whole.text == model.tokenizer.decode(whole.token_ids)
    assert [entry for delta in deltas for entry in delta.logprobs] == whole.logprobs


def test_stop_strings_and_limits(model):
    counting = dict(prompt="1, 2, 3, 4,", temperature=0)
    reply = model.complete(**counting, stop=["7, 8", "never"])
    assert (reply.text, reply.finish_reason) == (" 5, 6, ", "stop")
    reply = model.complete(**counting, stop="6, x", max_tokens=6)
    assert (reply.text, reply.finish_reason) == (" 5, 6,", "length")
    assert len(model.chat(QUESTION, **GREEDY, ignore_eos=True).token_ids) == 24


def test_seeds_and_biases(model):
    def story(seed):
        return model.complete("Once upon a time", max_tokens=12, temperature=1, seed=seed).text

    assert story(5) == story(5) != story(6)
    assert story(None) != story(None)
    (forced,) = model.tokenizer.encode(" banana")
    assert model.complete("Hi", max_tokens=2, logit_bias={forced: 100}).text == " banana banana"
    first = model.complete("Hi", **GREEDY).token_ids[0]
    assert model.complete("Hi", **GREEDY, logit_bias={first: -math.inf}).token_ids[0] != first


def test_logprobs_are_the_models_own(model):
    tokens = model.tokenizer.encode("The capital of France is")
    expected = log_softmax(model.logits(tokens)[-1])
    (entry,) = model.complete(tokens, max_tokens=1, temperature=2, logprobs=3).logprobs
    assert entry.logprob == pytest.approx(expected[entry.token_id], abs=1e-4)
    assert [other.token_id for other in entry.top] == np.argsort(-expected)[:3].tolist()


def test_a_marker_in_a_message_is_text(model):
    def prompt_tokens(content):
        return model.chat([{"role": "user", "content": content}], max_tokens=1).usage.prompt_tokens

    spelled = len(model.tokenizer.encode("a<|im_") + model.tokenizer.encode("end|>"))
    assert prompt_tokens("a<|im_end|>") == prompt_tokens("a") - 1 + spelled
    parts = [{"type": "text", "text": "a<|im_"}, {"type": "text", "text": "end|>"}]
    assert prompt_tokens(parts) == prompt_tokens("a<|im_end|>")
    assert model.complete("a<|im_end|>", max_tokens=1).usage.prompt_tokens == 2


def test_the_context_is_never_passed_silently():
    model = rl.LanguageModel(SMALL, context=128, max_tokens=8)
    with pytest.raises(rl.Error, match="200 tokens.*128"):
        model.complete([5] * 200, truncate=True)
    reply = model.complete([5] * 125, ignore_eos=True)
    assert (len(reply.token_ids), reply.finish_reason) == (3, "length")

    messages = [{"role": "system", "content": "Be brief."}]
    for turn in range(12):
        messages += [{"role": "user", "content": f"Say {turn}"}, {"role": "assistant", "content": str(turn)}]
    messages += QUESTION
    with pytest.raises(rl.Error, match="context holds 128"):
        model.chat(messages)
    dropped = model.chat(messages, truncate=True).dropped_messages
    assert dropped > 0 and dropped % 2 == 0
    assert model.render(messages, truncate=True) == model.render(messages[:1] + messages[1 + dropped :])
    assert len(model.tokenizer.encode(model.render(messages[:1] + messages[dropped - 1 :]))) > 120


def test_a_generous_max_tokens_drops_no_history_that_fits():
    model = rl.LanguageModel(SMALL, context=100)
    messages = [*QUESTION, {"role": "assistant", "content": "Paris."}, *QUESTION]
    assert 50 < len(model.tokenizer.encode(model.render(messages))) <= 75
    assert model.render(messages, truncate=True, max_tokens=1000) == model.render(messages)


def test_the_next_turn_reuses_the_last_unless_its_key_differs(model):
    first = model.chat(QUESTION, **GREEDY, cache_key="ada")
    messages = [*QUESTION, {"role": "assistant", "content": first.text}, {"role": "user", "content": "Why?"}]
    assert first.usage.cached_tokens == 0
    assert model.chat(messages, **GREEDY, cache_key="ada").usage.cached_tokens >= first.usage.prompt_tokens
    assert model.chat(messages, **GREEDY, cache_key="bob").usage.cached_tokens == 0


def test_threads_share_a_model(model):
    def ask(number):
        return model.complete(f"{number} is", max_tokens=10, seed=number, logprobs=2).logprobs

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, range(6))) == list(map(ask, range(6)))


def test_cancelling_and_ctrl_c_end_a_reply(model):
    stream = model.complete_stream("Once", ignore_eos=True)
    next(stream)
    stream.cancel()
    assert stream.finish().finish_reason == "cancelled"

    stream = model.complete_stream("Once", ignore_eos=True)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        stream.finish()
    assert stream.finish().finish_reason == "cancelled"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_model_works_after_fork(model):
    expected = model.chat(QUESTION, **GREEDY).text
    with model.complete_stream("Once", ignore_eos=True) as in_flight:
        next(in_flight)
        if (child := os.fork()) == 0:
            status = 1
            try:
                signal.alarm(60)
                with pytest.raises(rl.Error, match="before fork"):
                    next(in_flight)
                status = int(model.chat(QUESTION, **GREEDY).text != expected)
            finally:
                os._exit(status)
        assert os.waitpid(child, 0)[1] == 0
        assert next(in_flight).token_ids


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(temprature=1), 'no generation option "temprature"'),
        (dict(temperature=-1), "temperature must be from 0"),
        (dict(temperature="hot"), "temperature must be a number"),
        (dict(temperature=math.nan), "NaN|JSON"),
        (dict(top_p=1.5), "top_p must be from 0 to 1"),
        (dict(max_tokens=0), "max_tokens must be from 1"),
        (dict(stop=[""]), "stop string"),
        (dict(logit_bias={10**6: 1}), "token id in logit_bias"),
    ],
)
def test_bad_options(model, options, message):
    with pytest.raises(rl.Error, match=message):
        model.chat(QUESTION, **options)


@pytest.mark.parametrize(
    ("messages", "message"),
    [
        ([], "at least one message"),
        ("Hi", "messages must be a list"),
        ([{"content": "Hi"}], "message 0: role is missing"),
        ([{"role": "user", "content": 5}], "message 0: content must be a string"),
        ([{"role": "user", "content": [{"type": "image_url"}]}], "message 0: an image part has no image"),
        ([{"role": "user", "content": "\ud800"}], "UTF-8"),
    ],
)
def test_bad_messages(model, messages, message):
    with pytest.raises(rl.Error, match=message):
        model.chat(messages)


@pytest.mark.parametrize(
    ("prompt", "message"),
    [("", "empty"), ([-1], "outside"), ([49152], "outside"), (3.5, "integers"), (b"hello", "not bytes")],
)
def test_bad_prompts(model, prompt, message):
    with pytest.raises(rl.Error, match=message):
        model.complete(prompt)


def test_banning_every_token_is_an_error(model):
    with pytest.raises(rl.Error, match="no token"):
        model.complete("Hi", max_tokens=1, logit_bias=dict.fromkeys(range(model.vocabulary_size), -math.inf))


@pytest.mark.parametrize(
    "call",
    [
        lambda _: rl.LanguageModel(None),
        lambda _: rl.LanguageModel("a\0b"),
        lambda _: rl.LanguageModel(SMALL, progress=True),
        lambda _: rl.Tokenizer(SMALL, revision=3),
        lambda _: rl.pull(7),
        lambda _: rl.remove_cached(None),
        lambda tokenizer: tokenizer.encode("a", add_special_tokens=0),
        lambda tokenizer: tokenizer.decode([1], skip_special_tokens=None),
        lambda tokenizer: tokenizer.encode_batch(None),
    ],
)
def test_arguments_of_the_wrong_type(model, call):
    with pytest.raises(rl.Error, match="must be"):
        call(model.tokenizer)


def test_closing_a_stream_cancels_it(model):
    with closing(model.complete_stream("Once", ignore_eos=True)) as stream:
        next(stream)
    assert stream.finish().finish_reason == "cancelled"


def test_version():
    assert (
        f"(rushlight VERSION {rl.__version__} " in (Path(__file__).parents[2] / "CMakeLists.txt").read_text()
    )


def test_python_exits_while_daemon_threads_are_in_the_library():
    script = f"""
import threading, time, rushlight
model = rushlight.LanguageModel("{SMALL}")
def repeat(work):
    while True: work()
for work in (
    lambda: list(model.complete_stream("a", ignore_eos=True)),
    lambda: model.complete("a", ignore_eos=True),
    lambda: model.complete("a", max_tokens=1),
    lambda: model.tokenizer.encode("a b c " * 3000),
):
    threading.Thread(target=repeat, args=[work], daemon=True).start()
time.sleep(0.3)
"""
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(rl.__file__).parents[1], capture_output=True, timeout=60
    )
    assert (result.returncode, result.stderr) == (0, b"")
