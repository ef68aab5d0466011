"""Writes an encoder with random weights, and beside it what the reference libraries make of it."""

import copy
import io
import json
import math
import zlib

import numpy as np
import sentencepiece
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, processors
from torch.nn import functional

from tiny_encoders import LENGTH, QUERY, TEXTS, edit_json
from tiny_tokenizers import _corpus, write_tokenizer

TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
# From Qwen3-Reranker's model card.
QUESTION_HEAD = (
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the "
    'Instruct provided. Note that the answer can only be "yes" or "no".<|im_end|>\n<|im_start|>user\n'
)
QUESTION_BODY = (
    "<Instruct>: Given a web search query, retrieve relevant passages that answer the query\n"
    "<Query>: {}\n<Document>: {}"
)
QUESTION_TAIL = "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"

transformers.logging.disable_progress_bar()


def write_encoder(case, kind, folder):
    folder.mkdir()
    tokenizer = _write_tokenizer(case.tokenizer, kind, folder)
    settings = dict(case.settings, vocab_size=len(tokenizer))
    with torch.inference_mode():
        if settings.get("position_embedding_type") == "alibi":
            results = _write_jina(settings, tokenizer, folder)
            _write_modules(case, folder)
        else:
            results = _write_standard(case, kind, settings, tokenizer, folder)
    np.savez(folder / "expected.npz", *(np.asarray(result) for result in results))


def _write_standard(case, kind, settings, tokenizer, folder):
    asks = kind == "reranker" and case.model_type == "qwen3"
    maker, labels = {
        "embedder": (transformers.AutoModel, None),
        "reranker": (transformers.AutoModelForSequenceClassification, ["LABEL_0"]),
        "tagger": (transformers.AutoModelForTokenClassification, TAGS),
    }[kind]
    if asks:
        maker, labels = transformers.AutoModelForCausalLM, None
        (folder / "README.md").write_text("# Qwen3-Reranker")  # How the converter knows one.
    named = dict(id2label=dict(enumerate(labels))) if labels else {}
    config = transformers.AutoConfig.for_model(case.model_type, **_respelled(settings), **named)
    model = maker.from_config(config, dtype=torch.float32, attn_implementation="eager").eval()
    for name, tensor in model.named_parameters():
        tensor.copy_(_random(name, tensor.shape, centre=float(tensor.flatten()[0])))
    model.save_pretrained(folder)
    saved = json.loads((folder / "config.json").read_text())
    if case.model_type == "qwen3":
        saved["architectures"] = ["Qwen3ForCausalLM"]  # As Qwen3-Embedding says too, with no head.

    if kind == "embedder":
        from sentence_transformers import SentenceTransformer

        _write_modules(case, folder)
        results = SentenceTransformer(str(folder), device="cpu").encode(TEXTS, batch_size=1)
    elif asks:
        results = [_verdict(model, tokenizer, text) for text in TEXTS]
    else:
        cut = dict(truncation=True, return_tensors="pt")
        pairs = [(QUERY, text) for text in TEXTS] if kind == "reranker" else [(text,) for text in TEXTS[:-1]]
        logits = [model(**tokenizer(*pair, **cut)).logits[0] for pair in pairs]
        results = [row[0] if kind == "reranker" else row.softmax(-1) for row in logits]

    # Published files have the case's spelling of these.
    kept = {key: value for key, value in saved.items() if key not in ("rope_parameters", "layer_types")}
    (folder / "config.json").write_text(json.dumps(kept | settings))
    return results


def _respelled(settings):
    """Nomic's files keep GPT-2's names for their settings, which transformers does not read."""
    if "n_embd" not in settings:
        return copy.deepcopy(settings)
    names = dict(hidden_size="n_embd", intermediate_size="n_inner", num_hidden_layers="n_layer")
    names |= dict(num_attention_heads="n_head", rope_theta="rotary_emb_base", vocab_size="vocab_size")
    return {name: settings[theirs] for name, theirs in names.items()}


def _random(name, shape, centre=1.0):
    """Values that all matter, while activations stay near unit size. `centre` is a norm's usual weight."""
    noise = torch.randn(tuple(shape), generator=torch.Generator().manual_seed(zlib.crc32(name.encode())))
    if name.endswith("bias"):
        return 0.15 * noise
    if len(shape) == 1:
        return centre + 0.2 * noise
    if "embeddings" in name or "relative_attention_bias" in name:
        return noise
    return noise / math.sqrt(math.prod(shape[1:]))


