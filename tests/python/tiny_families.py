"""One tiny configuration for each family and variant, in the keys that its published checkpoints use."""

from dataclasses import dataclass, replace

from tiny_tokenizers import BOS, EOS, VOCABULARY

WINDOW = 13
ORIGINAL_LENGTH = 64
LENGTH = 512


@dataclass(frozen=True)
class Case:
    model_type: str
    settings: dict  # Of the text model.
    tokenizer: str = "bytes"  # A kind that `write_tokenizer` knows.
    multimodal: dict | None = None  # The configuration that encloses the text model's.
    safetensors_only: str | None = None  # Why no GGUF describes the same model.

    def but(self, **settings):
        return replace(self, settings=self.settings | settings)

    def without_gguf(self, reason):
        return replace(self, safetensors_only=reason)

    def inside(self, model_type, **settings):
        return replace(self, multimodal={"model_type": model_type, **settings})


def _case(model_type, tokenizer="bytes", **settings):
    """A setting given as `...` is left out."""
    merged = _COMMON | settings
    return Case(model_type, {key: value for key, value in merged.items() if value is not ...}, tokenizer)


def _scaling(kind, **settings):
    return dict(rope_type=kind, original_max_position_embeddings=ORIGINAL_LENGTH, **settings)


def _longrope(pairs):
    short, long = ([1 + step * index for index in range(pairs)] for step in (0.125, 1.5))
    return dict(type="longrope", short_factor=short, long_factor=long)


# fmt: off
_TOKENS = dict(vocab_size=VOCABULARY, bos_token_id=BOS, eos_token_id=EOS, pad_token_id=None)
_COMMON = dict(_TOKENS, hidden_size=96, intermediate_size=160, num_hidden_layers=2, num_attention_heads=6,
               num_key_value_heads=2, max_position_embeddings=LENGTH, rope_theta=5000.0, rms_norm_eps=1e-5,
               tie_word_embeddings=False)
_SLIDING, _FULL = "sliding_attention", "full_attention"

_llama = _case("llama", head_dim=32)
_mistral = _case("mistral", "llama", head_dim=32, sliding_window=None)
_qwen2 = _case("qwen2", use_sliding_window=False, sliding_window=WINDOW, max_window_layers=1)
_qwen3 = _case("qwen3", head_dim=32, tie_word_embeddings=True)
_phi3 = _case("phi3", "llama", original_max_position_embeddings=LENGTH)
_phi3_long = _phi3.but(original_max_position_embeddings=ORIGINAL_LENGTH, sliding_window=4 * LENGTH)
_GRANITE = dict(embedding_multiplier=3.0, residual_multiplier=0.7, attention_multiplier=0.1875,
                logits_scaling=2.0, tie_word_embeddings=True)

_GEMMA = dict(head_dim=32, pad_token_id=0, tie_word_embeddings=True)
_gemma2 = _case("gemma2", "gemma", **_GEMMA, num_hidden_layers=3, rope_theta=1e4, sliding_window=WINDOW,
                query_pre_attn_scalar=32, attn_logit_softcapping=4.0, final_logit_softcapping=12.0)
_gemma3 = _case("gemma3_text", "gemma", **_GEMMA, num_hidden_layers=7, rope_theta=1e6,
                rope_local_base_freq=1e4, sliding_window=WINDOW, sliding_window_pattern=6,
                query_pre_attn_scalar=32)
_gemma4 = _case("gemma4_text", "gemma4", **_GEMMA, global_head_dim=64, num_hidden_layers=3, rope_theta=...,
                layer_types=[_SLIDING, _SLIDING, _FULL], sliding_window=WINDOW, final_logit_softcapping=12.0,
                hidden_size_per_layer_input=0, vocab_size_per_layer_input=VOCABULARY)
_gemma4_e2b = _gemma4.but(num_hidden_layers=5, layer_types=[_SLIDING, _SLIDING, _FULL, _SLIDING, _FULL],
                          num_kv_shared_layers=2, use_double_wide_mlp=True, hidden_size_per_layer_input=32,
                          num_key_value_heads=1, num_global_key_value_heads=None)
_gemma4_31b = _gemma4.but(attention_k_eq_v=True, num_global_key_value_heads=1)

