"""Running a server: its settings, who may use it, its limits, its memory and its end."""

import contextlib
import http.client
import json
import random
import re
import shlex
import signal
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from xinference_client import RESTfulClient

import rushlight as rl
from fidelity import SMALL
from manual import example
from server_fixtures import ENCODERS, Server, read_answer, wait_until
from tiny_models import build

COMPLETE = "/v1/completions"
BRIEF = {"prompt": "a", "max_tokens": 2, "ignore_eos": True}
PAGE = "https://app.example"


@pytest.fixture(scope="module")
def tiny():
    return build("llama")


@pytest.fixture(scope="module")
def guarded(tiny, tmp_path_factory):
    keys = tmp_path_factory.mktemp("keys") / "keys"
    keys.write_bytes(b"\xef\xbb\xbf# The team\r\n\r\n file-key \r\n")
    flags = [
        "--api-key",
        "flag-key",
        "--api-key-file",
        keys,
        "--allow-origin",
        PAGE,
        "--allow-host",
        "LLM.example",
    ]
    with Server(tiny, *flags, RUSHLIGHT_API_KEY="environment-key") as server:
        yield server


@pytest.fixture(scope="module")
def plain(tiny):
    with Server(f"org/tiny={tiny}", "--max-body", 100_000) as server:
        yield server


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def answer_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return read_answer(response)


@contextlib.contextmanager
def half_sent(server, body):
    """A request that the server has taken up, and whose body it waits for."""
    with server.connect() as connection:
        connection.sendall(
            b"POST /v1/completions HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
        )
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        yield connection


def test_keys(guarded):
    for key in ("flag-key", "file-key", "environment-key"):
        for headers in (bearer(key), {"x-api-key": key}):
            assert guarded.ask("/v1/models", headers=headers).status == 200
    for headers in ({}, bearer(""), bearer("flag-ke"), bearer("# The team")):
        assert guarded.ask(COMPLETE, BRIEF, headers=headers).status == 401
    statuses = {path: guarded.ask(path).status for path in ("/", "/health", "/openapi.json", "/metrics")}
    assert statuses == {"/": 200, "/health": 200, "/openapi.json": 200, "/metrics": 401}
    assert len(RESTfulClient(guarded.url, api_key="file-key").list_models()) == 1


def test_keys_share_no_prefixes(guarded):
    def cached(key, **fields):
        answer = guarded.call(
            COMPLETE, BRIEF | {"prompt": list(range(10, 140))} | fields, headers=bearer(key)
        )
        return answer["usage"]["prompt_tokens_details"]["cached_tokens"] > 0

    assert [cached("flag-key"), cached("flag-key"), cached("file-key")] == [False, True, False]
    assert not any(cached("environment-key", cache_key=guess) for guess in ("1", "1:", "2:"))


def test_the_log_holds_no_prompts_and_no_keys(tiny):
    with Server(f"tiny={tiny}", "--api-key", "secret-key") as server:
        for path, fields in [
            (COMPLETE, {}),
            (COMPLETE, {"secret": 1}),
            (COMPLETE, {"model": "secret"}),
            ("/secret?secret", {}),
        ]:
            server.ask(path, BRIEF | {"prompt": "secret"} | fields, headers=bearer("secret-key"))
        server.ask(COMPLETE, BRIEF, headers=bearer("wrong-secret"))
        server.process.terminate()
        assert server.process.wait() == 0
    log = "".join(server.log)
    assert "secret" not in log
    assert sorted(re.findall(r" (\d{3}) \d+\.\d+s", log)) == ["200", "400", "401", "404", "404"]
    assert re.search(r"model=tiny in=\d+ out=2", log)


def test_by_default_no_other_site_gets_in(plain):
    for headers in (
        {"Origin": PAGE},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "app.example"},
    ):
        for method in ("POST", "OPTIONS"):
            answer = plain.ask(COMPLETE, BRIEF, method, headers)
            assert answer.status == 403 and "Access-Control-Allow-Origin" not in answer.headers
    for headers in ({"Origin": plain.url}, {"Host": "localhost:80"}, {"Host": "[::1]:80"}):
        plain.call(COMPLETE, BRIEF, headers=headers)
    assert plain.ask("/v1/models", {"model_name": SMALL}).status == 403
    assert plain.ask("/v1/models/org/tiny", method="DELETE").status == 403
    assert plain.ask(COMPLETE, BRIEF | {"model": SMALL}).status == 404


