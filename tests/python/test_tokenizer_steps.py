"""Each part of tokenizer.json, in a small tokenizer that `tokenizers` trains here."""

import json

import pytest
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre

import rushlight as rl
from tokenizer_checks import assert_same, awkward_texts

CORPUS = awkward_texts(150, seed=7)
SPECIAL = ["<unk>", "<s>", "</s>"]
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
GPT4 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def train(model=None, trainer=None, **stages):
    tokenizer = Tokenizer(model or models.BPE(unk_token="<unk>"))
    for stage, step in stages.items():
        setattr(tokenizer, stage, step)
    tokenizer.train_from_iterator(CORPUS, trainer or bpe_trainer())
    return tokenizer


def bpe_trainer(special_tokens=SPECIAL, **options):
    return trainers.BpeTrainer(vocab_size=900, special_tokens=special_tokens, show_progress=False, **options)


def edited(tokenizer, edit):
    document = json.loads(tokenizer.to_str())
    edit(document)
    return Tokenizer.from_str(json.dumps(document))


@pytest.fixture
def check(tmp_path):
    def check(reference):
        reference.save(str(tmp_path / "tokenizer.json"))
        assert_same(rl.Tokenizer(tmp_path / "tokenizer.json"), Tokenizer.from_str(reference.to_str()))

    return check


def name_of(step):
    return type(step).__name__


@pytest.mark.parametrize(
    "normalizer",
    [
        normalizers.NFC(),
        normalizers.NFD(),
        normalizers.NFKC(),
        normalizers.NFKD(),
        normalizers.Lowercase(),
        normalizers.Nmt(),
        normalizers.ByteLevel(),
        normalizers.Strip(),
        normalizers.Strip(left=False),
        normalizers.Prepend("▁"),
        normalizers.Replace(" ", "▁▁"),
        normalizers.Replace("ll", ""),
        normalizers.Replace(Regex(r"\s{2,}|\w$"), " "),
        normalizers.BertNormalizer(),
        normalizers.BertNormalizer(clean_text=False, handle_chinese_chars=False, strip_accents=False),
        normalizers.BertNormalizer(strip_accents=True, lowercase=False),
        normalizers.Sequence([normalizers.NFKD(), normalizers.StripAccents(), normalizers.NFC()]),
    ],
    ids=name_of,
)
def test_normalizer(check, normalizer):
    check(train(normalizer=normalizer))


@pytest.mark.parametrize(
    "pre_tokenizer",
    [
        pre.BertPreTokenizer(),
        pre.Whitespace(),
        pre.WhitespaceSplit(),
        pre.Digits(),
        pre.Digits(individual_digits=True),
        pre.CharDelimiterSplit("l"),
        pre.ByteLevel(),
        pre.ByteLevel(add_prefix_space=False, use_regex=False),
        pre.Split(Regex(r" ?[^(\s|[.,!?…。，、।۔،])]+"), "isolated"),
        pre.Split(Regex(r"(?=(\d{3})+(?!\d))"), "isolated"),
        pre.Split(" ", "merged_with_previous"),
        pre.Sequence([pre.Split(Regex(GPT4), "isolated"), pre.ByteLevel(False, use_regex=False)]),
        pre.Sequence([pre.Punctuation("contiguous"), pre.ByteLevel(False), pre.Digits()]),
        pre.Sequence([pre.WhitespaceSplit(), pre.Metaspace(prepend_scheme="first")]),
        *[
            pre.Metaspace("▁", when, split)
            for when in ("always", "first", "never")
            for split in (True, False)
        ],
        *[pre.Split(Regex(r"[\sl]"), behavior, invert) for behavior in BEHAVIORS for invert in (False, True)],
    ],
    ids=name_of,
)
def test_pre_tokenizer(check, pre_tokenizer):
    check(train(pre_tokenizer=pre_tokenizer))


@pytest.mark.parametrize(
    "processor",
    [
        processors.ByteLevel(trim_offsets=True),
        processors.ByteLevel(trim_offsets=False),
        processors.BertProcessing(("</s>", 2), ("<s>", 1)),
        processors.RobertaProcessing(("</s>", 2), ("<s>", 1)),
        processors.RobertaProcessing(("</s>", 2), ("<s>", 1), add_prefix_space=False),
        processors.Sequence(
            [
                processors.ByteLevel(),
                processors.TemplateProcessing("<s> <s> $A </s>", special_tokens=[("<s>", 1), ("</s>", 2)]),
            ]
        ),
    ],
    ids=name_of,
)
def test_post_processor(check, processor):
    check(train(pre_tokenizer=pre.ByteLevel(), post_processor=processor, decoder=decoders.ByteLevel()))


@pytest.mark.parametrize("scheme", ["always", "never"])
def test_metaspace_decoder(check, scheme):
    check(train(pre_tokenizer=pre.Metaspace(split=False), decoder=decoders.Metaspace("▁", scheme)))


