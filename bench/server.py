"""Times the HTTP server beside llama.cpp's, and beside the same work done in this process.

A short trial picks llama.cpp's settings. The sides then take turns on the same requests, which are new in
each round, and each figure is the median of its rounds.
"""

import argparse
import contextlib
import functools
import http.client
import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import TypeVar

import rushlight as rl
from compare import row, table
from engines import RUSHLIGHT, Command
from fidelity import real_text
from models import model_file
from rushlight.language_model import Messages

CHAT_CLIENTS = 8
EMBEDDING_CLIENTS = 32
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
EMBEDDED_WORDS = 80
# The first of each pair is where the trial starts.
LLAMA_CHOICES = [
    ("--repack", "--no-repack"),
    ("-fa on", "-fa off"),
    ("--no-kv-unified", "--kv-unified"),
    ("--spec-type none", "--spec-type ngram-simple"),
]

Given = TypeVar("Given")
Result = TypeVar("Result")
Chat = Callable[[Messages, rl.GenerationOptions], float]
"""Makes one whole request, and returns when its first text came."""


class Client:
    """Keeps a connection for each thread. It shares the cores with the server, so it parses little."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._local = threading.local()

    def request(self, path: str, body: object = None) -> http.client.HTTPResponse:
        if not hasattr(self._local, "connection"):
            self._local.connection = http.client.HTTPConnection("127.0.0.1", self._port)
        connection: http.client.HTTPConnection = self._local.connection
        payload = None if body is None else json.dumps(body).encode()
        connection.request("POST" if payload else "GET", path, payload, {"Content-Type": "application/json"})
        response = connection.getresponse()
        if response.status != 200:
            raise ConnectionError(f"{path} answered {response.status}: {response.read().decode()}")
        return response

    def chat(self, messages: Messages, options: rl.GenerationOptions) -> float:
        body = {"messages": messages, "stream": True, "stream_options": {"include_usage": True}, **options}
        first, events = None, []
        for line in self.request("/v1/chat/completions", {"model": "model", **body}):
            if line.startswith(b"data: {"):
                events.append(line.removeprefix(b"data: "))
                if first is None and json.loads(events[-1])["choices"][0]["delta"].get("content"):
                    first = time.perf_counter()
        if first is None or json.loads(events[-1])["usage"]["completion_tokens"] != options["max_tokens"]:
            raise RuntimeError(f"a reply was cut short: {events[-1].decode()}")
        return first

    def embed(self, text: str) -> bytes:
        body = {"model": "model", "input": text, "encoding_format": "base64"}
        return self.request("/v1/embeddings", body).read()


@contextlib.contextmanager
def serving(command: Command) -> Iterator[Client]:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    words = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    with tempfile.TemporaryFile() as log, subprocess.Popen(words, stdout=log, stderr=log) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(ConnectionError):
                    Client(port).request("/health").read()
                    break
                time.sleep(0.1)
            else:
                log.seek(0)
                raise RuntimeError(f"{words} failed:\n{log.read()[-2000:].decode(errors='replace')}")
            yield Client(port)
        finally:
            process.kill()


def chat_in_process(model: rl.LanguageModel, messages: Messages, options: rl.GenerationOptions) -> float:
    with model.chat_stream(messages, **options) as stream:
        next(delta for delta in stream if delta.text)
        first = time.perf_counter()
        stream.finish()
    return first


def passages(words: int) -> Iterator[str]:
    """Real text. Each passage begins differently, so no cache holds more than the template's start."""
    text = real_text().split()
    for number in itertools.count():
        start = number * words % (len(text) - words)
        yield f"{number}. {' '.join(text[start : start + words])}"


def at_once(clients: int, work: Callable[[Given], Result], inputs: list[Given]) -> tuple[float, list[Result]]:
    """Inputs per second, and the results. Each client takes its next input when it has had its answer."""
    with ThreadPoolExecutor(clients) as pool:
        start = time.perf_counter()
        results = list(pool.map(work, inputs))
        return len(inputs) / (time.perf_counter() - start), results


@dataclass(frozen=True)
class Workload:
    texts: list[str]
    reply_tokens: int

    def run(self, chat: Chat) -> tuple[float, float]:
        """Requests per second, and the median seconds to the first token."""
        # Every sampling option on which the servers' defaults differ is given.
        options = rl.GenerationOptions(temperature=0.7, top_k=40, top_p=0.9, min_p=0, seed=1)
        options |= {"max_tokens": self.reply_tokens, "ignore_eos": True}

        def wait(text: str) -> float:
            start = time.perf_counter()
            return chat([{"role": "user", "content": f"{text}\n\nExplain this."}], options) - start

        speed, waits = at_once(CHAT_CLIENTS, wait, self.texts)
        return speed, median(waits)


def warmed(chat: Chat) -> Chat:
    """With its weights paged in, and the template's start cached."""
    Workload(["Hello"], 2).run(chat)
    return chat


