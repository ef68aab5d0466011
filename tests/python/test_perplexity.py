"""Perplexity and KL divergence, against values computed from the logits of transformers."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from tokenizers import Tokenizer

import rushlight as rl
from fidelity import divergences, log_softmax, real_text, transformers_logits
from test_cli import run
from tiny_models import build
from tiny_tokenizers import BOS

TEXT = real_text()[:400]
CONTEXT = 64
TOKENS = 150


def predictions(name, opening):
    """The logits before each predicted token, and those tokens."""
    folder = build(name)
    ids = (
        Tokenizer.from_file(str(folder / "tokenizer.json"))
        .encode(TEXT, add_special_tokens=False)
        .ids[:TOKENS]
    )
    size = CONTEXT - len(opening)
    windows = [opening + ids[first : first + size] for first in range(0, TOKENS, size)]
    logits = np.concatenate([transformers_logits(folder, window)[:-1] for window in windows])
    return logits, [token for window in windows for token in window[1:]]


def check_perplexity(found, logits, targets):
    losses = -log_softmax(logits)[range(len(targets)), targets]
    expected = np.exp(losses.mean())
    assert found.perplexity == pytest.approx(expected, rel=1e-3)
    assert found.standard_error == pytest.approx(expected * losses.std(ddof=1) / len(losses) ** 0.5, rel=1e-3)


@pytest.mark.parametrize(("name", "other", "opening"), [("llama", "mistral", [BOS]), ("qwen2", "qwen3", [])])
def test_figures_match_transformers(name, other, opening):
    model, against = rl.LanguageModel(build(name)), rl.LanguageModel(build(other))
    found = rl.perplexity(model, TEXT, against, context=CONTEXT, max_tokens=TOKENS)
    (ours, targets), (theirs, _) = predictions(name, opening), predictions(other, opening)
    assert (found.tokens, found.context) == (len(targets), CONTEXT)
    check_perplexity(found, ours, targets)
    check_perplexity(found.against, theirs, targets)
    kl = divergences(theirs, ours)
    expected = [kl.mean(), *np.quantile(kl, [0.5, 0.99], method="inverted_cdf")]
    assert [found.against.mean_kl, found.against.median_kl, found.against.p99_kl] == pytest.approx(
        expected, rel=3e-3
    )


def test_top_token_agreement():
    model, whole = rl.LanguageModel(build("llama"), quantize="q4"), rl.LanguageModel(build("llama"))
    ids = model.tokenizer.encode(TEXT)[:-1]
    expected = np.mean(model.logits(ids).argmax(axis=1) == whole.logits(ids).argmax(axis=1))
    assert 0 < expected < 1
    assert rl.perplexity(model, TEXT, whole).against.top_token_agreement == pytest.approx(expected)


def test_a_model_does_not_differ_from_itself():
    model = rl.LanguageModel(build("llama"))
    found = rl.perplexity(model, TEXT, model)
    assert found.context == model.context < 1024
    assert (found.against.mean_kl, found.against.p99_kl, found.against.top_token_agreement) == (0, 0, 1)


def test_progress_counts_the_texts_tokens():
    reports = []
    model = rl.LanguageModel(build("llama"))
    found = rl.perplexity(
        model, TEXT, context=51, max_tokens=120, progress=lambda *done: reports.append(done)
    )
    assert reports == [(0, 120), (50, 120), (100, 120), (120, 120)]
    assert found.against is None


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "at least 2 tokens"),
        (TEXT, dict(context=1), "context must be from 2 to 512 tokens, not 1"),
        (TEXT, dict(context=513), "context must be from 2 to 512 tokens, not 513"),
        (TEXT, dict(max_tokens=0), "max_tokens must be at least 1"),
        (TEXT, dict(context=1.5), "context must be a 32-bit integer"),
        (TEXT, dict(against="org/name"), "a loaded LanguageModel"),
    ],
    ids=["empty", "short window", "long window", "no tokens", "fraction", "reference"],
)
def test_refusals(text, options, message):
    with pytest.raises(rl.Error, match=message):
        rl.perplexity(rl.LanguageModel(build("llama")), text, **options)


@pytest.mark.parametrize(("other", "message"), [("qwen2", "before a text"), ("gemma2", "from token 0")])
def test_tokenizers_must_agree(other, message):
    assert (
        message
        in run("perplexity", build("llama"), "--against", build(other), stdin=TEXT.encode(), status=1)[1]
    )


def test_the_command_prints_what_python_returns(tmp_path):
    folder, file = build("llama"), tmp_path / "text.txt"
    file.write_text(TEXT)
    model, whole = rl.LanguageModel(folder, quantize="q4"), rl.LanguageModel(folder)
    expected = rl.perplexity(model, TEXT, whole, context=CONTEXT, max_tokens=TOKENS)
    flags = ["--quantize", "q4", "--against", folder, "--context", CONTEXT, "--max-tokens", TOKENS]
    out, err = run("perplexity", folder, file, *flags, "--json")
    assert json.loads(out) == asdict(expected)
    assert f"{TOKENS} of {TOKENS} tokens" in err
    out, _ = run("perplexity", folder, *flags, stdin=TEXT.encode())
    assert f"{expected.perplexity:.4f} ± {expected.standard_error:.4f} over {TOKENS} tokens" in out
    assert f"mean {expected.against.mean_kl:.5f}" in out
