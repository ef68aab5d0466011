"""Every family and weight type, as tiny random models, against transformers."""

import json
import random
import shutil

import numpy as np
import pytest

import rushlight as rl
from fidelity import divergences, log_softmax, transformers_logits
from gguf_tools import quantize
from tiny_families import ORIGINAL_LENGTH, WINDOW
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
    fresh = rl.LanguageModel(path_of(name, kind), threads=1, prefix_cache=False, draft=False)
    for part in (tokens[:150], tokens[50:51], tokens, tokens[:100] + tokens[:20], tokens):
        assert used.complete(part, **options).logprobs == fresh.complete(part, **options).logprobs


@pytest.mark.parametrize(
    ("name", "changes", "mistake"),
    [
        ("mistral-window", dict(sliding_window=WINDOW + 1), "a window"),
        ("gemma3", dict(sliding_window=WINDOW - 1), "a window"),
        ("deepseek-v3", dict(rope_interleave=False), "the rope's pairing"),
        ("gemma", dict(model_type="granite", embedding_multiplier=96**0.5), "the norms' offset"),
    ],
)
def test_the_comparison_notices_a_mistake(name, changes, mistake, tmp_path):
    folder = shutil.copytree(build(name), tmp_path / name)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))
    assert median_divergence(rl.LanguageModel(folder), name) > 5 * LIMIT, mistake


@pytest.mark.parametrize("name", ["phi3-longrope", "phi4-mini"])
def test_longrope_changes_its_factors_in_the_middle_of_a_reply(name):
    model, start = rl.LanguageModel(build(name)), prompt(name)[: ORIGINAL_LENGTH - 4]
    reply = model.complete(start, max_tokens=8, temperature=0, logprobs=0, ignore_eos=True)
    for count, entry in enumerate(reply.logprobs):
        expected = log_softmax(transformers_logits(build(name), start + reply.token_ids[:count])[-1])
        assert entry.logprob == pytest.approx(expected[entry.token_id], abs=0.02)


@pytest.mark.parametrize("name", ["llama", "gemma3", "qwen3-moe", "qwen3.5", "granite4-moe", "gemma4-e2b"])
def test_a_reply_depends_on_its_request_alone(name):
    """With others arriving and leaving, little memory, drafts and cached prefixes."""
    choose = random.Random(name)
    tokens = prompt(name)
    requests = [
        dict(
            prompt=tokens[: choose.randint(1, 120)] + choose.choices(tokens[:3], k=choose.randint(0, 30)),
            max_tokens=choose.randint(1, 60),
            temperature=choose.choice([0, 0.8]),
            seed=number,
            logit_bias=dict.fromkeys(tokens[:3], 12),  # Replies repeat themselves, so guesses come true.
            logprobs=2,
            ignore_eos=True,
        )
        for number in range(24)
    ]
    alone = rl.LanguageModel(build(name), threads=1, prefix_cache=False, draft=False)
    expected = [alone.complete(**request).logprobs for request in requests]
    need = rl.inspect(build(name), context=256).memory
    memory = need.weights + need.kv + need.state
    for threads in (2, 3):
        shared = rl.LanguageModel(build(name), threads=threads, context=256, memory=memory)
        streams = []
        for request in requests:
            streams.append(shared.complete_stream(**request))
            next(choose.choice(streams), None)
            if choose.random() < 0.15:
                choose.choice(streams).cancel()
        for stream, logprobs in zip(streams, expected, strict=True):
            reply = stream.finish()
            assert reply.logprobs == (
                logprobs[: len(reply.logprobs)] if reply.finish_reason == "cancelled" else logprobs
            )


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
