"""Loaded objects pickle as their reference and options."""

import copy
import math
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rushlight as rl
from fidelity import SMALL
from tiny_models import build

PROMPT = [5, 6, 7]


class Assistant(rl.LanguageModel):
    def __init__(self, notes):
        super().__init__(build("llama"), max_tokens=3, temperature=0)
        self.notes = notes


def reloaded(value):
    return pickle.loads(pickle.dumps(value))


def test_a_model_keeps_its_options_as_they_were_at_load():
    biases = {7: 100.0, 8: -math.inf}
    model = rl.LanguageModel(
        build("llama"), context=64, max_tokens=4, logit_bias=biases, progress=lambda *_: None
    )
    biases[9] = 1000.0
    assert len(pickle.dumps(model)) < 1000
    twin = reloaded(model)
    assert twin.context == 64
    assert twin.complete(PROMPT).token_ids == [7] * 4


def test_relative_paths_work_in_a_process_with_another_working_folder(tmp_path, monkeypatch):
    (tmp_path / "model").symlink_to(build("llama"))
    shutil.copy(build("llama") / "tokenizer.json", tmp_path)
    monkeypatch.chdir(tmp_path)
    model = rl.LanguageModel("model", tokenizer=Path("tokenizer.json"), max_tokens=8, seed=1)
    monkeypatch.chdir("/")
    script = f"""import pickle, sys
model, tokenizer = pickle.load(sys.stdin.buffer)
print(model.complete({PROMPT}).token_ids, tokenizer.encode("a text"))"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script],
        input=pickle.dumps((model, model.tokenizer)),
        env={"PYTHONPATH": str(Path(rl.__file__).parents[1])},
    )
    assert printed.decode() == f"{model.complete(PROMPT).token_ids} {model.tokenizer.encode('a text')}\n"


def test_a_hub_id_stays_a_hub_id():
    tokenizer = rl.Tokenizer(SMALL, revision="main")
    assert str(rl.locate(SMALL)).encode() not in pickle.dumps(tokenizer)
    assert reloaded(tokenizer).encode("Three rivers") == tokenizer.encode("Three rivers")


def test_a_subclass_keeps_its_type_and_attributes():
    model = Assistant(["be brief"])
    twin = reloaded(model)
    assert (type(twin), twin.notes) == (Assistant, ["be brief"])
    assert twin.complete(PROMPT).token_ids == model.complete(PROMPT).token_ids


def test_copies_share_the_weights_but_unpickling_needs_the_files(tmp_path):
    folder = shutil.copytree(build("llama"), tmp_path / "model")
    model = rl.LanguageModel(folder, max_tokens=3, temperature=0)
    model.notes = []
    shutil.rmtree(folder)
    shallow, deep = copy.copy(model), copy.deepcopy(model)
    assert shallow.notes is model.notes and deep.notes is not model.notes
    assert shallow.complete(PROMPT).token_ids == deep.complete(PROMPT).token_ids
    with pytest.raises(rl.Error, match=str(folder)):
        reloaded(model)


def test_replies_and_errors_come_back_from_a_worker():
    reply = rl.LanguageModel(build("llama")).complete(PROMPT, max_tokens=3, logprobs=2)
    assert reloaded(reply) == reply
    error = reloaded(rl.Error("no such model"))
    assert (type(error), str(error)) == (rl.Error, "no such model")
