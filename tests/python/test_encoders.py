"""Embedder, Reranker and Classifier on published models."""

import os
import pickle
import random
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import real_encoders as real
import rushlight as rl
from fidelity import real_text
from gguf_tools import convert
from manual import example
from real_encoders import (
    LONDON,
    LONDON_LOGITS,
    MINILM,
    QUERY,
    RERANKER,
    SENTIMENT,
    TEXTS,
    reference,
    worst_cosine,
)
from tiny_encoders import build_encoder
from tiny_models import build

pytestmark = pytest.mark.filterwarnings("ignore::rushlight.TruncationWarning")

LONG = TEXTS[-1]
OTHER_EMBEDDERS = [
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "answerdotai/ModernBERT-base",
]


def release(*values):
    return pytest.param(*values, marks=pytest.mark.release)


def assert_close(found, wanted, least):
    """The first text is empty, and its special tokens alone suffer most from 8 bits."""
    assert worst_cosine(found[1:], wanted[1:]) >= least
    assert worst_cosine(found[:1], wanted[:1]) >= (least if least >= 0.9999 else 0.998)


@pytest.fixture(scope="module")
def embedder():
    return rl.Embedder(MINILM)


@pytest.fixture(scope="module")
def reranker():
    return rl.Reranker(RERANKER)


@pytest.mark.parametrize(("quantize", "least"), [(None, 0.9999), ("q8", 0.9995)])
@pytest.mark.parametrize("model", [MINILM, *map(release, OTHER_EMBEDDERS)])
def test_vectors(model, quantize, least):
    if quantize and "ModernBERT" in model:
        least = 0.999  # Its products are not balanced.
    found, wanted = rl.Embedder(model, quantize=quantize).embed(TEXTS), reference(real.vectors, model, TEXTS)
    assert found.dtype == np.float32
    assert_close(found, wanted, least)
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), np.linalg.norm(wanted, axis=1), rtol=0.01)


@pytest.mark.parametrize(("outtype", "least"), [("f16", 0.9999), release("q8_0", 0.999)])
def test_vectors_from_gguf(outtype, least):
    found = rl.Embedder(convert(rl.locate(MINILM), outtype)).embed(TEXTS, max_length=256)
    assert_close(found, reference(real.vectors, MINILM, TEXTS), least)


@pytest.mark.parametrize(("quantize", "error"), [(None, 0.02), ("q8", 0.07)])
def test_logits(quantize, error):
    model = rl.Reranker(RERANKER, quantize=quantize)
    assert model.score(LONDON, LONDON_LOGITS.keys()) == pytest.approx(list(LONDON_LOGITS.values()), abs=error)
    wanted = reference(real.logits, RERANKER, [(QUERY, text) for text in TEXTS[1:]])
    assert model.score(QUERY, TEXTS[1:]) == pytest.approx(wanted, abs=error)


@pytest.mark.parametrize("model", [SENTIMENT, release("cross-encoder/nli-deberta-v3-xsmall")])
def test_labels(model):
    texts = TEXTS[:-1]
    classifier = rl.Classifier(model)
    for ours, theirs in zip(classifier.classify(texts), reference(real.labels, model, texts), strict=True):
        assert [entry.label for entry in ours] == [entry["label"] for entry in theirs]
        assert [entry.score for entry in ours] == pytest.approx(
            [entry["score"] for entry in theirs], abs=0.005
        )
    assert classifier.classify(texts[3:4], top_n=1) == [classifier.classify(texts[3:4])[0][:1]]


def test_ranking(reranker):
    best, second, _, worst = LONDON_LOGITS
    documents = [worst, second, best, second]
    scores = reranker.score(LONDON, documents)
    assert reranker.rank(LONDON, documents) == [(at, scores[at], documents[at]) for at in (2, 1, 3, 0)]
    (top,) = reranker.rank(LONDON, documents, top_n=1, sigmoid=True)
    assert (top.index, top.score, top.text) == (2, pytest.approx(1 / (1 + np.exp(-10.3918))), best)
    assert reranker.rank(LONDON, []) == []


def test_a_pair_is_cut_as_tokenizers_cuts_it():
    """A pair that is cut scores exactly as the words that `tokenizers` keeps of it do."""
    from tokenizers import Tokenizer

    folder = build_encoder("bert", "reranker")
    model, tokenizer = rl.Reranker(folder), Tokenizer.from_file(str(folder / "tokenizer.json"))
    choose = random.Random(0)
    for _ in range(200):
        query, document = (
            " ".join(choose.choices(["ba", "co", "du"], k=choose.randint(1, 30))) for _ in "qd"
        )
        limit = choose.randint(5, 40)
        tokenizer.enable_truncation(limit)
        kept = " ".join(tokenizer.encode(query, document).tokens[1:-1]).split(" [SEP] ")
        assert model.score(query, [document], max_length=limit) == model.score(kept[0], kept[1:])


