"""Tiny random encoders of every family, and what the reference libraries make of them.

Everything is cached, and torch is imported only when something must be made.
"""

import importlib
import importlib.metadata
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gguf_tools import cached, convert, fingerprint
from tiny_tokenizers import _corpus

LENGTH = 200
_WORDS = " ".join(_corpus()).split()
# From one word to past the limit. The fourth is longer than every window, and than two pages of 64 tokens.
TEXTS = [" ".join(_WORDS[count : 2 * count]) for count in (1, 7, 25, 62, 400)]
QUERY = " ".join(_WORDS[900:905])


@dataclass(frozen=True)
class Case:
    model_type: str
    settings: dict  # In the keys that published checkpoints use.
    tokenizer: str = "wordpiece"
    # Of "embedder", "reranker" and "tagger": those that are tested, and those that a GGUF file can hold.
    kinds: tuple[str, ...] = ("embedder", "reranker", "tagger")
    gguf_kinds: tuple[str, ...] = ()
    pooling: str = "mean"
    dense: tuple[tuple[int, str, bool], ...] = ()  # Each layer's outputs, activation, and if it has a bias.


# fmt: off
_BERT = dict(hidden_size=96, intermediate_size=160, num_hidden_layers=2, num_attention_heads=3,
             max_position_embeddings=LENGTH)
_DISTILBERT = dict(dim=96, hidden_dim=160, n_layers=2, n_heads=3, max_position_embeddings=LENGTH)
_ROBERTA = dict(_BERT, max_position_embeddings=LENGTH + 2, type_vocab_size=1, layer_norm_eps=1e-5)
_JINA = dict(_BERT, position_embedding_type="alibi", feed_forward_type="geglu", type_vocab_size=2,
             layer_norm_eps=1e-12, hidden_act="gelu")
# The converter takes only the published lengths.
_NOMIC = dict(n_embd=96, n_inner=160, n_layer=2, n_head=3, n_positions=8192, max_trained_positions=2048,
              activation_function="swiglu", causal=False, prenorm=False, qkv_proj_bias=False,
              mlp_fc1_bias=False, mlp_fc2_bias=False, rotary_emb_base=500, rotary_emb_fraction=1.0,
              rotary_emb_interleaved=False, rotary_emb_scale_base=None, rotary_scaling_factor=None,
              layer_norm_epsilon=1e-12, type_vocab_size=2,
              rope_parameters=dict(rope_type="default", rope_theta=500.0))
_MODERN = dict(_BERT, num_hidden_layers=4, local_attention=16, global_attn_every_n_layers=3,
               global_rope_theta=80000.0, local_rope_theta=500.0, classifier_pooling="mean", pad_token_id=1,
               bos_token_id=0, eos_token_id=2, cls_token_id=0, sep_token_id=2)
_BIASES = dict(norm_bias=True, attention_bias=True, mlp_bias=True, classifier_bias=True)
_DEBERTA = dict(_BERT, relative_attention=True, position_buckets=32, max_relative_positions=-1,
                share_att_key=True, pos_att_type="p2c|c2p", norm_rel_ebd="layer_norm",
                position_biased_input=False, type_vocab_size=0, pooler_hidden_size=96)
_DECODER = dict(_BERT, num_attention_heads=4, num_key_value_heads=2, head_dim=32, rope_theta=1e6,
                tie_word_embeddings=True, bos_token_id=1, eos_token_id=2, pad_token_id=0)
_GEMMA = dict(_DECODER, num_hidden_layers=6, use_bidirectional_attention=True, sliding_window=16,
              _sliding_window_pattern=6, rope_local_base_freq=1e4, query_pre_attn_scalar=32)
_EMBEDS, _BOTH = ("embedder",), ("embedder", "reranker")

ENCODERS: dict[str, Case] = {
    "bert": Case("bert", _BERT, gguf_kinds=_EMBEDS),
    "bert-dense": Case("bert", _BERT, kinds=_EMBEDS, pooling="cls", dense=((40, "Tanh", True),)),
    "distilbert": Case("distilbert", _DISTILBERT, gguf_kinds=_BOTH),
    "roberta": Case("roberta", _ROBERTA, "roberta", gguf_kinds=_BOTH),
    "xlm-roberta": Case("xlm-roberta", _ROBERTA, "xlm-roberta", gguf_kinds=_BOTH, pooling="cls"),
    "mpnet": Case("mpnet", dict(_BERT, max_position_embeddings=LENGTH + 2), "mpnet"),
    "jina": Case("bert", _JINA, kinds=_EMBEDS, gguf_kinds=_EMBEDS),
    "nomic": Case("nomic_bert", _NOMIC, kinds=_EMBEDS, gguf_kinds=_EMBEDS),
    "modernbert": Case("modernbert", _MODERN, "modernbert", gguf_kinds=_BOTH),
    "modernbert-biased": Case("modernbert", dict(_MODERN, **_BIASES, classifier_pooling="cls"), "modernbert",
                              ("reranker",)),
    "deberta-v2": Case("deberta-v2", dict(_DEBERTA, conv_kernel_size=3, conv_act="gelu",
                                          attention_head_size=32), "deberta"),
    "deberta-v3": Case("deberta-v2", _DEBERTA, "deberta"),
    "embeddinggemma": Case("gemma3_text", _GEMMA, "gemma", _EMBEDS, _EMBEDS,
                           dense=((128, "Identity", False), (96, "Identity", False))),
    "qwen3": Case("qwen3", dict(_DECODER, max_position_embeddings=2 * LENGTH), "qwen", _BOTH, _BOTH,
                  "lasttoken"),
}
# fmt: on


def build_encoder(name: str, kind: str) -> Path:
    """The case as a folder, with a file `expected.npz` that has an array for each of TEXTS."""
    case = ENCODERS[name]
    makers = [Path(__file__).with_name(f"tiny_{part}.py") for part in ("encoder_checkpoints", "tokenizers")]
    versions = map(importlib.metadata.version, ("transformers", "sentence-transformers"))
    key = fingerprint(repr((case, TEXTS, QUERY)), *versions, *makers)

    def make(folder: Path) -> None:
        importlib.import_module("tiny_encoder_checkpoints").write_encoder(case, kind, folder)

    return cached(f"{name}-{kind}-{key}", make)


def build_encoder_gguf(name: str, kind: str) -> Path:
    options = ["--sentence-transformers-dense-modules"] if ENCODERS[name].dense else []
    return convert(build_encoder(name, kind), pre_tokenizer="gpt-2", options=options)


def expected(name: str, kind: str) -> list[np.ndarray]:
    """For each text, its vector, its logit beside QUERY, or its tokens' probabilities."""
    return list(np.load(build_encoder(name, kind) / "expected.npz").values())


def edit_json(file: Path, **changes: object) -> None:
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | changes))
