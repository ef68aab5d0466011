"""The encoders' routes, through the official clients, and against the library in this process."""

from concurrent.futures import ThreadPoolExecutor

import cohere
import numpy as np
import openai
import pytest
from xinference_client import RESTfulClient

import rushlight as rl
from server_fixtures import ENCODERS, Server

TEXTS = ["Paris is in France.", "Zoë met Ana Silva in Rome.", "Cats sleep a lot."]
QUERY = "Where is Paris?"


@pytest.fixture(scope="module")
def server():
    short = [f"short={ENCODERS['embedder']}", "--set", "short.dimensions=8"]
    with Server(*(f"{name}={model}" for name, model in ENCODERS.items()), *short) as server:
        yield server


@pytest.fixture(scope="module")
def embedder():
    return rl.Embedder(ENCODERS["embedder"])


def test_embeddings_equal_the_library(server, embedder):
    expected, ids = embedder.embed(TEXTS), embedder.tokenizer.encode_batch(TEXTS)
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="none") as client:
        # Left to itself, the client asks for base64 and decodes it.
        for given in ({"input": TEXTS}, {"input": TEXTS, "encoding_format": "float"}, {"input": ids}):
            answer = client.embeddings.create(model="embedder", **given)
            openai.types.CreateEmbeddingResponse.model_validate(answer.to_dict())
            assert np.array_equal(np.float32([row.embedding for row in answer.data]), expected)
            assert answer.usage.prompt_tokens == sum(map(len, ids))
    answer = RESTfulClient(server.url).get_model("embedder").create_embedding(TEXTS[0])
    assert np.array_equal(np.float32(answer["data"][0]["embedding"]), expected[0])


def test_clients_at_once_get_their_own_vectors(server, embedder):
    def embed(text):
        return server.call("/v1/embeddings", {"model": "embedder", "input": text})["data"][0]["embedding"]

    texts = [f"{number} {TEXTS[number % 3]}" for number in range(64)]
    with ThreadPoolExecutor(32) as pool:
        assert np.array_equal(np.float32(list(pool.map(embed, texts))), embedder.embed(texts))


def test_a_request_overrides_its_model_defaults(server, embedder):
    for given, dimensions in (({}, 8), ({"dimensions": 16}, 16)):
        (row,) = server.call("/v1/embeddings", {"model": "short", "input": QUERY} | given)["data"]
        assert np.array_equal(np.float32(row["embedding"]), embedder.embed([QUERY], dimensions=dimensions)[0])


def test_a_text_is_never_cut_silently(server):
    asked = {"model": "embedder", "input": ["a", "word " * 600]}
    assert server.call("/v1/embeddings", asked)["truncated"] == [1]
    assert "truncate is off" in server.ask("/v1/embeddings", asked | {"truncate": False}).message


def test_reranking_equals_the_library(server):
    logits = np.array(rl.Reranker(ENCODERS["reranker"]).score(QUERY, TEXTS))
    best = np.argsort(-logits)[:2]
    scores = pytest.approx(1 / (1 + np.exp(-logits[best])), rel=1e-5)
    asked = {"query": QUERY, "documents": TEXTS, "top_n": 2}
    for kind in (cohere.Client, cohere.ClientV2):
        answer = kind(api_key="none", base_url=server.url).rerank(model="reranker", **asked)
        type(answer).model_validate(answer.dict())
        assert [result.index for result in answer.results] == list(best)
        assert [result.relevance_score for result in answer.results] == scores
    answer = RESTfulClient(server.url).get_model("reranker").rerank(**asked, return_documents=True)
    assert [result["document"]["text"] for result in answer["results"]] == [TEXTS[index] for index in best]
    raw = server.call(
        "/v1/rerank", asked | {"documents": [{"text": text} for text in TEXTS], "sigmoid": False}
    )
    assert [result["relevance_score"] for result in raw["results"]] == pytest.approx(logits[best])


def test_documents_can_be_limited_in_tokens(server):
    def results(document, **options):
        return server.call("/v1/rerank", {"query": QUERY, "documents": [document]} | options)["results"]

    assert results("Zoë saw Paris in France", max_tokens_per_doc=3) == results("Zoë saw Paris")


def test_classes_and_entities_equal_the_library(server):
    found = server.call("/v1/classify", {"input": TEXTS})["data"]
    for row, expected in zip(found, rl.Classifier(ENCODERS["classifier"]).classify(TEXTS), strict=True):
        assert row["labels"] == [{"label": one.label, "score": pytest.approx(one.score)} for one in expected]
    (row,) = server.call("/v1/entities", {"input": TEXTS[1]})["data"]
    expected = [(one.text, one.label) for one in rl.Tagger(ENCODERS["tagger"]).entities(TEXTS[1])]
    assert ("Rome", "LOC") in expected
    assert [(TEXTS[1][one["start"] : one["end"]], one["label"]) for one in row["entities"]] == expected


def test_tokens(server, embedder):
    tokens = server.call("/tokenize", {"model": "embedder", "input": QUERY})["tokens"]
    assert tokens == embedder.tokenizer.encode(QUERY)
    assert server.call("/detokenize", {"model": "embedder", "input": tokens})[
        "text"
    ] == embedder.tokenizer.decode(tokens)


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({}, 400, "model is missing"),
        ({"model": "tagger"}, 400, "of kind tagger"),
        ({"model": ENCODERS["embedder"]}, 404, "this server has embedder, reranker"),
        ({"model": "embedder", "input": []}, 400, "input"),
    ],
)
def test_refusals(server, fields, status, words):
    answer = server.ask("/v1/embeddings", {"input": "a"} | fields)
    assert answer.status == status and words in answer.message