def test_the_best_window_finds_an_answer_past_the_limit(reranker):
    documents = [real_text()[:900] + " Around 9 Million people live in London."]
    assert reranker.score(LONDON, documents, max_length=48) < -5
    assert reranker.score(LONDON, documents, max_length=48, best_window=True, truncate=False) > 0


def test_the_caller_is_told_what_was_cut(embedder, reranker):
    texts = ["short", LONG, "short", LONG]
    for call in (embedder.embed, lambda *texts, **options: reranker.rank("why", *texts, **options)):
        with pytest.warns(rl.TruncationWarning, match="inputs 1, 3 were cut to 16 tokens") as caught:
            call(texts, max_length=16)
        assert (caught[0].message.indexes, caught[0].filename) == ([1, 3], __file__)
        with pytest.raises(rl.Error, match="input 1: .* limit of 16 tokens"):
            call(texts, max_length=16, truncate=False)
    with warnings.catch_warnings(action="error"):
        embedder.embed("word " * 14, max_length=16)


def test_shapes_and_pooling(embedder):
    text = TEXTS[3]
    assert (embedder.dimensions, embedder.max_length) == (384, 256)
    assert (embedder.embed([]).shape, embedder.embed(text).shape) == ((0, 384), (384,))
    rows = embedder.embed_tokens(text)
    assert rows.shape == (len(embedder.tokenizer.encode(text)), 384)
    for pooling, wanted in dict(mean=rows.mean(0), first=rows[0], last=rows[-1]).items():
        np.testing.assert_allclose(embedder.embed(text, pooling=pooling, normalize=False), wanted, atol=1e-5)


def test_threads_with_different_options_get_their_own_results():
    model = rl.Embedder(build_encoder("bert-dense", "embedder"), threads=2)
    choose = random.Random(0)
    options = [{}, dict(pooling="mean"), dict(project=False), dict(dimensions=7)]
    calls = [
        (["ba " * choose.randint(0, 99)] * choose.randint(1, 3), choose.choice(options)) for _ in range(200)
    ]
    wanted = [model.embed(texts, **given) for texts, given in calls]
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda call: model.embed(call[0], **call[1]), calls)
    assert all(map(np.array_equal, found, wanted))


def test_more_texts_than_are_tokenized_at_once():
    model = rl.Embedder(build_encoder("bert", "embedder"), threads=2)
    texts = ["ba", "co du", "fe " * 9] * 1000
    with pytest.warns(rl.TruncationWarning) as caught:
        found = model.embed(texts, max_length=8)
    assert caught[0].message.indexes == list(range(2, 3000, 3))
    assert np.array_equal(found, np.tile(found[:3], (1000, 1)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_the_same_vector():
    model = rl.Embedder(MINILM, threads=2)
    wanted = model.embed(LONDON)
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if np.array_equal(model.embed(LONDON), wanted) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_pickle_holds_the_reference_and_options():
    model = rl.Embedder(MINILM, quantize="q8")
    assert len(data := pickle.dumps(model)) < 500
    assert np.array_equal(pickle.loads(data).embed(LONDON), model.embed(LONDON))


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["a", 5], {}, "input 1: each of texts must be a str, not int"),
        (["\ud800"], {}, "input 0: .* UTF-8"),
        (b"a", {}, "texts must be a list"),
        (["a"], dict(dimensions=385), "dimensions must be from 1 to 384"),
        (["a"], dict(max_length=513), "max_length must be from 1 to 512"),
        (["a"], dict(max_length=2), "leaves no room"),
        (["a"], dict(prompt_name="other"), "it has document, query"),
        (["a"], dict(pooling="max"), "mean, first or last"),
        (["a"], dict(batch_size=8), 'no embedding option "batch_size"'),
    ],
)
def test_bad_input(embedder, texts, options, message):
    with pytest.raises(rl.Error, match=message):
        embedder.embed(texts, **options)


def test_the_wrong_class_or_option_is_told_the_right_one():
    for load, message in [
        (lambda: rl.LanguageModel(MINILM), "use Embedder"),
        (lambda: rl.Embedder(RERANKER), "use Reranker"),
        (lambda: rl.Tagger(MINILM), "not a token classifier"),
        (lambda: rl.Embedder(build("llama")), "use LanguageModel"),
        (lambda: rl.Embedder(MINILM, quantize="q4"), "only to language models"),
        (lambda: rl.Embedder(MINILM, memory="1MB"), "try quantize=q8"),
    ]:
        with pytest.raises(rl.Error, match=message):
            load()


def test_the_examples_in_the_manual(capsys):
    names = {}
    for containing in ("Embedder", "Recognizer"):
        exec(example("docs/encoders.md", "python", containing), names)
    wanted = ["(2, 384)", "1", "POSITIVE", "Zoë PER 0 3", "Berlin LOC 13 19", "['PER', 'DOSE', 'DRUG']"]
    assert capsys.readouterr().out.splitlines() == wanted
