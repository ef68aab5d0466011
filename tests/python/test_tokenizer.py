"""Published tokenizers, in each of their formats."""

import functools
import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sentencepiece
from tokenizers import Tokenizer
from transformers import AutoTokenizer

import rushlight as rl
from tokenizer_checks import assert_same, awkward_texts, tokenizer_folder, unicode_14

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "openai-community/gpt2"
BERT = "google-bert/bert-base-uncased"
ROBERTA = "FacebookAI/roberta-base"
XLMR = "FacebookAI/xlm-roberta-base"
T5 = "google-t5/t5-small"
MPNET = "sentence-transformers/all-mpnet-base-v2"


@functools.cache
def load(model):
    return rl.Tokenizer(tokenizer_folder(model) / "tokenizer.json")


def reference_for(model):
    return Tokenizer.from_file(str(tokenizer_folder(model) / "tokenizer.json"))


def copy_of(model, folder, names, **config):
    for name in names:
        shutil.copyfile(tokenizer_folder(model) / name, folder / name)
    if config:
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def assert_same_as_transformers(folder):
    assert_same(rl.Tokenizer(folder), AutoTokenizer.from_pretrained(folder).backend_tokenizer)


@pytest.mark.parametrize("model", [SMOL, GPT2, BERT, ROBERTA, XLMR, T5, MPNET])
def test_tokenizer_json_equals_tokenizers(model):
    reference = reference_for(model)
    assert len(load(model)) == reference.get_vocab_size()
    assert_same(load(model), reference, count=1500)


@pytest.mark.parametrize("model", [SMOL, BERT, XLMR])
def test_every_character(model):
    characters = unicode_14()
    texts = ["a".join(characters[at : at + 50]) for at in range(0, len(characters), 50)]
    for text, expected in zip(texts, reference_for(model).encode_batch(texts), strict=True):
        assert load(model).encode(text) == expected.ids, ascii(text)


@pytest.mark.parametrize("model", [XLMR, T5])
def test_unigram_breaks_ties_as_tokenizers_does(model):
    texts = [f"{lead}{mark * count}" for lead in ("", "a") for mark in ".-!a0哈w" for count in range(1, 60)]
    assert load(model).encode_batch(texts) == [each.ids for each in reference_for(model).encode_batch(texts)]


def test_vocab_txt_without_tokenizer_json():
    folder = tokenizer_folder("dslim/bert-base-NER")
    assert not (folder / "tokenizer.json").exists()
    assert_same_as_transformers(folder)


@pytest.mark.parametrize("model", [GPT2, ROBERTA])
@pytest.mark.parametrize("add_prefix_space", [False, True])
def test_vocab_json_and_merges(tmp_path, model, add_prefix_space):
    names = ["vocab.json", "merges.txt", "config.json"]
    assert_same_as_transformers(copy_of(model, tmp_path, names, add_prefix_space=add_prefix_space))


@pytest.mark.parametrize(("model", "names"), [(BERT, ["vocab.txt"]), (GPT2, ["vocab.json", "merges.txt"])])
def test_files_saved_on_windows(tmp_path, model, names):
    for name in names:
        text = (tokenizer_folder(model) / name).read_bytes()
        (tmp_path / name).write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\r\n")
    texts = awkward_texts(100)
    ours = rl.Tokenizer(tmp_path / names[0])
    assert len(ours) == len(load(model))
    assert ours.encode_batch(texts) == load(model).encode_batch(texts)


def test_tokenizer_config_adds_tokens_and_sets_case(tmp_path):
    added = {"30522": {"content": "<new>", "rstrip": True, "normalized": False, "special": False}}
    options = {"do_lower_case": False, "added_tokens_decoder": added, "extra_special_tokens": ["<extra>"]}
    folder = copy_of(BERT, tmp_path, ["tokenizer.json", "config.json"], bos_token="<first>", **options)
    assert len(rl.Tokenizer(folder)) == 30525
    assert_same_as_transformers(folder)


def test_older_companion_files(tmp_path):
    (tmp_path / "special_tokens_map.json").write_text('{"eos_token": {"content": "<end>", "lstrip": true}}')
    (tmp_path / "added_tokens.json").write_text('{"<end>": 30523, "rushlight": 30522}')
    assert_same_as_transformers(copy_of(BERT, tmp_path, ["vocab.txt", "config.json"]))