def best_setting(llama: Command, trial: Workload) -> list[str]:
    """Changes one choice at a time, and keeps the change if it is faster."""

    def speed(setting: list[str]) -> float:
        with serving([*llama, *" ".join(setting).split()]) as client:
            found = trial.run(warmed(client.chat))[0]
        print(f"llama.cpp {' '.join(setting)}: {found:.3f} requests/s", file=sys.stderr)
        return found

    setting = [first for first, _ in LLAMA_CHOICES]
    best = speed(setting), setting
    for first, other in LLAMA_CHOICES:
        setting = [other if choice == first else choice for choice in best[1]]
        best = max(best, (speed(setting), setting))
    return " ".join(best[1]).split()


def chat_rows(path: Path, arguments: argparse.Namespace) -> list[str]:
    threads, words, tokens = arguments.threads, arguments.prompt_words, arguments.reply_tokens
    llama: Command = [arguments.llama_cpp / "llama-server", "-m", path, "-t", threads, "-np", CHAT_CLIENTS]
    llama += ["-c", CHAT_CLIENTS * (2 * words + tokens + 128)]
    trial = Workload(list(itertools.islice(passages(words // 4), CHAT_CLIENTS)), tokens // 4)
    setting = best_setting(llama, trial)

    model, texts = rl.LanguageModel(path, threads=threads), passages(words)
    with (
        serving([RUSHLIGHT, "serve", f"model={path}", "--threads", threads]) as ours,
        serving([*llama, *setting]) as theirs,
    ):
        sides = [warmed(chat) for chat in (ours.chat, theirs.chat, functools.partial(chat_in_process, model))]
        runs: dict[Chat, list[tuple[float, float]]] = {side: [] for side in sides}
        for _ in range(arguments.rounds):
            workload = Workload(list(itertools.islice(texts, arguments.requests)), tokens)
            for side in sides:
                runs[side].append(workload.run(side))
            sides.reverse()
    for name, results in zip(("Rushlight", "llama.cpp", "In process"), runs.values(), strict=True):
        print(name, *(f"{speed:.3f} requests/s, {wait:.2f} s;" for speed, wait in results), file=sys.stderr)

    rows = table(f"{CHAT_CLIENTS} chat clients", "Rushlight", "llama.cpp", "Ratio", "In process", "Ratio")
    for column, title in enumerate(("Requests per second", "Seconds to the first token")):
        server, peer, inside = (median(run[column] for run in results) for results in runs.values())
        beside = [(f"{other:.3f}", f"**{server / other:.2f}x**") for other in (peer, inside)]
        rows.append(row(title, f"{server:.3f}", *itertools.chain(*beside)))
    prompts = (model.render([{"role": "user", "content": text}]) for text in workload.texts)
    length = median(len(model.tokenizer.encode(prompt)) for prompt in prompts)
    return [
        *rows,
        "",
        f"About {length:.0f} tokens in, {tokens} out. llama.cpp ran with `{' '.join(setting)}`.",
    ]


def embedding_rows(arguments: argparse.Namespace) -> list[str]:
    texts = list(itertools.islice(passages(EMBEDDED_WORDS), arguments.texts))
    embedder = rl.Embedder(EMBEDDER, threads=arguments.threads)
    batch, single = [], []
    with serving([RUSHLIGHT, "serve", f"model={EMBEDDER}", "--threads", arguments.threads]) as client:
        embedder.embed(texts[:EMBEDDING_CLIENTS])
        at_once(EMBEDDING_CLIENTS, client.embed, texts[:EMBEDDING_CLIENTS])
        for _ in range(arguments.rounds + 1):
            batch.append(len(texts) * at_once(1, embedder.embed, [texts])[0])
            single.append(at_once(EMBEDDING_CLIENTS, client.embed, texts)[0])
    served, inside = median(single), median(batch)
    rows = table("MiniLM-L6", f"{EMBEDDING_CLIENTS} clients, a text each", "One batch, in process", "Share")
    return [*rows, row("Texts per second", f"{served:.0f}", f"{inside:.0f}", f"**{served / inside:.0%}**")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-cpp", type=Path, required=True, help="the folder with its built programs")
    parser.add_argument("--model", type=Path, help="a GGUF file; by default, SmolLM2-1.7B in Q4_K_M")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--requests", type=int, default=2 * CHAT_CLIENTS, help="chats in a round")
    parser.add_argument("--prompt-words", type=int, default=64)
    parser.add_argument("--reply-tokens", type=int, default=32)
    parser.add_argument("--texts", type=int, default=512, help="embedded in a round")
    arguments = parser.parse_args()
    path = arguments.model or model_file("SmolLM2-1.7B", "Q4_K_M")
    print(*chat_rows(path, arguments), "", sep="\n", flush=True)
    print(*embedding_rows(arguments), sep="\n")


if __name__ == "__main__":
    main()
