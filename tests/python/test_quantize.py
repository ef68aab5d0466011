"""`quantize="q4"` against the Q4_K_M files that llama.cpp makes without calibration."""

import json

import numpy as np
import pytest

import rushlight as rl
from fidelity import LARGE, SMALL, divergences, gguf_of, real_text
from gguf_tools import quantize
from test_cli import run
from tiny_models import build, build_gguf, prompt, reference_logits


def weight_bytes(*arguments):
    once = ["--prefill", 1, "--decode", 1, "--repeats", 1]
    return json.loads(run("bench", *arguments, *once, "--json")[0])["weight_bytes"]


@pytest.mark.parametrize(
    ("reference", "tokens"), [(SMALL, 256), pytest.param(LARGE, 512, marks=pytest.mark.release)]
)
def test_q4_is_as_close_as_a_q4_k_m_file_and_about_as_small(reference, tokens):
    """The unquantized logits are our own, which test_fidelity.py holds to those of transformers."""
    file = gguf_of(reference, "Q4_K_M")
    whole = rl.LanguageModel(reference)
    ours, theirs = (
        rl.perplexity(model, real_text(), whole, max_tokens=tokens).against.mean_kl
        for model in (rl.LanguageModel(reference, quantize="q4"), rl.LanguageModel(file))
    )
    assert 0 < ours <= theirs
    assert weight_bytes(reference, "--quantize", "q4") <= 1.05 * weight_bytes(file)


def test_k_quants_are_about_as_close_as_a_q4_k_m_file():
    """The small model is too narrow for most k-quants, and this random one is wide enough."""
    name = "llama-wide"
    ours, theirs = (
        divergences(reference_logits(name), model.logits(prompt(name))).mean()
        for model in (
            rl.LanguageModel(build(name), quantize="q4"),
            rl.LanguageModel(quantize(build_gguf(name), "Q4_K_M")),
        )
    )
    assert ours <= 1.1 * theirs


@pytest.mark.parametrize("name", ["llama", "llama-wide"])
def test_threads_do_not_change_the_weights(name):
    one, three = (rl.LanguageModel(build(name), quantize="q4", threads=count) for count in (1, 3))
    assert np.array_equal(one.logits(prompt(name)), three.logits(prompt(name)))


def test_weights_that_are_quantized_already_stay_as_they_are():
    file, tokens = quantize(build_gguf("llama-wide"), "Q8_0", pure=True), prompt("llama-wide")
    assert np.array_equal(
        rl.LanguageModel(file, quantize="q4").logits(tokens), rl.LanguageModel(file).logits(tokens)
    )