_EXPERTS = dict(num_experts=6, num_experts_per_tok=2, moe_intermediate_size=64)
_GROUPED = dict(n_routed_experts=12, n_group=3, topk_group=2, num_experts_per_tok=3, n_shared_experts=1,
                moe_intermediate_size=64, first_k_dense_replace=1, num_hidden_layers=3,
                routed_scaling_factor=1.5)
_LATENT = dict(_GROUPED, num_key_value_heads=6, kv_lora_rank=64, q_lora_rank=32, qk_nope_head_dim=32,
               qk_rope_head_dim=16, v_head_dim=80)
_qwen3_moe = _case("qwen3_moe", **_EXPERTS, head_dim=32, norm_topk_prob=True)
_deepseek_v2 = _case("deepseek_v2", **_LATENT, scoring_func="softmax", topk_method="group_limited_greedy",
                     rope_scaling=_scaling("yarn", factor=8.0, mscale=0.707, mscale_all_dim=0.707))

_DELTA = dict(num_hidden_layers=4, full_attention_interval=4, head_dim=64, linear_num_key_heads=2,
              linear_num_value_heads=6, linear_key_head_dim=32, linear_value_head_dim=32)
_ALL_EXPERTS = dict(num_experts=3, num_experts_per_tok=3, moe_intermediate_size=64,
                    shared_expert_intermediate_size=32)
_QWEN35 = dict(_DELTA, mtp_num_hidden_layers=1, rope_theta=..., attn_output_gate=True,
               rope_parameters=dict(rope_type="default", rope_theta=5000.0, partial_rotary_factor=0.25,
                                    mrope_section=[3, 3, 2], mrope_interleaved=True))
_qwen35 = _case("qwen3_5_text", **_QWEN35)
# The converter pads a Mamba vocabulary to a multiple of 8, and takes Mamba heads to be 64 wide.
_granite4 = _case("granitemoehybrid", **_GRANITE, vocab_size=504, num_hidden_layers=3,
                  layer_types=["mamba", "attention", "mamba"], position_embedding_type="nope",
                  mamba_n_heads=3, mamba_d_head=64, mamba_d_state=32, mamba_chunk_size=32,
                  shared_intermediate_size=160, num_local_experts=0, num_experts_per_tok=0)

_TOWER = dict(hidden_size=32, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2)

