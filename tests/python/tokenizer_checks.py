"""Awkward text, and the comparison with `tokenizers` that the tokenizer tests share."""

import functools
import random
import unicodedata
from pathlib import Path

from huggingface_hub import snapshot_download

FRAGMENTS = [
    *["Hello", "world", "the", "tokenization", "camelCaseWord", "UPPER", "don't", "I'LL", "'ſ", " do not"],
    *[" ", " ", " ", "  ", "     ", "\t", "\n", "\n\n", "\r\n", " \n ", "\u00a0", "\u3000", "\u2028", "\x85"],
    *["\0", "\x01", "\x1c", "\x7f", "\u00ad", "\u180e", "\u200b", "\u200d", "\ufeff", "\ufffd", "\ue000"],
    *["0", "42", "1234567", "3.14", "٣٤٥", "²", "½", "Ⅷ", "①"],
    *[".", ",", "!?", "...", "-----", "_", "$", "+=", "/", "##", "<0x41>", "▁", "Ġ", "“", "。", "</w>"],
    *["Málaga", "e\u0301", "\u0301", "a\u0323\u0307\u0316", "\u1e9b\u0323", "Å", "İ", "ΟΔΟΣ", "ß", "ǅ"],
    *["ﬁ", "Ｆｕｌｌ", "ｶﾞ", "㍿", "\ufdfa", "™", "Привет", "مرحبا", "नमस्ते", "\u0958", "สวัสดี"],
    *["你好", "世界", "\uf900", "\U00020000", "こんにちは", "한국어", "\u1112\u1161\u11ab", "가\u11a7"],
    *["😀", "👩\u200d👩\u200d👧", "🇯🇵", "👍🏽", "❤\ufe0f", "\U0010ffff"],
]


@functools.cache
def unicode_14():
    """Its characters, less the uniform blocks of ideographs and syllables. A newer Python offers fewer."""
    database = unicodedata if unicodedata.unidata_version <= "14.0.0" else unicodedata.ucd_3_2_0
    return [
        character
        for character in map(chr, [*range(0x20000), *range(0xE0000, 0xE01F0)])
        if database.category(character) not in ("Cn", "Cs", "Co")
        and not database.name(character, "").startswith(("CJK UNIFIED", "HANGUL SYLLABLE"))
    ]


def awkward_texts(count, markers=(), seed=0):
    rng = random.Random(seed)
    pools = [FRAGMENTS] * 6 + [unicode_14(), list(markers) or FRAGMENTS]
    return [""] + [
        "".join(rng.choice(rng.choice(pools)) for _ in range(rng.randint(1, 14))) for _ in range(count)
    ]


def assert_same(ours, reference, count=300):
    """Ids, offsets and decoded text equal those of `reference`, a `tokenizers.Tokenizer`."""
    reference.no_padding()
    reference.no_truncation()
    markers = [token.content for _, token in sorted(reference.get_added_tokens_decoder().items())][:20]
    rng = random.Random(1)
    for number, text in enumerate(awkward_texts(count, markers)):
        special = number % 2 == 0
        expected = reference.encode(text, add_special_tokens=special)
        assert ours.encode(text, special) == expected.ids, ascii(text)
        assert ours.offsets(text, special) == expected.offsets, ascii(text)
        shuffled = rng.sample(expected.ids, len(expected.ids) // 2) + [rng.randrange(len(ours))]
        for ids in (expected.ids, shuffled):
            skip = number % 3 == 0
            assert ours.decode(ids, skip) == reference.decode(ids, skip), ids


@functools.cache
def tokenizer_folder(model):
    patterns = ["*token*.json", "config.json", "vocab.*", "merges.txt", "spiece.model"]
    return Path(snapshot_download(model, allow_patterns=patterns))
