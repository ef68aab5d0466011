"""Model files as they come: in parts, damaged, foreign, or with settings of their own."""

import json
import shutil

import gguf
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import rushlight as rl
from tiny_models import build, build_gguf, prompt

TOKENS = prompt("llama")[:20]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(build("llama"), tmp_path / "my modèl")


def edit(path, **changes):
    settings = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(settings | changes))


def logits(path):
    return rl.LanguageModel(path).logits(TOKENS)


def shard(folder):
    tensors = load_file(folder / "model.safetensors")
    places = {name: f"part-{index % 2}.safetensors" for index, name in enumerate(tensors)}
    for file in set(places.values()):
        save_file({name: tensors[name] for name in tensors if places[name] == file}, folder / file)
    edit(folder / "model.safetensors.index.json", weight_map=places)


def split_gguf(source, folder):
    reader = gguf.GGUFReader(source)
    writer = gguf.GGUFWriter(folder / "m.gguf", "llama", split_max_tensors=8)
    for field in reader.fields.values():
        if not field.name.startswith(("GGUF.", "general.architecture")):
            writer.add_key_value(field.name, field.contents(), *field.types)
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return sorted(folder.glob("m-*.gguf"))


def test_sharded_safetensors(folder):
    shard(folder)
    (folder / "model.safetensors").write_text("a stray file, which the index does not name")
    assert np.array_equal(logits(folder), logits(build("llama")))
    (folder / "part-1.safetensors").unlink()
    with pytest.raises(rl.Error, match="part-1.safetensors, which is missing"):
        logits(folder)
    edit(folder / "model.safetensors.index.json", weight_map={"a": "../other.safetensors"})
    with pytest.raises(rl.Error, match="outside the model's folder"):
        logits(folder)


def test_split_gguf(tmp_path):
    parts = split_gguf(build_gguf("llama"), tmp_path)
    assert len(parts) == 3
    assert np.array_equal(logits(parts[0]), logits(build_gguf("llama")))
    parts[1].unlink()
    with pytest.raises(rl.Error, match="part 2 of 3 is missing.*m-00002-of-00003.gguf"):
        logits(parts[0])


@pytest.mark.parametrize("keep", [-1, 2000, 12])
def test_cut_off_files(folder, keep):
    shutil.copy(build_gguf("llama"), folder / "m.gguf")
    for name, reference in [("m.gguf", folder / "m.gguf"), ("model.safetensors", folder)]:
        (folder / name).write_bytes((folder / name).read_bytes()[:keep])
        with pytest.raises(rl.Error, match=f"{name}.*cut off"):
            logits(reference)


@pytest.mark.parametrize("contents", ["<!DOCTYPE html><html>Not found</html>", ""])
def test_foreign_files(folder, contents):
    for name, reference, kind in [
        ("m.gguf", folder / "m.gguf", "GGUF"),
        ("model.safetensors", folder, "safetensors"),
    ]:
        (folder / name).write_text(contents)
        with pytest.raises(rl.Error, match=f"{name}: not a {kind} file"):
            logits(reference)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(model_type="rwkv"), 'architecture "rwkv" is not supported'),
        (dict(rope_scaling={"type": "dynamic", "factor": 2}), 'rope type "dynamic"'),
        (dict(rope_scaling={"rope_type": "novel"}), 'rope type "novel"'),
        (dict(hidden_act="mish"), 'activation "mish"'),
        (dict(quantization_config={"quant_method": "awq"}), "awq.*GGUF"),
        (dict(num_hidden_layers=1), "model.layers.1.* has no place"),
        (dict(num_hidden_layers=3), "model.layers.2.* is missing"),
        (dict(intermediate_size=128), r"\[160, 96\].*\[128, 96\]"),
        (dict(num_key_value_heads=4), "6 attention heads cannot share 4"),
        (dict(hidden_size=-5), "hidden_size must be from 1"),
    ],
)
def test_settings_that_cannot_be_honoured(folder, changes, message):
    edit(folder / "config.json", **changes)
    with pytest.raises(rl.Error, match=message):
        logits(folder)


