"""Many requests at once: batches, and asyncio."""

import asyncio
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import rushlight as rl
from tiny_models import build

OPTIONS = dict(max_tokens=5, seed=3, temperature=1, logprobs=1)
TEMPLATE = "{% for message in messages %}{{ message.role }}: {{ message.content }}\n{% endfor %}"
PROMPTS = [f"{number} is" for number in range(300)]
CONVERSATIONS = [[{"role": "user", "content": prompt}] for prompt in PROMPTS[:5]]


@pytest.fixture(scope="module")
def model():
    return rl.LanguageModel(build("llama"), chat_template=TEMPLATE, threads=1)


@pytest.fixture(scope="module")
def slow_model():
    """Its replies outlast any test."""
    from fidelity import SMALL

    return rl.LanguageModel(SMALL, ignore_eos=True, threads=1)


def outcomes(replies):
    return [(reply.text, reply.logprobs, reply.finish_reason) for reply in replies]


def goes_idle():
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.2)
        if time.process_time() - before < 0.005:
            return True
    return False


def test_a_batch_equals_each_request_alone(model):
    prompts = [*PROMPTS, [5, 6, 7]]
    alone = [model.complete(prompt, **OPTIONS) for prompt in prompts]
    assert outcomes(model.complete_batch(iter(prompts), **OPTIONS)) == outcomes(alone)
    alone = [model.chat(messages, **OPTIONS) for messages in CONVERSATIONS]
    assert outcomes(model.chat_batch(CONVERSATIONS, **OPTIONS)) == outcomes(alone)
    assert model.complete_batch([]) == []


@pytest.mark.parametrize(
    ("method", "inputs", "message"),
    [
        ("complete_batch", [*PROMPTS, ""], "input 300: the prompt is empty"),
        ("complete_batch", ["a", None], "input 1: token ids must be"),
        ("complete_batch", "a", "prompts must be a list, not str"),
        ("chat_batch", [*CONVERSATIONS, [{"content": "a"}]], "input 5: message 0: role is missing"),
        ("chat_batch", [*CONVERSATIONS, []], "input 5: a conversation needs"),
    ],
)
def test_a_bad_input_is_named_before_any_work(slow_model, method, inputs, message):
    with pytest.raises(rl.Error, match=message):
        getattr(slow_model, method)(inputs)


def test_ctrl_c_cancels_a_whole_batch(slow_model):
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        slow_model.complete_batch(PROMPTS)
    assert goes_idle()


def test_async_requests_equal_plain_ones_and_need_no_executor(model):
    async def streamed(stream):
        deltas = [delta async for delta in stream]
        reply = await stream.finish()
        assert "".join(delta.text for delta in deltas) == reply.text
        return reply

    async def main():
        unusable = ThreadPoolExecutor()
        unusable.shutdown()
        asyncio.get_running_loop().set_default_executor(unusable)
        with pytest.raises(rl.Error, match="empty"):
            await model.complete_async([])
        return await asyncio.gather(
            *(model.complete_async(prompt, **OPTIONS) for prompt in PROMPTS[:100]),
            *(streamed(model.complete_stream_async(prompt, **OPTIONS)) for prompt in PROMPTS[100:]),
            model.chat_async(CONVERSATIONS[0], **OPTIONS),
            streamed(model.chat_stream_async(CONVERSATIONS[1], **OPTIONS)),
        )

    expected = model.complete_batch(PROMPTS, **OPTIONS) + model.chat_batch(CONVERSATIONS[:2], **OPTIONS)
    assert outcomes(asyncio.run(main())) == outcomes(expected)


@pytest.mark.parametrize("delay", [0, 0.3])
def test_cancelling_a_task_cancels_its_request(slow_model, delay):
    async def dawdle(stream):
        async for _ in stream:
            await asyncio.sleep(1000)

    async def main():
        stream = slow_model.complete_stream_async("Once")
        tasks = [asyncio.create_task(work) for work in (dawdle(stream), slow_model.complete_async("Twice"))]
        await asyncio.sleep(delay)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        assert (await asyncio.wait_for(stream.finish(), 20)).finish_reason == "cancelled"
        assert goes_idle()

    asyncio.run(main())