def _verdict(model, tokenizer, document):
    head, body, tail = map(
        tokenizer.encode, (QUESTION_HEAD, QUESTION_BODY.format(QUERY, document), QUESTION_TAIL)
    )
    ids = head + body[: tokenizer.model_max_length - len(head) - len(tail)] + tail
    yes, no = model(torch.tensor([ids])).logits[0, -1, tokenizer.convert_tokens_to_ids(["yes", "no"])]
    return yes - no


def _write_modules(case, folder):
    """The files of sentence-transformers, as most published models have them."""
    modules = [("Transformer", ""), ("Pooling", "1_Pooling")]
    modules += [("Dense", f"{2 + index}_Dense") for index in range(len(case.dense))]
    modules.append(("Normalize", f"{len(modules)}_Normalize"))
    listed = [
        dict(idx=index, name=str(index), path=path, type=f"sentence_transformers.models.{name}")
        for index, (name, path) in enumerate(modules)
    ]
    (folder / "modules.json").write_text(json.dumps(listed))
    edit_json(folder / "sentence_bert_config.json", max_seq_length=LENGTH, do_lower_case=False)
    for _, path in modules[1:]:
        (folder / path).mkdir()
    flags = {"mean": "mean_tokens", "cls": "cls_token", "lasttoken": "lasttoken"}
    modes = {f"pooling_mode_{flag}": mode == case.pooling for mode, flag in flags.items()}
    width = 96
    edit_json(folder / "1_Pooling" / "config.json", word_embedding_dimension=width, **modes)
    for (_, path), (outputs, activation, has_bias) in zip(modules[2:], case.dense, strict=False):
        shapes = {"linear.weight": (outputs, width)} | ({"linear.bias": (outputs,)} if has_bias else {})
        tensors = {name: _random(path + name, shape) for name, shape in shapes.items()}
        save_file(tensors, folder / path / "model.safetensors")
        function = f"torch.nn.modules.{'linear' if activation == 'Identity' else 'activation'}.{activation}"
        sizes = dict(in_features=width, out_features=outputs)
        edit_json(folder / path / "config.json", **sizes, bias=has_bias, activation_function=function)
        width = outputs


def _write_jina(settings, tokenizer, folder):
    """JinaBERT is not in transformers. It is BERT with ALiBi in place of positions, and a gated GELU."""
    width, inner = settings["hidden_size"], settings["intermediate_size"]
    shapes = {"embeddings.LayerNorm": (width,), "pooler.dense": (width, width)}
    for layer in range(settings["num_hidden_layers"]):
        parts = {f"attention.self.{name}": (width, width) for name in ("query", "key", "value")}
        parts |= {"attention.output.dense": (width, width), "attention.output.LayerNorm": (width,)}
        parts |= {"mlp.gated_layers": (2 * inner, width), "mlp.wo": (width, inner), "mlp.layernorm": (width,)}
        shapes |= {f"encoder.layer.{layer}.{name}": shape for name, shape in parts.items()}
    biased = {name: shape[:1] for name, shape in shapes.items() if "gated" not in name}
    shapes |= {
        "embeddings.word_embeddings": (len(tokenizer), width),
        "embeddings.token_type_embeddings": (2, width),
    }
    named = [(f"{name}.weight", shape) for name, shape in shapes.items()]
    named += [(f"{name}.bias", shape) for name, shape in biased.items()]
    save_file({name: _random(name, shape) for name, shape in named}, folder / "model.safetensors")
    edit_json(folder / "config.json", model_type="bert", architectures=["JinaBertForMaskedLM"], **settings)
    weights = load_file(folder / "model.safetensors")
    states = [_run_jina(weights, settings, tokenizer.encode(text, truncation=True)) for text in TEXTS]
    return [functional.normalize(rows.mean(0), dim=0) for rows in states]


def _run_jina(weights, settings, ids):
    def linear(name, rows):
        return functional.linear(rows, weights[f"{name}.weight"], weights.get(f"{name}.bias"))

    def norm(name, rows):
        return functional.layer_norm(
            rows, rows.shape[1:], weights[f"{name}.weight"], weights[f"{name}.bias"], 1e-12
        )

    # As in the ALiBi paper: the slopes of two heads, and then the first of those of four.
    slopes = torch.tensor([2.0**-4, 2.0**-8, 2.0**-2])
    positions = torch.arange(len(ids))
    bias = -slopes[:, None, None] * (positions[:, None] - positions).abs()
    rows = (
        weights["embeddings.word_embeddings.weight"][ids]
        + weights["embeddings.token_type_embeddings.weight"][0]
    )
    rows = norm("embeddings.LayerNorm", rows)
    for layer in range(settings["num_hidden_layers"]):
        at = f"encoder.layer.{layer}"
        projected = [linear(f"{at}.attention.self.{name}", rows) for name in ("query", "key", "value")]
        heads = [part.view(len(ids), len(slopes), -1).transpose(0, 1) for part in projected]
        mixed = functional.scaled_dot_product_attention(*heads, attn_mask=bias).transpose(0, 1).flatten(1)
        rows = norm(f"{at}.attention.output.LayerNorm", rows + linear(f"{at}.attention.output.dense", mixed))
        gate, value = linear(f"{at}.mlp.gated_layers", rows).chunk(2, dim=1)
        rows = norm(f"{at}.mlp.layernorm", rows + linear(f"{at}.mlp.wo", functional.gelu(gate) * value))
    return rows


