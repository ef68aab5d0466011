"""Many requests: generated from the schema, and mixed and abandoned."""

import json
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from server_fixtures import ENCODERS, PATIENCE, Server, wait_until
from tiny_models import build

pytestmark = pytest.mark.release


def test_schemathesis(tmp_path):
    # Left out are the checks that every request which fits the schema is taken, as no unknown model's is,
    # and that every other is refused, as one with a null is not.
    checks = "positive_data_acceptance,negative_data_rejection"
    models = [f"{name}={model}" for name, model in (ENCODERS | {"tiny": build("llama")}).items()]
    with Server(*models, "--default-model", "tiny", "--max-tokens", 4, "--api-key", "key") as server:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        command += ["--checks", "all", "--exclude-checks", checks, "--header", "Authorization: Bearer key"]
        command += ["--request-timeout", str(PATIENCE), "--max-response-time", str(PATIENCE)]
        command += ["--suppress-health-check", "all"]
        subprocess.run([*command, "--max-examples", "30", "--seed", "1"], cwd=tmp_path, check=True)


def request_for(number):
    generator = random.Random(number)
    text = " ".join(map(str, generator.choices(range(1000), k=generator.randint(1, 12))))
    messages = [{"role": "user", "content": text}]
    reply = {"max_tokens": generator.randint(1, 24), "stream": generator.random() < 0.5}
    return generator.choice(
        [
            ("/v1/chat/completions", reply | {"messages": messages, "n": 2, "logprobs": True}),
            ("/v1/chat/completions", reply | {"messages": messages, "regex": f"[a-z]+{number}"}),
            ("/v1/completions", reply | {"prompt": text}),
            ("/v1/responses", reply | {"input": text}),
            ("/v1/messages", reply | {"messages": messages}),
            ("/v1/embeddings", {"input": text}),
            ("/v1/rerank", {"query": "7", "documents": [text]}),
        ]
    )


def test_ten_thousand_requests_leave_memory_flat():
    models = [build("llama"), ENCODERS["embedder"], ENCODERS["reranker"]]
    with Server(*models, "--prefix-memory", "4MB", "--quiet") as server:

        def run(number):
            path, body = request_for(number)
            if number % 10:
                answer = server.call(path, body)
                if body.get("stream"):
                    last = answer.rpartition("data: ")[2].strip()
                    assert last == "[DONE]" or json.loads(last)["type"] in (
                        "message_stop",
                        "response.completed",
                        "response.incomplete",
                    )
                return
            connection = server.send(
                path,
                body | {"max_tokens": 4000, "ignore_eos": "regex" not in body} if "stream" in body else body,
            )
            if body.get("stream"):
                connection.getresponse().close()
            connection.close()

        process, sizes = psutil.Process(server.process.pid), []
        descriptors = process.num_fds()
        for start in range(0, 10_000, 1000):
            with ThreadPoolExecutor(16) as pool:
                list(pool.map(run, range(start, start + 1000)))
            wait_until(lambda: server.metric("queue_used") == server.metric("sequences_running") == 0)
            sizes.append(process.memory_info().rss / 1e6)
        print("MB after each thousand:", *(f"{size:.1f}" for size in sizes))
        assert sizes[-1] - sizes[4] < 5
        wait_until(lambda: process.num_fds() == descriptors)
        assert set(re.findall(r'status="(\d+)"', server.call("/metrics"))) == {"200", "499"}
        assert server.metric("requests_total", status="499") > 500
