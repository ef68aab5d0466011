"""Writes a vision case with its processor, and runs vision models in transformers."""

import json
import math
import shutil
from dataclasses import replace

import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

import tiny_checkpoints
from tiny_tokenizers import VOCABULARY

TEMPLATE = (
    "{% for message in messages %}{{ message.role }}:{% for part in message.content %}"
    "{{ WRITTEN if part.type == 'image' else part.text }}{% endfor %}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
# Where published files, and so llama.cpp's converter, differ from what transformers now saves.
PUBLISHED_ROOTS = {
    "Gemma3": {"vision_tower.": "vision_tower.vision_model."},
    "LlavaNext": {"vision_tower.": "vision_tower.vision_model."},
    "InternVL": {root: f"model.{root}" for root in ("vision_tower.", "multi_modal_projector.")},
}
VIDEO_PROCESSORS = {"Gemma4": "Gemma4", "Qwen2_5_VL": "Qwen2VL", "Qwen3VL": "Qwen3VL", "InternVL": "InternVL"}


def write_checkpoint(vision, folder):
    spellings = list(dict.fromkeys(vision.markers.values()))
    ids = {f"{name}_id": VOCABULARY + spellings.index(text) for name, text in vision.markers.items()}
    tiny_checkpoints.write_checkpoint(replace(vision.case, multimodal=vision.case.multimodal | ids), folder)
    _tame_tower(folder / "model.safetensors", PUBLISHED_ROOTS.get(vision.processor, {}))
    _add_markers(folder, vision.markers, spellings)

    parts = {"image_processor": getattr(transformers, f"{vision.image_processor}ImageProcessor")}
    parts["image_processor"] = parts["image_processor"](**vision.image_settings)
    if video := VIDEO_PROCESSORS.get(vision.processor):
        parts["video_processor"] = getattr(transformers, f"{video}VideoProcessor")()
    if vision.processor == "Gemma4":
        parts["feature_extractor"] = transformers.Gemma4AudioFeatureExtractor()
    getattr(transformers, f"{vision.processor}Processor")(
        tokenizer=transformers.AutoTokenizer.from_pretrained(folder),
        chat_template=TEMPLATE.replace("WRITTEN", json.dumps(vision.written)),
        **parts,
        **vision.processor_settings,
    ).save_pretrained(folder / "saved")
    for name in ("processor_config.json", "chat_template.jinja"):
        (folder / "saved" / name).rename(folder / name)
    shutil.rmtree(folder / "saved")


def _tame_tower(file, roots):
    """Gives the tensors that no text model has sizes at which each of them matters, and renames them."""
    tensors = load_file(file)
    for name, tensor in tensors.items():
        if name.endswith(("put_min", "put_max")):
            tensor.copy_(1.5 * tensor.abs() * (-1 if name.endswith("min") else 1))
        elif tensor.dim() > 3:
            tensor /= math.sqrt(tensor[0].numel() / tensor.shape[-1])
        elif ("position_emb" in name or "pos_embed" in name) and tensor.dim() > 1:
            tensor *= 4
    for old, new in roots.items():
        tensors = {name.replace(old, new): tensor for name, tensor in tensors.items()}
    save_file(tensors, file, metadata={"format": "pt"})


def _add_markers(folder, markers, spellings):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.add_special_tokens(spellings)
    tokenizer.save(str(folder / "tokenizer.json"))
    config = json.loads((folder / "tokenizer_config.json").read_text())
    del config["chat_template"]
    config["extra_special_tokens"] = markers
    config["added_tokens_decoder"] = {
        tokenizer.token_to_id(text): {"content": text, "special": True, "normalized": False}
        for text in spellings
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config))


def run(folder, messages, rows):
    processor = transformers.AutoProcessor.from_pretrained(folder)
    model, report = transformers.AutoModelForImageTextToText.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    assert not report["missing_keys"], report
    inputs = processor.apply_chat_template(
        messages, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
    )
    with torch.inference_mode():
        logits = model(**inputs, use_cache=False).logits[0, -rows:]
    return {"ids": inputs["input_ids"][0].numpy(), "logits": logits.numpy()}


def tiles(folder, image):
    """[tile, y, x, channel], before the values are normalized."""
    processor = transformers.AutoProcessor.from_pretrained(folder).image_processor
    options = {"crop_to_patches": True} if hasattr(processor, "crop_to_patches") else {}
    found = processor(images=[image], do_normalize=False, return_tensors="pt", **options)
    values = found["pixel_values"] * 255
    if "image_grid_thw" in found:
        (_, height, width), side = found["image_grid_thw"][0].tolist(), processor.patch_size
        values = values.reshape(height // 2, width // 2, 2, 2, 3, 2, side, side)[:, :, :, :, :, 0]
        return values.permute(0, 2, 5, 1, 3, 6, 4).reshape(1, height * side, width * side, 3).numpy()
    if "image_position_ids" in found:
        (width, height), side = (found["image_position_ids"][0].amax(0) + 1).tolist(), processor.patch_size
        values = values[0, : width * height].reshape(height, width, side, side, 3)
        return values.transpose(1, 2).reshape(1, height * side, width * side, 3).numpy()
    return values.reshape(-1, *values.shape[-3:]).permute(0, 2, 3, 1).numpy()
