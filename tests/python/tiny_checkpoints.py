"""Writes a case as a checkpoint with random weights, and runs checkpoints in transformers."""

import copy
import json
import math
import zlib

import torch
import transformers
from safetensors.torch import load_file, save_file

from tiny_tokenizers import write_tokenizer

LOGIT_DEVIATION = 2.5
# Of attention scores. Much more makes the deeper cases sensitive to 16-bit rounding.
SCORE_DEVIATION = 1.2
# Below the size of a layer's output, or the head would only predict its input.
TIED_EMBEDDING_DEVIATION = 0.2

transformers.logging.disable_progress_bar()


def write_checkpoint(case, folder):
    settings = {"model_type": case.model_type, **case.settings}
    if case.multimodal:
        tied = settings["tie_word_embeddings"]
        settings = {**case.multimodal, "text_config": settings, "tie_word_embeddings": tied}
    config = transformers.AutoConfig.for_model(**copy.deepcopy(settings))
    torch.manual_seed(0)
    model = _model_class(case).from_config(config, dtype=torch.float32)
    _randomize(model)
    # Qwen3.5 is published with its experts stacked, as transformers holds them in memory.
    model.save_pretrained(folder, save_original_format=case.model_type != "qwen3_5_moe_text")
    _add_draft_layer(case, folder / "model.safetensors")
    saved = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(_as_published(saved, settings), indent=2))
    write_tokenizer(folder, case.tokenizer)


def load(case, folder):
    model, report = _model_class(case).from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    assert not report["missing_keys"], report
    return model


def logits(model, tokens):
    with torch.inference_mode():
        return model(input_ids=torch.tensor([tokens]), use_cache=False).logits[0].float().numpy()


def _model_class(case):
    return transformers.AutoModelForImageTextToText if case.multimodal else transformers.AutoModelForCausalLM


def _as_published(saved, settings):
    """The saved configuration, with the case's spelling of the settings that transformers respells."""
    if "text_config" in settings:
        return saved | {"text_config": _as_published(saved["text_config"], settings["text_config"])}
    respelled = {"per_layer_config", "_sliding_window_pattern", "num_mtp_layers", "time_step_limit"}
    if "rope_theta" in settings:
        respelled |= {"rope_parameters", "layer_types"}
    if "num_experts" in settings:
        respelled.add("num_local_experts")
    return {key: value for key, value in saved.items() if key not in respelled} | settings


def _randomize(model):
    """Gives every tensor values that matter, while activations stay near unit size."""
    config = model.config.get_text_config()
    width = config.hidden_size
    tied = model.get_output_embeddings().weight is model.get_input_embeddings().weight
    multiplier = (
        math.sqrt(width) if "gemma" in config.model_type else getattr(config, "embedding_multiplier", 1)
    )
    embedding = (TIED_EMBEDDING_DEVIATION if tied else 1) / multiplier
    head = embedding if tied else width**-0.5
    final_gain = LOGIT_DEVIATION * getattr(config, "logits_scaling", 1) / (head * math.sqrt(width))

    for name, tensor in model.state_dict().items():
        if not tensor.is_floating_point() or (tied and name == "lm_head.weight"):
            continue
        noise = torch.randn(tensor.shape, generator=torch.Generator().manual_seed(zlib.crc32(name.encode())))
        if name.endswith(("embed_tokens.weight", "wte.weight", "wpe.weight")):
            values = embedding * noise
        elif name.endswith("A_log"):
            values = 0.7 * noise - 1
        elif name.endswith("dt_bias"):
            values = 0.7 * noise - 2  # With A_log, a state that lasts for tens of tokens.
        elif name.endswith("sinks"):
            values = noise + 3
        elif name.endswith("bias"):
            values = 0.15 * noise
        elif tensor.dim() > 1:
            values = _matrix_deviation(config, name, tensor) * noise
        else:
            gain = 1
            if name.endswith(("model.norm.weight", "ln_f.weight", "final_layernorm.weight")):
                gain = final_gain
            elif name.endswith("q_norm.weight"):
                # Gemma 4 does not divide its scores by the root of the head size.
                gain = SCORE_DEVIATION / (math.sqrt(len(tensor)) if "gemma4" in config.model_type else 1)
            # A norm that starts at zero multiplies by one more than its weight.
            values = gain * (1 + 0.2 * noise) - (0 if tensor.any() else 1)
        tensor.copy_(values)


def _matrix_deviation(config, name, tensor):
    if config.model_type == "gpt_oss" and ".experts." in name:
        # Stored as [expert, input, output]. The gain takes some activations past the clamp at 7.
        return (3 if "gate_up" in name else 0.15) / math.sqrt(tensor.shape[1])
    inputs = tensor.shape[0 if config.model_type == "gpt2" else -1]
    gains = {"q_proj.weight": SCORE_DEVIATION, "out_proj.weight": 0.6, "down_proj.weight": 0.7}
    return gains.get(".".join(name.split(".")[-2:]), 1) / math.sqrt(inputs)


def _add_draft_layer(case, file):
    """Adds the multi-token prediction layer that published checkpoints carry and transformers ignores."""
    count = case.settings.get("num_hidden_layers")
    if "linear_num_key_heads" in case.settings:
        layer, projection = "mtp.layers.0.", "mtp.fc"
        norms = ["mtp.norm", "mtp.pre_fc_norm_embedding", "mtp.pre_fc_norm_hidden"]
    elif "num_nextn_predict_layers" in case.settings:
        layer = f"model.layers.{count}."
        projection, norms = (
            layer + "eh_proj",
            [layer + name for name in ("enorm", "hnorm", "shared_head.norm")],
        )
    else:
        return
    tensors = load_file(file)
    for name, tensor in list(tensors.items()):
        if rest := name.partition(f"model.layers.{count - 1}.")[2]:
            tensors[layer + rest] = -tensor
    width = case.settings["hidden_size"]
    tensors[f"{projection}.weight"] = torch.eye(width, 2 * width)
    tensors |= {f"{norm}.weight": torch.ones(width) for norm in norms}
    save_file({name: tensor.clone() for name, tensor in tensors.items()}, file, metadata={"format": "pt"})