def test_settings_as_windows_saves_them(folder):
    for file in folder.glob("*.j*"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    messages = [{"role": "user", "content": "Hi"}]
    assert rl.LanguageModel(folder).render(messages) == rl.LanguageModel(build("llama")).render(messages)
    assert np.array_equal(logits(folder), logits(build("llama")))


def test_every_end_token_and_sampling_default_applies(folder):
    greedy = rl.LanguageModel(folder).complete(TOKENS, temperature=0, max_tokens=9, ignore_eos=True).token_ids
    edit(folder / "generation_config.json", eos_token_id=[498, greedy[5]], do_sample=True, top_k=1)
    reply = rl.LanguageModel(folder).complete(TOKENS)
    assert (reply.token_ids, reply.finish_reason) == (greedy[: greedy.index(greedy[5]) + 1], "stop")
    assert (
        reply.text
        == rl.LanguageModel(folder)
        .complete(TOKENS, max_tokens=len(reply.token_ids) - 1, ignore_eos=True)
        .text
    )


@pytest.mark.parametrize("marker", ["<end_of_turn>", "<turn|>", "<|tool_response>", "<｜end▁of▁sentence｜>"])
def test_markers_that_a_file_does_not_flag_as_special(marker, tmp_path):
    folder = shutil.copytree(build("qwen3"), tmp_path / "model")
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    added = tokenizer["added_tokens"][0] | dict(id=498, content=marker, special=False)
    vocabulary = {text: id for text, id in tokenizer["model"]["vocab"].items() if id != 498}
    tokenizer["model"] |= dict(vocab=vocabulary | {marker: 498}, merges=[])
    edit(
        folder / "tokenizer.json", model=tokenizer["model"], added_tokens=[*tokenizer["added_tokens"], added]
    )

    model = rl.LanguageModel(folder, chat_template="{{ messages[0].content }}" + marker)
    reply = model.chat([{"role": "user", "content": marker}], logit_bias={498: 100}, max_tokens=5)
    assert reply.usage.prompt_tokens == len(marker.encode()) + 1
    assert (reply.token_ids, reply.text, reply.finish_reason) == ([498], "", "stop")


def test_suppressed_tokens_are_never_written(folder):
    (first,) = rl.LanguageModel(folder).complete(TOKENS, temperature=0, max_tokens=1).token_ids
    edit(folder / "generation_config.json", suppress_tokens=[first])
    assert rl.LanguageModel(folder).complete(TOKENS, temperature=0, max_tokens=1).token_ids != [first]


def test_a_template_is_never_guessed(folder):
    edit(folder / "tokenizer_config.json", chat_template=None)
    messages = [{"role": "user", "content": "Hi"}]
    with pytest.raises(rl.Error, match="no chat template"):
        rl.LanguageModel(folder).chat(messages)
    with pytest.raises(rl.Error, match="line 1"):
        rl.LanguageModel(folder, chat_template="{% if %}").chat(messages)
    model = rl.LanguageModel(folder, chat_template="{{ bos_token }}{{ messages[0].content }}{{ mood }}")
    assert model.render(messages, chat_template_kwargs={"mood": "!"}) == "<s>Hi!"
    once = model.tokenizer.encode("<s>Hi", add_special_tokens=False)
    assert model.chat(messages, max_tokens=1).usage.prompt_tokens == len(once)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(threads=0), "threads must be from 1"),
        (dict(context=10**6), "this model's 512 tokens"),
        (dict(memory="1kB"), "memory"),
        (dict(memory="lots"), "such as 8GB"),
        (dict(quantize="q3"), "quantize must be"),
        (dict(device="tpu"), "device must be"),
        (dict(thread=2), 'option "thread"'),
    ],
)
def test_bad_load_options(options, message):
    with pytest.raises(rl.Error, match=message):
        rl.LanguageModel(build("llama"), **options)
