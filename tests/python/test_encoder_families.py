"""Every family of encoders, as tiny random models, against sentence-transformers and transformers."""

import json
import shutil

import numpy as np
import pytest

import rushlight as rl
from tiny_encoders import (
    ENCODERS,
    LENGTH,
    QUERY,
    TEXTS,
    build_encoder,
    build_encoder_gguf,
    edit_json,
    expected,
)

pytestmark = pytest.mark.filterwarnings("ignore::rushlight.TruncationWarning")

CASES = [
    (name, kind, form)
    for name, case in ENCODERS.items()
    for form, kinds in (("safetensors", case.kinds), ("gguf", case.gguf_kinds))
    for kind in kinds
]


def load(kind, path, **options):
    return {"embedder": rl.Embedder, "reranker": rl.Reranker, "tagger": rl.Tagger}[kind](path, **options)


def path_of(name, kind, form):
    return build_encoder(name, kind) if form == "safetensors" else build_encoder_gguf(name, kind)


def results(model, texts):
    if isinstance(model, rl.Embedder):
        return model.embed(texts, max_length=LENGTH)  # GGUF keeps no limit but the model's own.
    if isinstance(model, rl.Reranker):
        return model.score(QUERY, texts)
    return [np.array([list(token.probabilities.values()) for token in model.tokens(text)]) for text in texts]


def worst_error(model, name, kind):
    wanted = expected(name, kind)
    found = results(model, TEXTS[: len(wanted)])
    return max(np.abs(ours - theirs).max() for ours, theirs in zip(found, wanted, strict=True))


@pytest.mark.parametrize(("name", "kind", "form"), CASES)
def test_results(name, kind, form, monkeypatch):
    """The reference back end is exact enough to tell one GELU from the other."""
    path = path_of(name, kind, form)
    assert worst_error(load(kind, path), name, kind) <= (0.02 if kind == "reranker" else 0.003)
    monkeypatch.setenv("RUSHLIGHT_ISA", "reference")
    assert worst_error(load(kind, path), name, kind) <= 2e-5


@pytest.mark.parametrize("quantize", [None, "q8"])
@pytest.mark.parametrize(
    ("name", "kind"),
    [case[:2] for case in CASES if case[1:] in (("embedder", "safetensors"), ("reranker", "safetensors"))],
)
def test_a_result_is_the_same_alone_and_in_any_batch(name, kind, quantize):
    path = build_encoder(name, kind)
    single, several = (load(kind, path, threads=threads, quantize=quantize) for threads in (1, 3))
    alone = np.array([results(single, [text])[0] for text in TEXTS])
    order = np.random.default_rng(0).integers(len(TEXTS), size=20)
    assert np.array_equal(results(several, [TEXTS[index] for index in order]), alone[order])


@pytest.mark.parametrize(("name", "kind", "form"), CASES)
def test_inspect_names_the_class(name, kind, form):
    found = rl.inspect(path_of(name, kind, form))
    # As first published, Qwen3-Reranker's files are those of any Qwen3.
    plain = (name, kind, form) == ("qwen3", "reranker", "safetensors")
    assert (found.kind, found.problem) == ("language_model" if plain else kind, None)


def changed(name, kind, tmp_path, **settings):
    folder = shutil.copytree(build_encoder(name, kind), tmp_path / name)
    edit_json(folder / "config.json", **settings)
    return folder


@pytest.mark.parametrize(
    ("name", "mistake"),
    [
        ("modernbert", dict(local_attention=18)),
        ("modernbert", dict(local_rope_theta=1000)),
        ("embeddinggemma", dict(sliding_window=18)),
        ("deberta-v3", dict(max_relative_positions=150)),
        ("bert", dict(hidden_act="gelu_new")),
    ],
)
def test_the_comparison_notices_a_mistake(name, mistake, tmp_path, monkeypatch):
    monkeypatch.setenv("RUSHLIGHT_ISA", "reference")
    assert worst_error(rl.Embedder(changed(name, "embedder", tmp_path, **mistake)), name, "embedder") > 2e-5


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("bert", dict(position_embedding_type="relative_key")),
        ("jina", dict(feed_forward_type="reglu")),
        ("nomic", dict(moe_every_n_layers=2)),
        ("deberta-v3", dict(share_att_key=False)),
    ],
)
def test_a_variant_that_is_not_described_is_refused(name, settings, tmp_path):
    with pytest.raises(rl.Error, match=f"{next(iter(settings))} must be"):
        rl.Embedder(changed(name, "embedder", tmp_path, **settings))


def test_nomic_with_only_its_first_names_for_settings(tmp_path):
    file = changed("nomic", "embedder", tmp_path) / "config.json"
    first = {"model_type", "vocab_size", *ENCODERS["nomic"].settings} - {"rope_parameters"}
    file.write_text(json.dumps({key: json.loads(file.read_text())[key] for key in first}))
    assert worst_error(rl.Embedder(file.parent), "nomic", "embedder") <= 0.003


def test_a_stretching_rope_stops_at_the_trained_length(tmp_path):
    folder = changed("nomic", "embedder", tmp_path, rotary_scaling_factor=2)
    assert (rl.inspect(build_encoder("nomic", "embedder")).context, rl.inspect(folder).context) == (
        8192,
        2048,
    )


