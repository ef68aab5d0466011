"""Every family and weight type, as tiny random models, against transformers."""

import numpy as np
import pytest

import rushlight as rl
from fidelity import divergences, log_softmax, transformers_logits
from gguf_tools import quantize
from tiny_models import FAMILIES, build, build_gguf, prompt, reference_logits

LIMIT = 0.001
CASES = [
    (name, kind)
    for name, case in FAMILIES.items()
    for kind in ("safetensors", "gguf")
    if kind == "safetensors" or not case.safetensors_only
]


def path_of(name, kind):
    return build(name) if kind == "safetensors" else build_gguf(name)


def median_divergence(model, name):
    """Over the later half of the prompt, which is past the window and the rope's original length."""
    return np.median(divergences(reference_logits(name), model.logits(prompt(name)))[100:])


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_prefill(name, kind):
    assert median_divergence(rl.LanguageModel(path_of(name, kind)), name) <= LIMIT


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_decoding_step_by_step_equals_prefill(name, kind):
    model = rl.LanguageModel(path_of(name, kind))
    start = prompt(name)[:70]  # Past the length at which LongRoPE changes its factors.
    reply = model.complete(start, max_tokens=130, temperature=1, seed=1, logprobs=0, ignore_eos=True)
    expected = log_softmax(model.logits(start + reply.token_ids))[range(69, 199), reply.token_ids]
    np.testing.assert_allclose([entry.logprob for entry in reply.logprobs], expected, atol=1e-5)


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_a_reply_does_not_depend_on_earlier_ones(name, kind):
    tokens, options = prompt(name), dict(max_tokens=8, temperature=0, logprobs=3, ignore_eos=True)
    used = rl.LanguageModel(path_of(name, kind), threads=2)
    fresh = rl.LanguageModel(path_of(name, kind), threads=1, prefix_cache=False)
    for part in (tokens[:150], tokens[50:51], tokens, tokens[:100] + tokens[:20], tokens):
        assert used.complete(part, **options).logprobs == fresh.complete(part, **options).logprobs


@pytest.mark.parametrize("level", ["reference", "portable"])
def test_other_back_ends(level, monkeypatch):
    monkeypatch.setenv("RUSHLIGHT_ISA", level)
    model = rl.LanguageModel(build("qwen3"))
    assert model.backend == level
    assert median_divergence(model, "qwen3") <= (1e-8 if level == "reference" else LIMIT)


@pytest.mark.parametrize(
    "kind",
    [
        "F16",
        "BF16",
        "Q8_0",
        "Q4_0",
        "Q4_1",
        "Q5_0",
        "Q5_1",
        "Q2_K",
        "Q3_K",
        "Q4_K",
        "Q5_K",
        "Q6_K",
        "IQ4_NL",
        "IQ4_XS",
    ],
)
def test_weight_types(kind, monkeypatch):
    """The reference back end shows that the bits are read rightly; the fast one also rounds activations."""
    path, tokens = quantize(build_gguf("llama-wide"), kind, pure=True), prompt("llama-wide")
    expected = transformers_logits(path, tokens)
    assert np.median(divergences(expected, rl.LanguageModel(path).logits(tokens))) <= 0.005
    monkeypatch.setenv("RUSHLIGHT_ISA", "reference")
    assert divergences(expected[:20], rl.LanguageModel(path).logits(tokens[:20])).max() <= 1e-7
