"""A real `rushlight serve` on a free port of loopback."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

from prometheus_client.parser import text_string_to_metric_families

PROGRAM = Path(__file__).resolve().parents[2] / "build" / "rushlight"
PATIENCE = 300  # Seconds. Only a test that fails waits this long.
ENCODERS = {
    "embedder": "sentence-transformers/all-MiniLM-L6-v2",
    "reranker": "cross-encoder/ms-marco-MiniLM-L6-v2",
    "classifier": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "tagger": "dslim/bert-base-NER",
}


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: Any  # Parsed, if it is JSON.

    @property
    def message(self):
        return self.body["error"]["message"]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def read_answer(response):
    body = response.read()
    is_json = body and response.headers["Content-Type"] == "application/json"
    return Answer(response.status, response.headers, json.loads(body) if is_json else body.decode())


class Server:
    """Takes the command's arguments, and more variables for its environment."""

    def __init__(self, *arguments, **environment):
        command = [PROGRAM, "serve", *map(str, arguments), "--port", "0"]
        inherited = {name: value for name, value in os.environ.items() if name != "RUSHLIGHT_API_KEY"}
        self.process = subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, env=inherited | environment
        )
        self.log = []
        for line in self.process.stderr:
            self.log.append(line)
            if line.startswith("listening on "):
                break
        else:
            raise RuntimeError(f"status {self.process.wait()}: {''.join(self.log)}")
        self.url = line.split()[-1]
        self.port = int(self.url.rpartition(":")[2])
        self._reader = threading.Thread(target=self.log.extend, args=[self.process.stderr])
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        self.process.stderr.close()

    def send(self, path, body=None, method=None, headers=None):
        """Returns the connection, without waiting for the answer. A body is bytes, or else sent as JSON."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection.request(method or ("GET" if body is None else "POST"), path, payload, headers or {})
        return connection

    def ask(self, *request, **options):
        with contextlib.closing(self.send(*request, **options)) as connection:
            return read_answer(connection.getresponse())

    def call(self, *request, **options):
        """The body of an answer that must be a success."""
        answer = self.ask(*request, **options)
        assert answer.status == 200, answer.body
        return answer.body

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)

    def metric(self, name, **labels):
        """The sum of the samples that have those labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.call("/metrics"))
            for sample in family.samples
            if sample.name == f"rushlight_{name}" and labels.items() <= sample.labels.items()
        )
