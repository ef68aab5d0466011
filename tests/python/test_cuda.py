"""The CUDA back end from the outside, with the shim's build of the module in place of a GPU."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import rushlight as rl
from fidelity import divergences, log_softmax
from test_encoder_families import worst_error
from tiny_encoders import ENCODERS, build_encoder
from tiny_models import FAMILIES, build, prompt, reference_logits

ROOT = Path(__file__).resolve().parents[2]
SHIM = ROOT / "build" / "cuda-shim"
GREEDY = dict(temperature=0, ignore_eos=True)

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the CUDA back end is built only on Linux"),
    pytest.mark.filterwarnings("ignore::rushlight.TruncationWarning"),
]


@pytest.fixture(autouse=True)
def shim(monkeypatch):
    monkeypatch.setenv("RUSHLIGHT_CUDA_DIR", str(SHIM))


def in_new_process(script, **environment):
    """Where CUDA has not been started. `path` is a tiny model's."""
    preamble = f"import os, rushlight as rl\npath = {str(build('qwen3'))!r}\n"
    result = subprocess.run(
        [sys.executable, "-c", preamble + textwrap.dedent(script)],
        env=os.environ | {"PYTHONPATH": str(ROOT / "build" / "python")} | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def cases(names, quick):
    return [name if name in quick else pytest.param(name, marks=pytest.mark.release) for name in names]


@pytest.mark.parametrize("name", cases(FAMILIES, {"gpt-oss", "deepseek-v3", "qwen3.5"}))
def test_a_family_agrees_with_transformers(name):
    model, tokens = rl.LanguageModel(build(name), device="cuda"), prompt(name)
    logits = model.logits(tokens)
    assert np.median(divergences(reference_logits(name), logits)[100:]) <= 0.001
    # The later replies start from the prefix cache, and take one token in the kernels for decoding.
    for length in (70, 71, 72):
        (entry,) = model.complete(tokens[:length], max_tokens=1, logprobs=0, **GREEDY).logprobs
        assert entry.logprob == pytest.approx(log_softmax(logits[length - 1])[entry.token_id], abs=0.1)


@pytest.mark.parametrize("name", cases(ENCODERS, {"deberta-v3"}))
def test_an_encoder_agrees_with_sentence_transformers(name):
    embedder = rl.Embedder(build_encoder(name, "embedder"), device="cuda")
    assert embedder.device == "cuda:0"
    assert worst_error(embedder, name, "embedder") <= 0.02


def test_inspect_says_what_it_would_pick():
    found = rl.inspect(build("qwen3"), device="cuda:1")
    assert (found.device, found.backend, found.runs) == ("cuda:1", "cuda", True)
    assert found.device_reason == "Shim GPU 1 passed the self-test, and has 1.00 GB free"
    assert found.memory_budget == pytest.approx(0.8e9, rel=0.01)


def test_auto_takes_the_gpu_only_if_the_model_fits():
    need = rl.inspect(build("qwen3"), device="cuda").memory
    fits = rl.inspect(build("qwen3"), memory=need.weights + need.kv)
    assert (fits.device, fits.runs) == ("cuda:0", True)
    short = rl.inspect(build("qwen3"), memory=need.weights + need.kv - 1)
    assert short.device == "cpu" and "the budget on cuda:0 is" in short.device_reason
    with pytest.raises(rl.Error, match="the model needs .* but the memory budget on cuda:0 is"):
        rl.LanguageModel(build("qwen3"), device="cuda", memory=need.weights)


def test_a_gpu_that_miscalculates_is_not_used():
    script = """
        model = rl.LanguageModel(path)
        print(model.device, model.device_reason)
        try:
            rl.LanguageModel(path, device="cuda")
        except rl.Error as error:
            print(error)
    """
    chosen, refused = in_new_process(script, SHIM_BROKEN="1")
    assert refused.startswith("cannot use cuda: it failed the self-test: a product of Q8_0 weights")
    assert chosen == f"cpu {refused}"


def test_a_fork_works_before_the_first_request_and_is_refused_after_it():
    script = """
        def ask():
            try:
                print(model.complete([9, 8, 7], max_tokens=4, temperature=0).token_ids, flush=True)
            except rl.Error as error:
                print(error, flush=True)

        def ask_in_child():
            global model
            if os.fork() == 0:
                ask()
                del model
                os._exit(0)
            assert os.wait()[1] == 0

        model = rl.LanguageModel(path, device="cuda")
        ask_in_child()
        ask()
        ask_in_child()
        ask()
    """
    expected = rl.LanguageModel(build("qwen3"), device="cpu").complete([9, 8, 7], max_tokens=4, temperature=0)
    early, parent, late, again = in_new_process(script)
    assert early == parent == again == str(expected.token_ids)
    assert "forked after its parent used it" in late


def test_a_model_goes_on_after_running_out_of_memory(monkeypatch):
    model = rl.LanguageModel(build("qwen3"), device="cuda")
    with monkeypatch.context() as crowded:
        crowded.setenv("SHIM_MEMORY", "500000")
        with pytest.raises(rl.Error, match=r"out of memory: .*B more are needed, and .*B of its 500.0 kB"):
            model.logits(prompt("qwen3")[:5])
    assert divergences(reference_logits("qwen3")[:5], model.logits(prompt("qwen3")[:5])).max() <= 0.001


@pytest.mark.parametrize(
    ("device", "words"),
    [
        ("metal", "no Metal back end"),
        ("cuda:2", "cannot use cuda:2: the number of GPUs here is 2"),
        *((text, "device must be") for text in ("cuda:", "cuda:-1", "cuda:64", "cuda:0 ", "cuda0")),
    ],
)
def test_a_device_that_is_not_here_is_an_error(device, words):
    with pytest.raises(rl.Error, match=words):
        rl.LanguageModel(build("qwen3"), device=device)


def test_without_the_module_the_cpu_is_used(monkeypatch, tmp_path):
    monkeypatch.setenv("RUSHLIGHT_CUDA_DIR", str(tmp_path))
    assert rl.LanguageModel(build("qwen3")).device == "cpu"
    with pytest.raises(rl.Error, match="the CUDA module is not installed"):
        rl.LanguageModel(build("qwen3"), device="cuda")


def test_the_real_module_says_what_it_lacks(tmp_path):
    modules = list((ROOT / "build" / "tests" / "cuda").glob("module-*.so"))
    if not modules:
        pytest.skip("nvcc was not found, so the real module was not compiled")
    for file in (*modules, SHIM / "probe"):
        shutil.copy(file, tmp_path)
    script = "model = rl.LanguageModel(path); print(model.device, model.device_reason)"
    (line,) = in_new_process(script, RUSHLIGHT_CUDA_DIR=str(tmp_path))
    assert line.startswith("cpu cannot use cuda: ")
    assert "needs NVIDIA's driver and cuBLAS: libcu" in line or "cuInit failed" in line