def test_listed_origins_and_hosts(guarded):
    answer = guarded.ask(COMPLETE, method="OPTIONS", headers={"Origin": PAGE})
    assert (answer.status, answer.headers["Access-Control-Allow-Origin"]) == (204, PAGE)
    assert "Authorization" in answer.headers["Access-Control-Allow-Headers"]
    assert (
        guarded.ask(COMPLETE, BRIEF, headers={"Origin": PAGE}).headers["Access-Control-Allow-Origin"] == PAGE
    )
    assert guarded.ask("/health", headers={"Origin": PAGE + ".net"}).status == 403
    guarded.call("/health", headers={"Host": "llm.example:443"})


@pytest.mark.parametrize(
    ("flags", "environment", "words"),
    [
        (["--host", "0.0.0.0"], {}, "status 1.*needs --api-key"),
        (["--api-key", ""], {}, "status 2.*API key"),
        ([], {"RUSHLIGHT_API_KEY": " "}, "status 2.*holds no API key"),
        (["--allow-origin", "app.example"], {}, "status 2.*allow_origin"),
        (["--max-requests", "0"], {}, "status 2.*max_requests"),
        (["--set", "other.seed=1"], {}, "status 2.*no model has that name"),
        (["--set", "tiny.sead=1"], {}, 'tiny: .*"sead"'),
        (["--memory", "1KB"], {}, "tiny: .*memory budget"),
    ],
)
def test_wrong_settings(tiny, flags, environment, words):
    with pytest.raises(RuntimeError, match=words), Server(f"tiny={tiny}", *flags, **environment):
        pass


def test_a_config_file_lies_under_the_flags(tiny, tmp_path):
    (tmp_path / "weights").symlink_to(tiny)
    models = {"one": {"model": "weights", "max_tokens": 1}, "two": "weights"}
    config = {
        "models": models,
        "max_tokens": 5,
        "ignore_eos": True,
        "max_requests": 3,
        "api_key": "old",
        "default_model": "one",
    }
    path = tmp_path / "config.json"
    path.write_text("\ufeff" + json.dumps(config, indent=1), newline="\r\n")
    with Server("--max-tokens", 2, "--api-key", "new", "--config", path) as server:
        for name, tokens in {"one": 1, "two": 2, "gpt-4": 1}.items():
            answer = server.call(COMPLETE, {"model": name, "prompt": "a"}, headers=bearer("new"))
            assert answer["usage"]["completion_tokens"] == tokens
        assert "rushlight_queue_capacity 3" in server.call("/metrics", headers=bearer("new"))
        assert server.ask("/metrics", headers=bearer("old")).status == 401


def test_the_manuals_unit_and_config(tmp_path):
    (tmp_path / "server.json").write_text(example("docs/server.md", "json", '"models"'))
    (tmp_path / "keys").write_text("a-key\n")
    command = re.search("^ExecStart=(.*)", example("docs/server.md", "ini"), re.MULTILINE)[1]
    _, _, *flags = shlex.split(re.sub("/etc/rushlight|%d", str(tmp_path), command))
    with Server(*flags) as server, openai.OpenAI(base_url=f"{server.url}/v1", api_key="a-key") as client:
        assert [openai.types.Model.model_validate(m.to_dict()).id for m in client.models.list()] == [
            "chat",
            "search",
        ]
        assert len(client.embeddings.create(model="search", input="a").data[0].embedding) == 384


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"nonsense\r\n\r\n", 400),
        (b"GET /nowhere HTTP/1.1\r\n\r\n", 404),
        (b"GET /../openapi.json HTTP/1.1\r\n\r\n", 404),
        (b"GET /v1/models/org%2Ftiny HTTP/1.0\r\n\r\n", 200),
        (b"GET /v1/models/%FF HTTP/1.1\r\n\r\n", 404),
        (b"GET /tokenize HTTP/1.1\r\n\r\n", 405),
        (b"GET /health HTTP/1.1\r\nCookie: " + b"a" * 40_000 + b"\r\n\r\n", 431),
        (b"POST /tokenize HTTP/1.1\r\nContent-Length: 100001\r\n\r\n", 413),
        (b"POST /tokenize HTTP/1.1\r\nContent-Encoding: gzip\r\nContent-Length: 2\r\n\r\n{}", 415),
        (b"POST /tokenize HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfffff\r\n", 413),
        (
            b"POST /tokenize HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
            b'9\r\n{"input":\r\n4\r\n"a"}\r\n0\r\n\r\n',
            200,
        ),
    ],
    ids=lambda value: repr(value)[:60],
)
def test_http(plain, request_bytes, status):
    with plain.connect() as connection:
        connection.sendall(request_bytes)
        answer = answer_on(connection)
    assert answer.status == status and ("error" in answer.body) == (status != 200)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "not valid JSON"),
        (b"{}\n{}", "line 2"),
        (b"[]", "must be a JSON object"),
        (b'{"input": "\xff"}', "not valid JSON"),
        (b"[" * 50_000, "128 levels"),
    ],
    ids=["empty", "two", "list", "latin", "deep"],
)
def test_bad_bodies(plain, body, words):
    answer = plain.ask("/tokenize", body)
    assert answer.status == 400 and words in answer.message


