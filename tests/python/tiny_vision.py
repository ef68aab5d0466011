"""A tiny random model of each vision family, and what transformers makes of a conversation with it.

Everything is cached, and torch is imported only when something must be made.
"""

import importlib
import importlib.metadata
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gguf_tools import cached, convert, fingerprint
from pictures import picture, say
from tiny_families import FAMILIES, Case

VOCABULARY = 576  # With room for the markers.


@dataclass(frozen=True)
class VisionCase:
    case: Case
    processor: str  # The classes in transformers, without "Processor" and "ImageProcessor".
    image_processor: str
    image_settings: dict
    markers: dict  # Their spellings, by the names that the processor or the configuration knows them by.
    written: str  # By the chat template, for an image.
    processor_settings: dict = field(default_factory=dict)
    has_gguf: bool = True


def _inside(text, model_type, text_settings=None, **settings):
    return (
        FAMILIES[text]
        .but(**{"vocab_size": VOCABULARY, **(text_settings or {})})
        .inside(model_type, **settings)
    )


def _square(side):
    return dict(height=side, width=side)


# fmt: off
_TOWER = dict(hidden_size=64, intermediate_size=96, num_hidden_layers=2, num_attention_heads=2, patch_size=4)
_CLIP = dict(_TOWER, model_type="clip_vision_model", image_size=20, num_hidden_layers=3)
_CLIP_IMAGES = dict(size=dict(shortest_edge=20), crop_size=_square(20))
_CLIP_TOKENS = dict(patch_size=4, num_additional_image_tokens=1, vision_feature_select_strategy="default")
_CANVASES = [[20, 40], [40, 20], [40, 40], [60, 20], [20, 60]]
_WINDOW = dict(sliding_window=80)
_QWEN_TOWER = dict(hidden_size=64, intermediate_size=96, num_heads=2, out_hidden_size=96)
_QWEN_MARKERS = dict(image_token="<|image_pad|>", video_token="<|video_pad|>",
                     vision_start_token="<|vision_start|>", vision_end_token="<|vision_end|>")
_QWEN_IMAGE = "<|vision_start|><|image_pad|><|vision_end|>"
_QWEN3_TOWER = dict(_QWEN_TOWER, depth=3, patch_size=16, num_position_embeddings=36)
_QWEN3_IMAGES = dict(patch_size=16, image_mean=[0.5] * 3, image_std=[0.5] * 3,
                     size=dict(shortest_edge=64 * 32 * 32, longest_edge=16384 * 32 * 32))


def _qwen(text, model_type, sections, processor, tower, images):
    rope = {"rope_theta": 5000.0, "rope_scaling": sections} if sections else {}
    case = _inside(text, model_type, rope, vision_config=tower)
    case = replace(case, model_type=f"{model_type}_text")
    return VisionCase(case, processor, "Qwen2VL", images, _QWEN_MARKERS, _QWEN_IMAGE)


def _gemma4(text, text_settings, **tower):
    tower = dict(_TOWER, num_key_value_heads=2, head_dim=32, position_embedding_size=900, **tower)
    size = 506  # The converter cuts off rows that no token has.
    text_settings = dict(text_settings, vocab_size=size, vocab_size_per_layer_input=size)
    return VisionCase(
        _inside(text, "gemma4", text_settings, vision_config=tower),
        "Gemma4", "Gemma4", dict(patch_size=4),
        dict(image_token="<|image|>", boi_token="<|image>", eoi_token="<image|>", video_token="<|video|>",
             audio_token="<|audio|>", boa_token="<|audio>", eoa_token="<audio|>"), "<|image|>")


_llava = VisionCase(_inside("llama", "llava", vision_config=_CLIP), "Llava", "Llava", _CLIP_IMAGES,
                    dict(image_token="<image>"), "<image>\n", _CLIP_TOKENS, has_gguf=False)