def test_unigram_sentencepiece_model():
    ours = rl.Tokenizer(tokenizer_folder(T5) / "spiece.model")
    texts = awkward_texts(500)
    assert ours.encode_batch(texts) == [each.ids for each in reference_for(T5).encode_batch(texts)]


@pytest.fixture(scope="module")
def llama_style_model(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("sentencepiece") / "tokenizer"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(awkward_texts(1000, seed=5)),
        model_prefix=str(prefix),
        model_type="bpe",
        vocab_size=1200,
        character_coverage=0.98,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        control_symbols=["<|im_start|>"],
        num_threads=1,
        minloglevel=2,
    )
    return prefix.with_suffix(".model")


def test_bpe_sentencepiece_model(llama_style_model):
    reference = sentencepiece.SentencePieceProcessor(str(llama_style_model))
    ours = rl.Tokenizer(llama_style_model)
    for text in awkward_texts(500):
        assert ours.encode(text) == reference.encode(text), ascii(text)
        assert ours.decode(ours.encode(text)) == text.replace("▁", " ")


@pytest.mark.parametrize("options", [{"legacy": True}, {"legacy": False}, {"add_prefix_space": False}])
def test_space_after_a_marker_is_the_models_setting(tmp_path, llama_style_model, options):
    shutil.copyfile(llama_style_model, tmp_path / "tokenizer.model")
    config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True} | options
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    AutoTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path / "saved")
    for folder in (tmp_path, tmp_path / "saved"):
        ours, reference = rl.Tokenizer(folder), AutoTokenizer.from_pretrained(folder)
        for text in ["<|im_start|>user", "<|im_start|> user", "the<s>the", " the"]:
            assert ours.encode(text) == reference.encode(text), text


def test_uncased_bert_strips_accents():
    bert = load(BERT)
    assert bert.encode("Málaga") == bert.encode("malaga")
    assert bert.encode("Málaga") != bert.encode("Zürich")
    assert "[UNK]" not in map(bert.spelling, bert.encode("Málaga Zürich"))


@pytest.mark.parametrize("model", [SMOL, BERT, T5])
def test_a_long_word_needs_little_stack(model):
    text = "Z" * 200_000
    tokenizer = load(model)
    usual = threading.stack_size(128 * 1024)
    try:
        with ThreadPoolExecutor(1) as pool:
            ids = pool.submit(tokenizer.encode, text).result()
    finally:
        threading.stack_size(usual)
    assert ids == reference_for(model).encode(text).ids


@pytest.mark.parametrize("model", [SMOL, BERT, T5])
@pytest.mark.parametrize("unit", ["Z", "ab", " ", "\n", "1", "好", "\u0301\u0316", "<|im_en"])
def test_a_megabyte_without_a_break_takes_no_quadratic_time(model, unit):
    tokenizer = load(model)
    start = time.thread_time()
    assert tokenizer.encode("x" + unit * (1_000_000 // len(unit.encode())) + "x")
    assert time.thread_time() - start < 5


def test_threads_and_tokenizers_do_not_share_words():
    texts = awkward_texts(200)
    expected = {
        model: [each.ids for each in reference_for(model).encode_batch(texts)] for model in (SMOL, GPT2)
    }
    tokenizers = {model: load(model) for model in expected}
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda model: tokenizers[model].encode_batch(texts), [SMOL, GPT2] * 4)
    assert list(results) == [expected[SMOL], expected[GPT2]] * 4


def test_decode_takes_any_integers():
    assert load(GPT2).decode(np.array([15496, 995])) == "Hello world"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tokenizer: tokenizer.decode([50257]), "id 50257 is outside the vocabulary of 50257"),
        (lambda tokenizer: tokenizer.decode([-1]), "id -1 is outside"),
        (lambda tokenizer: tokenizer.spelling(2**70), "is outside"),
        (lambda tokenizer: tokenizer.encode("a\ud800"), "not UTF-8"),
        (lambda tokenizer: tokenizer.encode(b"\xe6\xad"), "must be a str"),
        (lambda tokenizer: tokenizer.encode_batch("text"), "list of texts"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(rl.Error, match=message):
        call(load(GPT2))


def test_missing_and_damaged_files(tmp_path, llama_style_model):
    with pytest.raises(rl.Error, match="found no tokenizer"):
        rl.Tokenizer(tmp_path)
    (tmp_path / "tokenizer.model").write_bytes(llama_style_model.read_bytes()[:-3])
    with pytest.raises(rl.Error, match="tokenizer.model: .* cut off"):
        rl.Tokenizer(tmp_path)
