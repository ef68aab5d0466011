"""Each vision family against transformers: its pixels, its prompt and its logits."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import rushlight as rl
from fidelity import divergences
from pictures import encoded, our_pixels, picture, say
from tiny_vision import SIZES, VISION_FAMILIES, build, build_gguf, conversation, reference, reference_tiles

WITH_GGUF = [name for name, case in VISION_FAMILIES.items() if case.has_gguf]


def check_against_transformers(model, name):
    expected = reference(build(name), conversation())
    ids = model.tokenizer.encode(model.render(conversation()))
    assert ids == expected["ids"].tolist()
    # The worst position, since a mean would hide a fault in a few of an image's rows.
    assert divergences(expected["logits"], model.chat_logits(conversation())).max() < 0.002


@pytest.mark.parametrize("name", VISION_FAMILIES)
def test_pixels(name):
    for size, expected in zip(SIZES, reference_tiles(name), strict=True):
        found = np.stack(our_pixels(encoded(picture(*size)), build(name)))
        assert found.shape == expected.shape, size
        # The processor's weights have 16 bits, so each of its passes can round a value the other way.
        error = np.abs(found - expected.round())
        assert error.max() <= 2 and error.mean() < 0.05, size


@pytest.mark.parametrize("name", VISION_FAMILIES)
def test_safetensors(name):
    check_against_transformers(rl.LanguageModel(build(name)), name)


@pytest.mark.parametrize("name", WITH_GGUF)
def test_gguf(name, tmp_path):
    check_against_transformers(rl.LanguageModel(build_gguf(name, tmp_path)), name)


@pytest.mark.parametrize("name", ["idefics3", "gemma3", "gemma4-31b", "qwen3-vl", "qwen3.5"])
def test_caches_batches_and_drafts_change_no_reply(name):
    options = {"temperature": 0, "max_tokens": 12, "ignore_eos": True, "logprobs": 2}
    first, second = picture(*SIZES[0], seed=1), picture(*SIZES[0], seed=2)
    chats = [[say("ba " * 20, image, text)] for text in ("ke", "di fo") for image in (first, second)]
    chats += [conversation(), [say(first, second, "ke")], [say("ba " * 20)]]
    plain = rl.LanguageModel(build(name), prefix_cache=False, draft=False)
    expected = [plain.chat(chat, **options).logprobs for chat in chats]
    assert expected[0] != expected[1]

    model = rl.LanguageModel(build(name), threads=2)
    assert [model.chat(chat, **options).logprobs for chat in chats] == expected
    assert [
        reply.logprobs for reply in rl.LanguageModel(build(name)).chat_batch(chats, **options)
    ] == expected


def test_a_reply_goes_on_from_where_a_grid_ends():
    model = rl.LanguageModel(build("qwen2.5-vl"))
    reply = model.chat(conversation(), temperature=0, max_tokens=1, logprobs=0)
    assert reply.token_ids == [reference(build("qwen2.5-vl"), conversation())["logits"][-1].argmax()]


def test_quantize_applies_to_the_tower(tmp_path):
    """With the text model in a GGUF file of 8 bits, only the tower is left to change."""
    file = build_gguf("idefics3", tmp_path, "q8_0")
    stored, rounded = (rl.LanguageModel(file, **options) for options in ({}, {"quantize": "q8"}))
    assert np.array_equal(stored.chat_logits([say("ba")]), rounded.chat_logits([say("ba")]))
    assert (
        0 < divergences(stored.chat_logits(conversation()), rounded.chat_logits(conversation())).mean() < 0.02
    )


def edited(name, tmp_path, edit):
    folder = shutil.copytree(build(name), tmp_path / name)
    config = json.loads((folder / "config.json").read_text())
    edit(config)
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def test_the_first_layout_of_qwen2_5_vl(tmp_path):
    """Its published files have the text model's settings at the top, and the processor's in a file apart."""
    folder = edited("qwen2.5-vl", tmp_path, lambda config: config.update(config.pop("text_config") | config))
    images = json.loads((folder / "processor_config.json").read_text())["image_processor"]
    images |= {
        "min_pixels": images["size"]["shortest_edge"],
        "max_pixels": images.pop("size")["longest_edge"],
    }
    (folder / "preprocessor_config.json").write_text(json.dumps(images))
    (folder / "processor_config.json").unlink()
    check_against_transformers(rl.LanguageModel(folder), "qwen2.5-vl")


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("llava", lambda config: config.update(model_type="paligemma"), 'the architecture "paligemma"'),
        ("llava", lambda config: config["vision_config"].update(model_type="pixtral"), "a pixtral tower"),
        ("internvl", lambda config: config["vision_config"].update(use_qk_norm=True), "InternViT-6B"),
        ("idefics3", lambda config: config["vision_config"].update(image_size=64), "has the shape"),
        ("gemma3", lambda config: config["text_config"].update(sliding_window=13), "sliding window of 13"),
    ],
)
def test_what_is_not_supported_is_refused_by_name_and_text_still_works(name, edit, cause, tmp_path):
    model = rl.LanguageModel(edited(name, tmp_path, edit))
    assert rl.inspect(tmp_path / name).unsupported_abilities == ["vision"]
    assert rl.inspect(build(name)).unsupported_abilities == []
    with pytest.raises(rl.Error, match=f"cannot look at images: .*{cause}"):
        model.chat(conversation())
    assert model.chat([say("ba")], max_tokens=1).usage.prompt_tokens > 0


def test_a_tensor_with_no_place_in_the_tower(tmp_path):
    folder = edited("idefics3", tmp_path, lambda config: None)
    tensors = load_file(folder / "model.safetensors") | {"model.vision_model.extra": np.zeros(3, np.float32)}
    save_file(tensors, folder / "model.safetensors")
    with pytest.raises(rl.Error, match="tensor extra has no place"):
        rl.LanguageModel(folder).chat(conversation())


def test_which_mmproj_file_is_taken(tmp_path):
    model = build_gguf("idefics3", tmp_path)
    projector = (tmp_path / "mmproj-F32.gguf").rename(tmp_path / "mmproj-other-F32.gguf")
    check_against_transformers(rl.LanguageModel(model), "idefics3")
    (tmp_path / "other-Q8_0.gguf").touch()
    with pytest.raises(rl.Error, match="needs its mmproj file beside it"):
        rl.LanguageModel(model).chat(conversation())
    projector.rename(tmp_path / "Tiny.mmproj-f16.gguf")
    (tmp_path / "mmproj-F16.gguf").write_text("<html>")
    check_against_transformers(rl.LanguageModel(model), "idefics3")