def _write_tokenizer(style, kind, folder):
    writers = dict(wordpiece=_wordpiece, mpnet=_wordpiece, roberta=_byte_level, modernbert=_byte_level)
    writers |= {"xlm-roberta": _unigram, "deberta": _unigram, "gemma": _of_decoder, "qwen": _of_decoder}
    tokenizer = writers[style](style, kind, folder)
    tokenizer.model_max_length = 2 * LENGTH if (style, kind) == ("qwen", "reranker") else LENGTH
    tokenizer.save_pretrained(folder)
    return transformers.AutoTokenizer.from_pretrained(folder)


def _numbered(tokens):
    return {token: index for index, token in enumerate(dict.fromkeys(tokens))}


def _wordpiece(style, kind, folder):
    words = " ".join(_corpus()).replace(".", "").split()
    pieces = [".", *sorted({word[at : at + 2] for word in words for at in range(0, len(word), 2)})]
    pieces += [f"##{piece}" for piece in pieces[1:]]
    if style == "mpnet":
        return transformers.MPNetTokenizer(
            vocab=_numbered(["<s>", "<pad>", "</s>", "[UNK]", "<mask>", *pieces])
        )
    return transformers.BertTokenizer(
        vocab=_numbered(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces])
    )


def _byte_level(style, kind, folder):
    write_tokenizer(folder, "bytes")
    model = json.loads((folder / "tokenizer.json").read_text())["model"]
    (folder / "tokenizer_config.json").unlink()
    first, last = ("<s>", "</s>") if style == "roberta" else ("[CLS]", "[SEP]")
    names = dict(cls_token=first, pad_token="<pad>", sep_token=last, unk_token="<unk>", mask_token="<mask>")
    vocabulary, merges = _numbered([*names.values(), *model["vocab"]]), list(map(tuple, model["merges"]))
    roberta = transformers.RobertaTokenizer(vocab=vocabulary, merges=merges, **names)
    if style == "roberta":
        return roberta
    plain = Tokenizer.from_str(roberta.backend_tokenizer.to_str())
    plain.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]", [(first, 0), (last, 2)]
    )
    return _untyped(plain, **names)


def _untyped(plain, **names):
    inputs = ["input_ids", "attention_mask"]
    return transformers.PreTrainedTokenizerFast(tokenizer_object=plain, model_input_names=inputs, **names)


def _unigram(style, kind, folder):
    model = io.BytesIO()
    options = dict(vocab_size=200, normalization_rule_name="identity", num_threads=1, minloglevel=2)
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(_corpus()), model_writer=model, **options)
    trained = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = [(trained.id_to_piece(index), trained.get_score(index)) for index in range(3, len(trained))]
    if style == "deberta":
        special = [(token, 0.0) for token in ("[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]")]
        return transformers.DebertaV2Tokenizer(vocab=special + pieces)
    (folder / "sentencepiece.bpe.model").write_bytes(model.getvalue())
    special = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>")]
    return transformers.XLMRobertaTokenizer(vocab=[*special, *pieces, ("<mask>", 0.0)])


def _of_decoder(style, kind, folder):
    write_tokenizer(folder, "gemma" if style == "gemma" else "bytes")
    (folder / "tokenizer_config.json").unlink()
    plain = Tokenizer.from_file(str(folder / "tokenizer.json"))
    if kind == "embedder":
        template = "<s> $A </s>" if style == "gemma" else "$A </s>"
        plain.post_processor = processors.TemplateProcessing(template, None, [("<s>", 1), ("</s>", 2)])
    else:
        plain.add_special_tokens(["<|im_start|>", "<|im_end|>"])
        plain.add_tokens(["yes", "no"])
    return _untyped(plain, bos_token="<s>", eos_token="</s>", pad_token="<unk>", unk_token="<unk>")
