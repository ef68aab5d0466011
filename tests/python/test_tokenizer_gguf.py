"""GGUF vocabularies: published ones, and ones written here from a tokenizer.json."""

import base64
import json
import time

import gguf
import pytest
from tokenizers import Tokenizer
from transformers import GemmaTokenizer, Qwen2Tokenizer, Qwen3_5Tokenizer

import rushlight as rl
from tokenizer_checks import awkward_texts, tokenizer_folder

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def vocabs(shared_data):
    return shared_data / "tokenizer-vocabs"


def published(model):
    return Tokenizer.from_file(str(tokenizer_folder(model) / "tokenizer.json"))


def write_gguf(path, reference, model, spell=lambda token: token, **settings):
    """Writes the vocabulary of `reference`, a `tokenizers.Tokenizer`, with no tensors."""
    source = json.loads(reference.to_str())["model"]
    added = reference.get_added_tokens_decoder()
    ids = range(reference.get_vocab_size())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model(model)
    writer.add_token_list(
        [added[id].content if id in added else spell(reference.id_to_token(id)) for id in ids]
    )
    writer.add_token_types([gguf.TokenType.CONTROL if id in added else gguf.TokenType.NORMAL for id in ids])
    if source["type"] == "BPE":
        writer.add_token_merges([" ".join(pair) for pair in source["merges"]])
    if source["type"] == "Unigram":
        writer.add_token_scores([score for _, score in source["vocab"]])
    for name, value in settings.items():
        getattr(writer, f"add_{name}")(value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return rl.Tokenizer(path)


def assert_same_ids(ours, reference, special=True):
    markers = [token.content for _, token in sorted(reference.get_added_tokens_decoder().items())]
    for text in awkward_texts(500, markers):
        assert ours.encode(text, special) == reference.encode(text, add_special_tokens=special).ids, ascii(
            text
        )


@pytest.mark.parametrize(
    "name", ["bert-bge", "deepseek-coder", "gpt-2", "llama-spm", "mpt", "phi-3", "starcoder"]
)
def test_published_vocabularies(vocabs, name):
    path = vocabs / f"ggml-vocab-{name}.gguf"
    texts = path.with_suffix(".gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")[:-1]
    lines = path.with_suffix(".gguf.out").read_text().splitlines()
    assert len(texts) == 46
    assert rl.Tokenizer(path).encode_batch(texts, False) == [list(map(int, line.split())) for line in lines]


def test_llama_2_keeps_a_leading_space(vocabs):
    llama = rl.Tokenizer(vocabs / "ggml-vocab-llama-spm.gguf")
    for text, ids in [("Hello world", [15043, 3186]), (" Hello world", [29871, 15043, 3186])]:
        assert llama.encode(text, add_special_tokens=False) == ids
        assert llama.encode(text) == [1, *ids]
        assert llama.decode(ids) == text


def test_phi_3_markers_swallow_the_space_after_them(vocabs):
    phi = rl.Tokenizer(vocabs / "ggml-vocab-phi-3.gguf")
    assert list(map(phi.spelling, phi.encode("<|user|>\nHello", False))) == ["<|user|>", "▁Hello"]


def test_smollm(tmp_path):
    reference = published(SMOL)
    assert_same_ids(write_gguf(tmp_path / "any-name", reference, "gpt2", tokenizer_pre="smollm"), reference)


@pytest.mark.parametrize(("pre", "kind"), [("qwen2", Qwen2Tokenizer), ("qwen35", Qwen3_5Tokenizer)])
def test_qwen_normalizes(tmp_path, pre, kind):
    source = json.loads(published(SMOL).to_str())["model"]
    reference = kind(vocab=source["vocab"], merges=list(map(tuple, source["merges"]))).backend_tokenizer
    ours = write_gguf(tmp_path / "qwen.gguf", reference, "gpt2", tokenizer_pre=pre)
    assert ours.encode("e\u0301") == ours.encode("\u00e9")
    assert_same_ids(ours, reference)


def test_gemma_4(tmp_path):
    merges = [("▁", "▁"), ("t", "h"), ("th", "e"), ("▁", "the"), ("\n", "\n"), ("e", "▁")]
    tokens = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", *"▁the\n", *map("".join, merges)]
    tokens += [f"<0x{byte:02X}>" for byte in range(256)]
    vocab = {token: id for id, token in enumerate(tokens)}
    reference = GemmaTokenizer(vocab=vocab, merges=merges, add_bos_token=True).backend_tokenizer
    ours = write_gguf(tmp_path / "gemma.gguf", reference, "gemma4", bos_token_id=2)
    assert_same_ids(ours, reference)
    assert ours.decode(ours.encode(" the 好"), skip_special_tokens=True) == " the 好"


def test_bert(tmp_path):
    reference = published("google-bert/bert-base-uncased")
    ours = write_gguf(
        tmp_path / "bert.gguf",
        reference,
        "bert",
        lambda token: token[2:] if token[:2] == "##" else "▁" + token,
    )
    assert_same_ids(ours, reference)


def test_t5(tmp_path):
    reference = published("google-t5/t5-small")
    character_map = base64.b64decode(json.loads(reference.to_str())["normalizer"]["precompiled_charsmap"])
    settings = {"precompiled_charsmap": character_map, "remove_extra_whitespaces": True}
    assert_same_ids(write_gguf(tmp_path / "t5.gguf", reference, "t5", **settings), reference)


@pytest.mark.parametrize(
    "pre",
    ["llama-bpe", "glm4", "dbrx", "gpt-4o", "tekken", "deepseek-llm", "deepseek-v3", "refact", "phi-2"],
)
def test_every_way_of_cutting_words_loses_nothing_and_is_linear(tmp_path, pre):
    ours = write_gguf(tmp_path / "model.gguf", published("openai-community/gpt2"), "gpt2", tokenizer_pre=pre)
    for text in awkward_texts(100):
        assert ours.decode(ours.encode(text)) == text
    start = time.thread_time()
    ours.encode_batch([unit * 200_000 + "!" for unit in ("Z", "z", " ", "\n", "1", "\u0301")])
    assert time.thread_time() - start < 5


@pytest.mark.parametrize(
    ("model", "message"), [("gpt2", 'pre-tokenizer "novel" is not supported'), ("rwkv", '"rwkv" is not')]
)
def test_unknown_kinds_are_refused_by_name(tmp_path, model, message):
    with pytest.raises(rl.Error, match=message):
        write_gguf(tmp_path / "model.gguf", published(SMOL), model, tokenizer_pre="novel")
