"""Two replicas behind sglang-router, started with the manual's command."""

import contextlib
import json
import os
import shlex
import socket
import subprocess
import sys
import urllib.error
import urllib.request

import pytest

from fidelity import SMALL, real_text
from manual import example
from server_fixtures import Server, wait_until

pytestmark = pytest.mark.release


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


def call(url, body=None):
    request = urllib.request.Request(
        url, body and json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(request, timeout=300) as response:
        return json.load(response)


def healthy_replicas(url):
    with contextlib.suppress(OSError):
        return sum(worker["is_healthy"] for worker in call(f"{url}/workers")["workers"])


@contextlib.contextmanager
def router(replicas):
    port = free_port()
    ports = {"8081": replicas[0].port, "8082": replicas[1].port, "8080": port, "29000": free_port()}
    words = shlex.split(example("docs/scaling.md", "sh", "launch_router").replace("\\\n", ""))
    command = [":".join(str(ports.get(part, part)) for part in word.split(":")) for word in words[1:]]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([sys.executable, *command], env=os.environ | {"HF_HUB_OFFLINE": "1"}) as process:
        try:
            wait_until(lambda: process.poll() is not None or healthy_replicas(url) == len(replicas))
            yield url
        finally:
            process.kill()


@pytest.fixture
def cluster():
    """The router's address, and its replicas."""
    with Server(f"chat={SMALL}") as first, Server(f"chat={SMALL}") as second, router([first, second]) as url:
        yield url, [first, second]


def ask(url, messages):
    """Adds the answer to `messages`, and returns the usage."""
    body = {"model": "chat", "messages": messages, "temperature": 0, "max_tokens": 4}
    answer = call(f"{url}/v1/chat/completions", body)
    messages.append({"role": "assistant", "content": answer["choices"][0]["message"]["content"]})
    return answer["usage"]


def test_conversations_stay_on_their_replicas_and_outlive_one(cluster):
    url, replicas = cluster
    openings = [real_text()[start : start + 300] for start in range(0, 6000, 1000)]
    conversations = [[{"role": "user", "content": text}] for text in openings]
    lengths = [ask(url, messages)["prompt_tokens"] for messages in conversations]
    # Only the replica that had a conversation's last turn has it cached. The order defeats round robin.
    for index in (0, 2, 4, 1, 3, 5, 5, 0, 0, 3):
        conversations[index].append({"role": "user", "content": "Go on."})
        usage = ask(url, conversations[index])
        assert usage["prompt_tokens_details"]["cached_tokens"] >= lengths[index]
        lengths[index] = usage["prompt_tokens"]

    busier = max(replicas, key=lambda replica: replica.metric("prompt_tokens_total"))
    busier.process.kill()
    busier.process.wait()
    for messages in conversations:
        messages.append({"role": "user", "content": "Go on."})
        assert ask(url, messages)["completion_tokens"] > 0


def test_bad_requests_take_no_replica_out(cluster):
    url, _ = cluster
    for _ in range(30):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            call(f"{url}/v1/completions", {"model": "absent", "prompt": "Hi"})
    assert ask(url, [{"role": "user", "content": "Hi"}])["completion_tokens"] > 0


def test_the_fields_that_it_adds_change_no_answer(cluster):
    url, (replica, _) = cluster
    for path, fields, result in [
        (
            "/v1/chat/completions",
            {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 4},
            "choices",
        ),
        ("/v1/completions", {"prompt": "1, 2, 3,", "max_tokens": 4}, "choices"),
        ("/v1/responses", {"input": "Hi", "max_output_tokens": 16}, "output"),
    ]:
        body = {"model": "chat", "temperature": 0, **fields}
        (routed,), (direct,) = call(url + path, body)[result], replica.call(path, body)[result]
        assert routed | {"id": None} == direct | {"id": None}
