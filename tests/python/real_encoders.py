"""Published encoders, real texts, and the reference libraries' results for them in float32."""

import json

import numpy as np

import rushlight as rl
from fidelity import real_text
from gguf_tools import cached, fingerprint

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L12-v2"
NER = "dslim/bert-base-NER"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

LONDON = "How many people live in London?"
# As red-candle's README prints them.
LONDON_LOGITS = {
    "Around 9 Million people live in London": 10.3918,
    "London is the capital of England": -3.0829,
    "London is known for its financial district": -4.7619,
    "The weather in London is often rainy": -7.5251,
}
QUERY = "When is an object garbage collected?"
TEXTS = [
    "",
    "Málaga",
    "  Zoë met Ana in 東京 🙂\n",
    "It's a wonderful film, and I loved it.",
    *(real_text()[start:end] for start, end in [(0, 60), (900, 1100), (1100, 1700), (500, 4000)]),
]


def reference(task, model, inputs):
    """`task` is one of the functions below. Its result is kept between runs."""
    folder = rl.locate(model)

    def make(file):
        file.write_text(json.dumps(task(str(folder), inputs), default=lambda value: value.tolist()))

    key = fingerprint(model, folder.name, repr(inputs))
    return json.loads(cached(f"{task.__name__}-{key}.json", make).read_text())


def vectors(folder, texts):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(folder, device="cpu").float().encode(texts, batch_size=1)


def logits(folder, pairs):
    from sentence_transformers import CrossEncoder

    return CrossEncoder(folder, device="cpu").predict(pairs, batch_size=1, activation_fn=lambda logit: logit)


def labels(folder, texts):
    from transformers import pipeline

    return pipeline("text-classification", folder, device="cpu")(texts, top_k=None, truncation=True)


def entities(folder, texts):
    from transformers import pipeline

    return pipeline("token-classification", folder, aggregation_strategy="first", device="cpu")(texts)


def worst_cosine(found, wanted):
    products = np.sum(found * np.array(wanted), axis=1)
    return np.min(products / np.linalg.norm(found, axis=1) / np.linalg.norm(wanted, axis=1))