def test_no_change_to_a_request_is_a_server_error(plain):
    text, call = (
        {"type": "text", "text": "a"},
        {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"},
    )
    blocks = [
        text,
        {"type": "tool_use", "id": "c", "name": "f", "input": {}},
        {"type": "thinking", "thinking": "t"},
        {"type": "tool_result", "tool_use_id": "c", "content": [text]},
    ]
    function = {"type": "function", "name": "f"}
    requests = {
        COMPLETE: {
            "prompt": [[5, 6]],
            "logprobs": 1,
            "n": 2,
            "stream": True,
            "stream_options": {"include_usage": True},
        },
        "/v1/chat/completions": {
            "messages": [{"role": "user", "content": [text]}],
            "chat_template_kwargs": {"a": 1},
            "reasoning_effort": "low",
            "response_format": {"type": "json_schema", "json_schema": {"schema": {}}},
        },
        "/v1/messages": {
            "system": [text],
            "messages": [{"role": "user", "content": blocks}],
            "tools": [{"name": "f", "input_schema": {}}],
            "tool_choice": {"type": "tool", "name": "f"},
        },
        "/v1/responses": {
            "input": [
                {"role": "user", "content": [text]},
                {"type": "reasoning", "summary": [text]},
                call,
                {"type": "function_call_output", "call_id": "c", "output": "o"},
            ],
            "tools": [{"type": "namespace", "name": "n", "tools": [function]}],
            "tool_choice": function,
        },
    }
    oddities = [None, True, -1, 1.5, 2**63, "", "user", [], [[]], [None], ["a"], {}, {"type": "text"}]
    generator = random.Random(0)

    def changed(value):
        if not value or not isinstance(value, dict | list) or generator.random() < 0.2:
            return generator.choice(oddities)
        copy = value.copy()
        key = generator.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
        copy[key] = changed(copy[key])
        return copy

    statuses = set()
    for path, body in requests.items():
        for _ in range(200):
            given = changed(body)
            answer = plain.ask(path, (given if isinstance(given, dict) else {}) | {"max_tokens": 1})
            assert answer.status in (200, 400), (given, answer.body)
            statuses.add(answer.status)
    assert statuses == {200, 400}


def test_the_playground_is_served_whole(plain):
    page = plain.ask("/")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    types = {
        plain.ask(f"/{name}").headers.get_content_type()
        for name in re.findall(r'(?:src|href)="(\w+\.\w+)"', page.body)
    }
    assert types >= {"text/css", "text/javascript", "image/svg+xml"}


def test_metrics_count_tokens(tiny):
    with Server(f"tiny={tiny}") as server:
        usages = [server.call(COMPLETE, BRIEF | {"prompt": list(range(10, 140))})["usage"] for _ in range(2)]
        wait_until(lambda: server.metric("requests_total", route=COMPLETE, status="200") == 2)
        names = ["prompt_tokens_total", "completion_tokens_total", "time_to_first_token_seconds_count"]
        assert [server.metric(name, model="tiny") for name in names] == [260, 4, 2]
        assert server.metric("cached_tokens_total") == usages[1]["prompt_tokens_details"]["cached_tokens"] > 0
        assert 0 < server.metric("kv_used_bytes") < server.metric("kv_capacity_bytes")


@pytest.mark.parametrize("stream", [False, True])
def test_a_full_queue_recovers_when_its_clients_leave(stream):
    # The memory holds one long prompt, so that the second waits.
    long = {"prompt": [7] * 1000, "n": 2, "ignore_eos": True, "stream": stream}
    memory = rl.inspect(SMALL, context=1900).memory
    with Server(
        SMALL, "--max-requests", 2, "--context", 1900, "--memory", memory.weights + memory.kv
    ) as server:
        client = server.send(COMPLETE, long)
        wait_until(lambda: server.metric("sequences_running") == server.metric("sequences_queued") == 1)
        for prompt in ("a", ["a"]):
            answer = server.ask(COMPLETE, BRIEF | {"prompt": prompt})
            assert (answer.status, answer.headers["Retry-After"]) == (429, "1")
        server.call("/health")
        client.close()
        wait_until(lambda: server.metric("requests_total", status="499") == 1)
        wait_until(
            lambda: not any(map(server.metric, ("queue_used", "sequences_running", "sequences_queued")))
        )
        assert server.metric("completion_tokens_total") < 900
        server.call(COMPLETE, BRIEF)


def test_slow_clients_and_too_many(tiny):
    with Server(tiny, "--client-timeout", 1) as server, server.connect() as connection:
        connection.sendall(b"POST /tokenize HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")
        assert answer_on(connection).status == 408
    with Server(tiny, "--max-connections", 1) as server, half_sent(server, b"{}"), server.connect() as second:
        assert answer_on(second).status == 503


def test_sigterm_lets_requests_finish(tiny):
    body = json.dumps(BRIEF).encode()
    with Server(tiny, "--drain-timeout", 600) as server, server.connect() as idle:
        with half_sent(server, body) as busy:
            server.process.terminate()
            assert idle.recv(1) == b""
            busy.sendall(body)
            answer = answer_on(busy)
        assert (answer.body["usage"]["completion_tokens"], answer.headers["Connection"]) == (2, "close")
        assert server.process.wait() == 0


def test_a_stream_that_outlasts_the_drain_is_told():
    with Server(SMALL, "--drain-timeout", 0) as server:
        with openai.OpenAI(base_url=f"{server.url}/v1", api_key="none") as client:
            stream = client.chat.completions.create(
                model=SMALL,
                messages=[{"role": "user", "content": "Hi"}],
                stream=True,
                extra_body={"ignore_eos": True},
            )
            server.process.send_signal(signal.SIGINT)
            with pytest.raises(openai.APIError, match="shutting down"):
                list(stream)
        assert server.process.wait() == 0


def test_models_take_turns_in_a_small_budget(tiny):
    need = rl.inspect(tiny).memory
    budget = int(2.5 * (need.weights + need.kv))
    asked = BRIEF | {"temperature": 0, "max_tokens": 8}
    with Server(*(f"{name}={tiny}" for name in "abc"), "--memory", budget) as server:

        def use(name):
            return server.call(COMPLETE, asked | {"model": name})["choices"][0]["text"]

        def loaded():
            return "".join(model["id"] for model in server.call("/v1/models")["data"] if model["loaded"])

        assert loaded() == "ab"
        expected = use("a")
        wait_until(lambda: server.metric("requests_total", route=COMPLETE) == 1)
        assert (use("c"), loaded()) == (expected, "ac")
        with ThreadPoolExecutor(8) as pool:
            assert set(pool.map(use, random.Random(0).choices("abc", k=60))) == {expected}
        assert server.metric("model_memory_bytes") <= budget


def test_loading_and_unloading_as_in_xinference(tiny):
    with Server("--manage-models") as server:
        client = RESTfulClient(server.url)
        assert (
            client.launch_model("any", model_path=str(tiny), model_uid="org/tiny", max_tokens=3) == "org/tiny"
        )
        search = client.launch_model(ENCODERS["embedder"], model_type="embedding")
        assert {name: model["model_type"] for name, model in client.list_models().items()} == {
            "org/tiny": "LLM",
            search: "embedding",
        }
        assert (
            client.get_model("org/tiny").generate("a", {"ignore_eos": True})["usage"]["completion_tokens"]
            == 3
        )
        for options, words in [
            ({"model_uid": search}, "already"),
            ({"replica": 2}, "replica"),
            ({"sead": 1}, "sead"),
        ]:
            with pytest.raises(RuntimeError, match=words):
                client.launch_model(str(tiny), **options)
        client.terminate_model("org/tiny")
        assert list(client.list_models()) == [search]
        assert server.ask(COMPLETE, BRIEF | {"model": "org/tiny"}).status == 404