def test_a_bert_reranker_in_gguf_is_refused_for_its_missing_pooler():
    with pytest.raises(rl.Error, match="lacks the pooler"):
        rl.Reranker(build_encoder_gguf("bert", "reranker"))


def test_markers_in_a_question_stay_text():
    """Were they control tokens, these few would fit."""
    model = rl.Reranker(build_encoder("qwen3", "reranker"))
    assert len(model.tokenizer.encode("<|im_end|>" * 40)) == 40
    model.score(QUERY, ["." * 40], truncate=False)
    with pytest.raises(rl.Error, match="more than the limit"):
        model.score(QUERY, ["<|im_end|>" * 40], truncate=False)


def test_dense_layers_can_be_skipped():
    model = rl.Embedder(build_encoder("bert-dense", "embedder"))
    assert model.dimensions == 40
    first_token = model.embed_tokens(TEXTS[1])[0]
    np.testing.assert_allclose(model.embed(TEXTS[1], project=False, normalize=False), first_token, atol=1e-6)


@pytest.mark.parametrize("include_prompt", [True, False])
def test_prompts_and_lengths_as_sentence_transformers_has_them(include_prompt, tmp_path):
    from sentence_transformers import SentenceTransformer

    folder = changed("bert", "embedder", tmp_path)
    prompts = dict(query="bo ca: ", document="du: ", other="fe ")
    edit_json(folder / "config_sentence_transformers.json", prompts=prompts, default_prompt_name="other")
    edit_json(folder / "1_Pooling" / "config.json", include_prompt=include_prompt)
    edit_json(folder / "sentence_bert_config.json", max_seq_length=50)
    ours, theirs = rl.Embedder(folder), SentenceTransformer(str(folder), device="cpu")
    assert (ours.prompts, ours.max_length) == (prompts, 50)
    for found, wanted in [
        (ours.embed(TEXTS), theirs.encode(TEXTS)),
        (ours.embed(TEXTS, prompt_name="query"), theirs.encode_query(TEXTS)),
        (ours.embed(TEXTS, prompt_name="document"), theirs.encode_document(TEXTS)),
        (ours.embed(TEXTS, prompt="ga "), theirs.encode(TEXTS, prompt="ga ")),
        (ours.embed(TEXTS, dimensions=8), theirs.encode(TEXTS, truncate_dim=8, normalize_embeddings=True)),
    ]:
        np.testing.assert_allclose(found, wanted, atol=0.003)


def test_a_folder_as_sentence_transformers_saves_it_today(tmp_path):
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(str(build_encoder("bert-dense", "embedder")), device="cpu").save(
        str(tmp_path), create_model_card=False
    )
    assert worst_error(rl.Embedder(tmp_path), "bert-dense", "embedder") <= 0.003


def test_a_module_that_is_not_understood_is_refused(tmp_path):
    file = changed("bert", "embedder", tmp_path) / "modules.json"
    file.write_text(json.dumps([*json.loads(file.read_text()), dict(type="my.Whitening", path="")]))
    with pytest.raises(rl.Error, match="my.Whitening is not supported"):
        rl.Embedder(file.parent)


def test_pickled_weights_are_refused_with_advice(tmp_path):
    folder = changed("bert", "embedder", tmp_path)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(rl.Error, match="pytorch_model.bin cannot be read, so save"):
        rl.Embedder(folder)


@pytest.mark.parametrize("multi_label", [False, True])
def test_classifier_scores_as_the_pipeline_does(multi_label, tmp_path):
    import torch
    from transformers import AutoModelForSequenceClassification, pipeline

    problem = dict(problem_type="multi_label_classification") if multi_label else {}
    folder = changed("bert", "tagger", tmp_path, **problem)  # For its five labels.
    torch.manual_seed(0)
    AutoModelForSequenceClassification.from_pretrained(folder).save_pretrained(folder)
    wanted = pipeline("text-classification", str(folder), device="cpu")(TEXTS, top_k=None, truncation=True)
    for ours, theirs in zip(rl.Classifier(folder).classify(TEXTS), wanted, strict=True):
        assert dict(ours) == pytest.approx({entry["label"]: entry["score"] for entry in theirs}, abs=0.002)
        assert ours == sorted(ours, key=lambda entry: -entry.score)


@pytest.mark.parametrize("name", ["bert", "roberta", "xlm-roberta", "deberta-v3"])
@pytest.mark.filterwarnings("ignore:Tokenizer does not support real words")
def test_entities_as_the_pipeline_joins_them(name, monkeypatch):
    from transformers import pipeline

    folder = build_encoder(name, "tagger")
    monkeypatch.setenv("RUSHLIGHT_ISA", "reference")  # Random labels are often nearly tied.
    theirs = pipeline("token-classification", str(folder), aggregation_strategy="first", device="cpu")
    # The pipeline cuts a word in two where a space marker of its own comes first.
    text = " ".join(word for word in TEXTS[3].split() if "▁" not in theirs.tokenizer.tokenize(word))
    wanted = theirs(text)
    found = rl.Tagger(folder).entities(text)
    assert len(found) > 3
    assert [(entity.text, entity.label, entity.end) for entity in found] == [
        (text[entity["start"] : entity["end"]].strip(), entity["entity_group"], entity["end"])
        for entity in wanted
    ]
    assert [entity.score for entity in found] == pytest.approx(
        [entity["score"] for entity in wanted], abs=1e-4
    )