@pytest.mark.parametrize("options", [{}, {"unk_token": "<unk>", "fuse_unk": True}, {"ignore_merges": True}])
def test_bpe_options(check, options):
    tokenizer = train(models.BPE(**options), pre_tokenizer=pre.Whitespace())
    check(
        edited(tokenizer, lambda document: document["model"].update(merges=document["model"]["merges"][::2]))
    )


def test_bpe_with_affixes(check):
    affixes = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}
    model = models.BPE(unk_token="<unk>", **affixes)
    check(train(model, bpe_trainer(**affixes), pre_tokenizer=pre.Whitespace(), decoder=decoders.BPEDecoder()))


def test_bpe_with_byte_fallback_and_tokens_that_cross_spaces(check):
    tokenizer = train(
        models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True),
        bpe_trainer(SPECIAL + BYTE_TOKENS, limit_alphabet=100),
        normalizer=normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]),
        decoder=decoders.Sequence(
            [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1)]
        ),
    )
    assert any("▁" in token.lstrip("▁") for token in tokenizer.get_vocab())
    check(edited(tokenizer, lambda document: document.update(added_tokens=document["added_tokens"][:3])))


@pytest.mark.parametrize("cleanup", [False, True])
def test_wordpiece(check, cleanup):
    trainer = trainers.WordPieceTrainer(vocab_size=900, special_tokens=SPECIAL, show_progress=False)
    model = models.WordPiece(unk_token="<unk>", max_input_chars_per_word=12)
    decoder = decoders.WordPiece(cleanup=cleanup)
    check(train(model, trainer, pre_tokenizer=pre.Whitespace(), decoder=decoder))


def test_word_level(check):
    trainer = trainers.WordLevelTrainer(special_tokens=SPECIAL, show_progress=False)
    check(train(models.WordLevel(unk_token="<unk>"), trainer, pre_tokenizer=pre.Whitespace()))


@pytest.mark.parametrize("byte_fallback", [False, True])
def test_unigram(check, byte_fallback):
    pieces = sorted(train(pre_tokenizer=pre.Metaspace()).get_vocab().keys() - {"<unk>", "l", "好"})
    scored = [
        (piece, -1 - index * 37 % 64 / 8) for index, piece in enumerate(["<unk>", *pieces, *BYTE_TOKENS])
    ]
    tokenizer = Tokenizer(models.Unigram(scored, 0, byte_fallback))
    tokenizer.pre_tokenizer = pre.Metaspace()
    check(tokenizer)


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("manner", [None, "lstrip", "rstrip", "single_word"])
def test_added_tokens(check, manner, normalized):
    tokenizer = train(
        normalizer=normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()]),
        pre_tokenizer=pre.ByteLevel(),
        post_processor=processors.ByteLevel(),
        decoder=decoders.ByteLevel(),
    )
    options = {"normalized": normalized} | ({manner: True} if manner else {})
    tokenizer.add_tokens([AddedToken(text, **options) for text in ["Full", "token", "tokenization", "世界"]])
    tokenizer.add_special_tokens([AddedToken("<mask>", special=True, **options)])
    tokenizer.add_tokens([AddedToken("\n\n", normalized=not normalized)])
    check(tokenizer)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"normalizer": {"type": "Rot13"}}, "normalizer Rot13 is not supported"),
        ({"pre_tokenizer": {"type": "UnicodeScripts"}}, "pre-tokenizer UnicodeScripts is not supported"),
        ({"post_processor": {"type": "Other"}}, "post-processor Other is not supported"),
        ({"decoder": {"type": "CTC"}}, "decoder CTC is not supported"),
        ({"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "(a"}}}, r"pattern \(a is not valid"),
        ({"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "[a&&b]"}}}, "inside a class"),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "QUFBQUFB"}}, "damaged"),
        ({"post_processor": {"type": "BertProcessing", "cls": ["a", 0], "sep": ["b", 9]}}, "adds id 9"),
        ({"model": {"vocab": {"a": 0}, "merges": ["a a"]}}, 'needs the token "aa"'),
        ({"model": {"vocab": {"a": 0}, "merges": [], "dropout": 0.1}}, "dropout"),
        ({"model": {"vocab": {"a": 0, "b": 0}}}, 'id 0 is both "a" and "b"'),
        ({"model": {"vocab": {"a": 2**31 - 1}}}, "outside 0 to"),
        ({"model": {"vocab": [["a", 0]], "unk_id": 1}}, "unk_id 1 is outside"),
        ({"model": {"vocab": {}}}, "vocabulary is empty"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(tmp_path, change, message):
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": {"vocab": {"a": 0}}} | change))
    with pytest.raises(rl.Error, match=message):
        rl.Tokenizer(tmp_path)


def test_steps_cannot_multiply_a_text_without_bound(tmp_path):
    doubling = {"type": "Replace", "pattern": {"String": "a"}, "content": "aa"}
    document = {
        "model": {"vocab": {"a": 0}},
        "normalizer": {"type": "Sequence", "normalizers": [doubling] * 60},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(document))
    with pytest.raises(rl.Error, match="times as many"):
        rl.Tokenizer(tmp_path).encode("a")
