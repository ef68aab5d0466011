"""What the hub tests share: a mock hub, an empty cache, and a small model."""

import os
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import rushlight as rl
from mock_hub import MockHub, checksum

REPO = "org/model"
WEIGHTS = random.Random(0).randbytes(1_000_000)
MODEL = {
    "config.json": b'{"model_type": "llama"}',
    "generation_config.json": b'{"eos_token_id": 2}',
    "tokenizer.json": b'{"version": "1.0"}',
    "tokenizer_config.json": b"{}",
    "chat_template.jinja": b"",
    "model.safetensors": WEIGHTS,
}
EXTRAS = {"README.md": b"#", "vocab.json": b"[]", "pytorch_model.bin": b"pickle", "onnx/config.json": b"1"}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """The cache folder, which does not exist yet, in an environment with no other hub settings."""
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_", "XDG_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    return tmp_path / "home" / "hub"


@pytest.fixture
def hub(cache, monkeypatch):
    hub = MockHub()
    hub.publish(REPO, MODEL | EXTRAS)
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    yield hub
    hub.close()


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def weights_blob(cache, suffix=""):
    return cache / "models--org--model" / "blobs" / (checksum("model.safetensors", WEIGHTS) + suffix)


def leave_partial(cache, data):
    weights_blob(cache).parent.mkdir(parents=True)
    weights_blob(cache, ".incomplete").write_bytes(data)


def cut(size, hang=False):
    return lambda reply: replace(reply, cut_at=size, hang=hang)


def start_python(code):
    environment = os.environ | {"PYTHONPATH": str(Path(rl.__file__).parents[1])}
    command = [sys.executable, "-c", f"import rushlight as rl\n{code}"]
    return subprocess.Popen(
        command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def run_python(code):
    return start_python(code).communicate(timeout=30)[0]
