"""FP8 and MXFP4 checkpoints against transformers, and the quantizations that are refused."""

import json
import shutil
import struct
from pathlib import Path

import gguf
import numpy as np
import pytest

import rushlight as rl
from fidelity import divergences
from gguf_tools import cached, convert, fingerprint
from tiny_models import FAMILIES, build, build_gguf, prompt

TILE = (32, 64)  # Not square, and the last tile of a row of 96 is short.
COMPRESSED = {"quant_method": "compressed-tensors", "format": "float-quantized"}
CONFIGS = {
    "block": {"quant_method": "fp8", "fmt": "e4m3", "weight_block_size": TILE},
    "channel": COMPRESSED,
    "tensor": COMPRESSED,
    "mxfp4": {"quant_method": "mxfp4"},
}


def set_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def as_float8(name, weight, scheme):
    """The tensors that a checkpoint holds for a matrix, and the values that they stand for."""
    import torch

    rows, columns = {"block": TILE, "channel": (1, weight.shape[1]), "tensor": weight.shape}[scheme]
    largest = torch.nn.functional.max_pool2d(weight.abs()[None], (rows, columns), ceil_mode=True)[0]
    scales = largest / 448 * (1 + torch.rand(largest.shape))  # Uneven, so that a wrong tile's would show.
    if scheme != "block":
        scales = scales.bfloat16()
    spread = scales.float().repeat_interleave(rows, 0).repeat_interleave(columns, 1)
    spread = spread[: weight.shape[0], : weight.shape[1]]
    codes = (weight / spread).to(torch.float8_e4m3fn)
    stored = {name: codes, name + ("_scale_inv" if scheme == "block" else "_scale"): scales}
    if scheme == "tensor":
        stored |= {name + "_scale": scales[0], name.removesuffix("weight") + "input_scale": torch.ones(1)}
    return stored, codes.float() * spread