VISION_FAMILIES = {
    "idefics3": VisionCase(
        replace(_inside("llama", "idefics3", dict(architectures=["VLlama3ForCausalLM"]),
                        vision_config=dict(_TOWER, image_size=32), scale_factor=4), tokenizer="bytes"),
        "Idefics3", "Idefics3", dict(size=dict(longest_edge=96), max_image_size=dict(longest_edge=32)),
        dict(image_token="<image>", fake_token="<fake_token_around_image>", end_token="<end_of_utterance>",
             overview_token="<global-img>"), "<image>", dict(image_seq_len=4)),
    "llava": _llava,
    "llava-padded": replace(_llava, image_settings=dict(_CLIP_IMAGES, do_pad=True)),
    "llava-next": replace(
        _llava, processor="LlavaNext", image_processor="LlavaNext",
        case=_inside("mistral", "llava_next", vision_config=_CLIP, image_grid_pinpoints=_CANVASES),
        image_settings=dict(_CLIP_IMAGES, image_grid_pinpoints=_CANVASES)),
    "gemma3": VisionCase(
        _inside("gemma3", "gemma3", _WINDOW, vision_config=dict(_TOWER, image_size=64),
                mm_tokens_per_image=64),
        "Gemma3", "Gemma3", dict(size=_square(64), image_seq_length=64),
        dict(image_token="<image_soft_token>", boi_token="<start_of_image>", eoi_token="<end_of_image>"),
        "<start_of_image>", dict(image_seq_length=64)),
    "gemma4-e2b": _gemma4("gemma4-e2b", dict(max_position_embeddings=1024), use_clipped_linears=True),
    "gemma4-31b": _gemma4("gemma4-31b", dict(max_position_embeddings=1024, sliding_window=300,
                                             use_bidirectional_attention="vision"), standardize=True),
    "qwen2.5-vl": _qwen("qwen2", "qwen2_5_vl", dict(type="mrope", mrope_section=[2, 3, 3]), "Qwen2_5_VL",
                        dict(_QWEN_TOWER, depth=4, patch_size=14, fullatt_block_indexes=[1, 3]), {}),
    "qwen3-vl": _qwen("qwen3", "qwen3_vl", dict(rope_type="default", mrope_section=[8, 4, 4]), "Qwen3VL",
                      dict(_QWEN3_TOWER, deepstack_visual_indexes=[0, 1]), _QWEN3_IMAGES),
    "qwen3.5": _qwen("qwen3.5", "qwen3_5", None, "Qwen3VL", _QWEN3_TOWER, _QWEN3_IMAGES),
    "qwen3.5-moe": _qwen("qwen3.5-moe", "qwen3_5_moe", None, "Qwen3VL", _QWEN3_TOWER, _QWEN3_IMAGES),
    "internvl": VisionCase(
        _inside("qwen2", "internvl", dict(architectures=["Qwen2ForCausalLM"]), image_seq_length=4,
                vision_config=dict(_TOWER, image_size=[16, 16], attention_bias=True,
                                   num_hidden_layers=4, architectures=["InternVisionModel"])),
        "InternVL", "GotOcr2", dict(size=_square(16)),
        dict(image_token="<IMG_CONTEXT>", context_image_token="<IMG_CONTEXT>", start_image_token="<img>",
             end_image_token="</img>", video_token="<video>"), "<IMG_CONTEXT>\n", dict(image_seq_length=4)),
}
# fmt: on

# Sizes that each family tiles, pads or rounds in another way.
SIZES = [(333, 190), (150, 211), (64, 64), (7, 5), (900, 31), (40, 1100)]


def conversation():
    wide, tall = picture(*SIZES[0], seed=1), picture(*SIZES[1], seed=2)
    return [say(wide, "ba ke"), say("di", role="assistant"), say("fo gu", tall, "ha ki lo")]


def build(name: str) -> Path:
    here = Path(__file__).parent
    makers = [here / f"tiny_{part}.py" for part in ("vision_checkpoints", "checkpoints", "tokenizers")]
    key = fingerprint(repr(VISION_FAMILIES[name]), importlib.metadata.version("transformers"), *makers)
    return cached(f"{name}-{key}", lambda folder: _maker().write_checkpoint(VISION_FAMILIES[name], folder))


def build_gguf(name: str, folder: Path, outtype: str = "f32") -> Path:
    """The text model, in `folder` beside its projector, as llama.cpp's converter writes the two."""
    (folder / "mmproj-F32.gguf").symlink_to(convert(build(name), options=["--mmproj"]))
    (folder / "tiny.gguf").symlink_to(convert(build(name), outtype, pre_tokenizer="gpt-2"))
    return folder / "tiny.gguf"


def reference(folder: Path, messages: list, rows: int = 0):
    """The prompt's ids, and the logits of its last `rows` or all of them: float32, with eager attention."""
    parts = [
        part.get("text") or part["image"].tobytes().hex() for each in messages for part in each["content"]
    ]
    name = f"vision-{fingerprint(folder / 'config.json', str(folder.name), str(rows), *parts)}.npz"
    return np.load(cached(name, lambda file: np.savez(file, **_maker().run(folder, messages, rows))))


def reference_tiles(name: str) -> list[np.ndarray]:
    """For a picture of each of the sizes, the processor's tiles, in levels from 0 to 255."""
    folder = build(name)

    def make(file: Path) -> None:
        np.savez(file, *(_maker().tiles(folder, picture(*size)) for size in SIZES))

    return list(np.load(cached(f"{folder.name}-tiles-{fingerprint(repr(SIZES))}.npz", make)).values())


def _maker():
    return importlib.import_module("tiny_vision_checkpoints")
