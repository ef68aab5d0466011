"""Real models against transformers."""

import pytest

import rushlight as rl
from fidelity import LARGE, SMALL, gguf_of, mean_divergence


def test_safetensors_as_stored():
    assert mean_divergence(rl.locate(SMALL)) <= 0.0005


def test_safetensors_quantized_at_load():
    """Here the reference has the unrounded weights, so the rounding of both counts."""
    assert mean_divergence(rl.locate(SMALL), quantize="q8") <= 0.008


@pytest.mark.parametrize(("kind", "limit"), [("BF16", 0.0005), ("Q8_0", 0.005), ("Q4_K_M", 0.005)])
def test_gguf(kind, limit):
    assert mean_divergence(gguf_of(SMALL, kind)) <= limit


def test_keys_and_values_in_bytes():
    whole, halved = (rl.inspect(SMALL, **options).memory.kv for options in ({}, {"kv_type": "q8"}))
    assert halved < 0.55 * whole
    assert mean_divergence(rl.locate(SMALL), kv_type="q8") <= 0.002


def test_gpt2_with_its_real_weights():
    assert mean_divergence(rl.locate("distilbert/distilgpt2")) <= 0.0005


@pytest.mark.release
def test_k_quants_on_the_large_model():
    assert mean_divergence(gguf_of(LARGE, "Q4_K_M")) <= 0.005