def as_float4(name, weight):
    """The same for gpt-oss's [expert, input, output], with random codes of about the same size."""
    import torch
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    shape = (weight.shape[0], weight.shape[2], weight.shape[1] // 32)
    exponent = 127 + round(float((weight.std() / 3).log2()))
    blocks = torch.randint(256, (*shape, 16), dtype=torch.uint8)
    scales = torch.randint(exponent - 2, exponent + 1, shape, dtype=torch.uint8)
    values = convert_moe_packed_tensors(blocks, scales, dtype=torch.float32)
    return {name + "_blocks": blocks, name + "_scales": scales}, values


def quantized(case, scheme):
    """A tiny model's folder in that scheme, and transformers' logits for the values that it holds."""

    def make(target):
        import torch
        from safetensors.torch import load_file, save_file

        import tiny_checkpoints

        torch.manual_seed(0)
        folder = shutil.copytree(build(case), target / scheme)
        stored, plain = {}, load_file(build(case) / "model.safetensors")
        for name, weight in plain.items():
            parts = {name: weight}
            if scheme == "mxfp4" and name.endswith("_proj"):
                parts, plain[name] = as_float4(name, weight)
            elif scheme != "mxfp4" and "_proj" in name and name.endswith(".weight"):
                parts, plain[name] = as_float8(name, weight, scheme)
            stored |= parts
        save_file(plain, folder / "model.safetensors", metadata={"format": "pt"})
        model = tiny_checkpoints.load(FAMILIES[case], folder)
        np.save(target / "logits.npy", tiny_checkpoints.logits(model, prompt(case)))
        (folder / "model.safetensors").unlink()
        save_file(stored, folder / "model.safetensors", metadata={"format": "pt"})
        set_config(folder, quantization_config=CONFIGS[scheme])

    made = cached(f"{case}-{scheme}-{fingerprint(build(case).name, Path(__file__))}", make)
    return made / scheme, np.load(made / "logits.npy")


def check(path, case, expected, monkeypatch):
    """The reference back end shows that the bits are read rightly; the fast one also rounds activations."""
    tokens = prompt(case)
    assert np.median(divergences(expected, rl.LanguageModel(path).logits(tokens))) <= 0.005
    monkeypatch.setenv("RUSHLIGHT_ISA", "reference")
    assert divergences(expected[:20], rl.LanguageModel(path).logits(tokens[:20])).max() <= 1e-7


@pytest.mark.parametrize(
    ("case", "scheme"),
    [
        ("qwen3", "block"),
        ("qwen3-moe", "block"),
        ("deepseek-v3", "block"),
        ("llama", "channel"),
        ("phi3", "channel"),
        ("llama", "tensor"),
        ("gpt-oss", "mxfp4"),
    ],
)
def test_safetensors(case, scheme, monkeypatch):
    folder, expected = quantized(case, scheme)
    check(folder, case, expected, monkeypatch)
    found = rl.inspect(folder)
    assert set(found.weight_types) == {"F32", "MXFP4" if scheme == "mxfp4" else "F8_E4M3"}
    assert found.parameters == pytest.approx(rl.inspect(build(case)).parameters, abs=20)


def test_mxfp4_gguf(monkeypatch):
    folder, expected = quantized("gpt-oss", "mxfp4")
    path = convert(folder, pre_tokenizer="gpt-2")
    assert "MXFP4" in {tensor.tensor_type.name for tensor in gguf.GGUFReader(path).tensors}
    check(path, "gpt-oss", expected, monkeypatch)


def test_float8_can_be_held_in_8_bits():
    folder, expected = quantized("qwen3", "block")
    found = rl.LanguageModel(folder, quantize="q8").logits(prompt("qwen3"))
    assert np.median(divergences(expected, found)) <= 0.01
    assert rl.inspect(folder, quantize="q8").memory.weights < 0.6 * rl.inspect(folder).memory.weights


def test_scales_that_do_not_suit_their_tiles(tmp_path):
    folder = shutil.copytree(quantized("qwen3", "block")[0], tmp_path / "model")
    set_config(folder, quantization_config=CONFIGS["block"] | {"weight_block_size": [16, 16]})
    with pytest.raises(rl.Error, match="scales have the shape .* tiles of 16 by 16"):
        rl.LanguageModel(folder)


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("gptq", {"quantization_config": {"quant_method": "gptq", "bits": 4, "group_size": 128}}),
        ("awq", {"quantization_config": {"quant_method": "awq", "bits": 4, "version": "gemm"}}),
        ("bitsandbytes", {"quantization_config": {"quant_method": "bitsandbytes", "load_in_4bit": True}}),
        ("bitsandbytes", {"quantization_config": {"load_in_4bit": False, "load_in_8bit": True}}),
        ("MLX", {"quantization": {"bits": 4, "group_size": 64}}),
        ("MLX", dict.fromkeys(["quantization", "quantization_config"], {"bits": 4, "group_size": 64})),
        ("compressed-tensors", {"quantization_config": COMPRESSED | {"format": "pack-quantized"}}),
    ],
)
def test_other_quantizations_are_refused_by_name(name, config, tmp_path):
    folder = shutil.copytree(build("llama"), tmp_path / "model")
    set_config(folder, **config)
    with pytest.raises(rl.Error, match=f"with {name} .*use a GGUF file, or the original model") as refusal:
        rl.LanguageModel(folder)
    assert rl.inspect(folder).problem == str(refusal.value)


def test_lattice_types_are_refused_by_name(tmp_path):
    source, path = build_gguf("llama-wide"), tmp_path / "model.gguf"
    tensor = next(each for each in gguf.GGUFReader(source).tensors if each.name == "blk.0.attn_q.weight")
    data = bytearray(source.read_bytes())
    type_at = tensor.field.offset + sum(part.nbytes for part in tensor.field.parts[:4])
    struct.pack_into("<I", data, type_at, gguf.GGMLQuantizationType.IQ2_XXS)
    path.write_bytes(data)
    with pytest.raises(rl.Error, match="IQ2_XXS is not supported; use a Q4_K_M") as refusal:
        rl.LanguageModel(path)
    found, whole = rl.inspect(path), rl.inspect(source)
    assert (found.runs, found.problem) == (False, str(refusal.value))
    assert (found.family, found.parameters, found.layers) == ("llama", whole.parameters, whole.layers)
    assert found.weight_types["IQ2_XXS"] == pytest.approx(tensor.n_elements / whole.parameters)
