"""Tiny tokenizers of the kinds that llama.cpp's converter expects of each family."""

import io
import json
import random

import sentencepiece
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

VOCABULARY = 499
BOS, EOS = 1, 2
# The last four are there because the converter looks GLM's tokens up by name.
SPECIAL = ["<unk>", "<s>", "</s>", "<|user|>", "<|endoftext|>", "<|observation|>", "[gMASK]"]
CHAT_TEMPLATE = (
    "{% for message in messages %}{{ message.role }}: {{ message.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


def write_tokenizer(folder, kind):
    """Trains a tokenizer into `folder`.

    `kind` is "bytes" (as GPT-2), "llama" (SentencePiece), "gemma" (the same with no space put in front) or
    "gemma4" (as "gemma", with no tokenizer.model).
    """
    config = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "chat_template": CHAT_TEMPLATE}
    if kind == "bytes":
        tokenizer = _byte_level()
        config |= {"tokenizer_class": "GPT2Tokenizer", "add_bos_token": False}
    else:
        model = _sentencepiece(space_in_front=kind == "llama")
        if kind != "gemma4":
            (folder / "tokenizer.model").write_bytes(model)
        tokenizer = _from_sentencepiece(model, space_in_front=kind == "llama")
        name = "LlamaTokenizer" if kind == "llama" else "GemmaTokenizer"
        config |= {"tokenizer_class": name, "add_bos_token": True}
        config |= {"pad_token": "<unk>", "mask_token": "[gMASK]"}  # Or Gemma's class would add its own.
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps(config, indent=2))


def _corpus():
    generator = random.Random(0)
    syllables = [consonant + vowel for consonant in "bcdfghklmnprstvwy" for vowel in "aeiou"]
    words = ["".join(generator.choices(syllables, k=generator.randint(1, 3))) for _ in range(300)]
    return [" ".join(generator.choices(words, k=12)) + "." for _ in range(100)]


def _byte_level():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=SPECIAL,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(_corpus(), trainer)
    return tokenizer


def _sentencepiece(space_in_front):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_corpus()),
        model_writer=model,
        model_type="bpe",
        vocab_size=VOCABULARY,
        control_symbols=SPECIAL[3:],
        byte_fallback=True,
        add_dummy_prefix=space_in_front,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


def _from_sentencepiece(model, space_in_front):
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    ids = {processor.id_to_piece(index): index for index in range(VOCABULARY)}
    splits = [(piece[:cut], piece[cut:]) for piece in ids for cut in range(1, len(piece))]
    merges = [(left, right) for left, right in splits if left in ids and right in ids]
    tokenizer = Tokenizer(models.BPE(ids, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    encoding = [normalizers.Replace(" ", "▁")]
    decoding = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    if space_in_front:
        encoding.insert(0, normalizers.Prepend("▁"))
        decoding.append(decoders.Strip(" ", left=1))
    tokenizer.normalizer = normalizers.Sequence(encoding)
    tokenizer.decoder = decoders.Sequence(decoding)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", BOS)])
    tokenizer.add_special_tokens(SPECIAL)
    return tokenizer