FAMILIES: dict[str, Case] = {
    "llama": replace(_llama, tokenizer="llama"),
    "llama-tied": _llama.but(tie_word_embeddings=True, attention_bias=True, mlp_bias=True),
    "llama3": _llama.but(
        rope_scaling=_scaling("llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0)),
    "llama-linear": _llama.but(rope_scaling=dict(type="linear", factor=4.0)),
    "llama-wide": _llama.but(hidden_size=256, intermediate_size=512, num_attention_heads=4, head_dim=64),
    "qwen2": _qwen2,
    "qwen2-window": _qwen2.but(use_sliding_window=True, num_hidden_layers=3).without_gguf(
        "the converter drops the window"),
    "qwen3": _qwen3,
    "qwen3-yarn": _qwen3.but(rope_scaling=_scaling("yarn", factor=8.0)),
    "smollm3": _case("smollm3", num_hidden_layers=5, no_rope_layer_interval=4, tie_word_embeddings=True),
    "mistral": _mistral,
    "mistral-window": _mistral.but(sliding_window=WINDOW).without_gguf("the converter drops the window"),
    "gpt2": Case("gpt2", dict(_TOKENS, n_embd=96, n_head=3, n_layer=2, n_positions=LENGTH, n_ctx=LENGTH)),
    "gemma": _case("gemma", "gemma", **_GEMMA, num_key_value_heads=1, rope_theta=1e4),
    "gemma2": _gemma2,
    "gemma2-query-scale": _gemma2.but(query_pre_attn_scalar=16).without_gguf(
        "the converter drops query_pre_attn_scalar"),
    "gemma3": _gemma3,
    "gemma3-multimodal": _gemma3.but(rope_scaling=dict(rope_type="linear", factor=8.0)).inside(
        "gemma3", vision_config=dict(_TOWER, image_size=28, patch_size=14, vision_use_head=False),
        mm_tokens_per_image=4),
    "phi2": _case("phi", hidden_size=160, intermediate_size=640, num_attention_heads=2, rope_theta=1e4,
                  partial_rotary_factor=0.4, rms_norm_eps=...),
    "phi3": _phi3.but(sliding_window=WINDOW),
    "phi3-longrope": _phi3_long.but(rope_scaling=_longrope(8)),
    "phi4-mini": replace(_phi3_long, tokenizer="bytes").but(
        num_attention_heads=3, num_key_value_heads=1, partial_rotary_factor=0.75, rope_scaling=_longrope(12),
        tie_word_embeddings=True),
    "glm4": _case("glm4", head_dim=32, partial_rotary_factor=0.5),
    # The converter takes the context length from the width, and fixes the head size, rope base and epsilon.
    "glm": _case("glm", hidden_size=256, num_attention_heads=8, head_dim=32, partial_rotary_factor=0.5,
                 rope_theta=1e4),
    "granite": _case("granite", **_GRANITE),
    "mixtral": _case("mixtral", "llama", num_local_experts=6, num_experts_per_tok=2),
    "qwen2-moe": _case("qwen2_moe", **_EXPERTS, shared_expert_intermediate_size=128),
    "qwen3-moe": _qwen3_moe,
    "qwen3-moe-mixed": _qwen3_moe.but(num_hidden_layers=3, mlp_only_layers=[1], norm_topk_prob=False)
        .without_gguf("the converter refuses a dense layer and drops norm_topk_prob"),
    "glm4-moe": _case("glm4_moe", **_GROUPED, head_dim=32, partial_rotary_factor=0.5, attention_bias=True,
                      use_qk_norm=True, num_nextn_predict_layers=1),
    "gpt-oss": _case("gpt_oss", head_dim=32, intermediate_size=64, num_local_experts=6, num_experts_per_tok=2,
                     sliding_window=WINDOW, layer_types=[_SLIDING, _FULL],
                     rope_scaling=_scaling("yarn", factor=8.0, beta_fast=32, beta_slow=1, truncate=False)),
    "deepseek-v2-lite": _deepseek_v2.but(q_lora_rank=None, topk_method="greedy", n_group=1, topk_group=1,
                                         n_shared_experts=2, routed_scaling_factor=1.0),
    "deepseek-v2": _deepseek_v2,
    "deepseek-v3": _case("deepseek_v3", **_LATENT, scoring_func="sigmoid", topk_method="noaux_tc",
                         num_nextn_predict_layers=1,
                         rope_scaling=_scaling("yarn", factor=8.0, mscale=1.0, mscale_all_dim=1.0)),
    "qwen3-next": _case("qwen3_next", **_DELTA, **_ALL_EXPERTS, partial_rotary_factor=0.25),
    "qwen3.5": _qwen35,
    "qwen3.5-moe": _case("qwen3_5_moe_text", **_QWEN35, **_ALL_EXPERTS, intermediate_size=...),
    "qwen3.5-multimodal": _qwen35.inside("qwen3_5", vision_config=dict(
        depth=1, hidden_size=32, intermediate_size=32, num_heads=2, out_hidden_size=96, patch_size=4,
        num_position_embeddings=16)),
    "granite4": _granite4,
    "granite4-moe": _granite4.but(num_local_experts=3, num_experts_per_tok=3, intermediate_size=64),
    "gemma4-e2b": _gemma4_e2b,
    "gemma4-31b": _gemma4_31b,
    "gemma4-26b": _gemma4_31b.but(enable_moe_block=True, num_experts=6, top_k_experts=2,
                                  moe_intermediate_size=64),
    "gemma4-12b": replace(_gemma4_31b, model_type="gemma4_unified_text", settings={
        key: value for key, value in _gemma4_31b.settings.items() if "per_layer_input" not in key
    }).without_gguf("its GGUF is that of gemma4-31b"),
    "gemma4-multimodal": _gemma4_e2b.inside("gemma4", vision_config=dict(
        _TOWER, num_key_value_heads=2, head_dim=16, patch_size=4, position_embedding_size=16)),
}
# fmt: on
