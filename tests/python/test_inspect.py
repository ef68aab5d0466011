"""What inspect says of a model, on disk and on the hub, and the checks that loading makes first."""

import json
import shutil
import struct
from dataclasses import asdict, replace

import gguf
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import hub_fixtures
import rushlight as rl
from hub_fixtures import contents, cut
from mock_hub import Reply
from test_cli import run
from test_model_files import edit, shard, split_gguf
from tiny_models import build, build_gguf, prompt

cache, hub = hub_fixtures.cache, hub_fixtures.hub

REPO = "org/tiny"
CHAT = "{% for message in messages %}{{ message.content }}{% endfor %}"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(build("llama"), tmp_path / "model")


@pytest.fixture
def server(hub, tmp_path, monkeypatch):
    """The mock hub. Afterwards, no temporary file may be left."""
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    yield hub
    assert not list((tmp_path / "temporary").iterdir())


def look(reference, **options):
    return rl.inspect(reference, **{"memory": "1GB"} | options)


def weight_bytes_served(server):
    return sum(request.served for request in server.requests if request.server == "storage")


@pytest.mark.parametrize("kind", ["safetensors", "gguf"])
def test_a_model_that_runs(kind):
    path = build("llama") if kind == "safetensors" else build_gguf("llama")
    weights = build("llama") / "model.safetensors"
    found = look(path)
    assert (found.family, found.format, found.layers, found.context) == ("llama", kind, 2, 512)
    assert found.parameters == sum(tensor.size for tensor in load_file(weights).values())
    assert found.file_bytes == (path if kind == "gguf" else weights).stat().st_size
    assert (found.weight_types, found.abilities) == ({"F32": 1}, ["completion", "chat"])
    assert (found.device, found.backend) == ("cpu", rl.LanguageModel(path).backend)
    assert (found.runs, found.problem, found.memory_budget) == (True, None, 10**9)
    assert (found.memory.context, found.memory.state) == (512, 0)
    # Layers, keys and values, heads, their size, 16 bits, tokens; and a little for scales.
    assert 1 <= found.memory.kv / (2 * 2 * 2 * 32 * 2 * 512) < 1.1
    assert found.memory.total == found.memory.weights + found.memory.kv + found.memory.working


def test_shares_of_weight_types():
    path = build_gguf("llama", "q8_0")
    tensors = gguf.GGUFReader(path).tensors
    quantized = sum(tensor.n_elements for tensor in tensors if tensor.tensor_type.name == "Q8_0")
    share = quantized / sum(tensor.n_elements for tensor in tensors)
    assert look(path).weight_types == pytest.approx({"Q8_0": share, "F32": 1 - share})


def test_memory_follows_the_options_and_the_layers(folder, tmp_path):
    edit(folder / "config.json", max_position_embeddings=100_000)
    assert look(folder).memory.context == 4096
    assert look(folder, context=8192).memory.kv == 2 * look(folder).memory.kv
    assert look(folder, quantize="q8").memory.weights < look(folder).memory.weights
    windowed = shutil.copytree(build("mistral-window"), tmp_path / "windowed")
    edit(windowed / "config.json", max_position_embeddings=100_000)
    assert look(windowed, context=8192).memory.kv == look(windowed).memory.kv < look(folder).memory.kv / 10
    assert look(build("qwen3.5")).memory.state > 0


@pytest.mark.parametrize("name", ["llama", "gemma3", "qwen3.5"])
def test_a_model_runs_in_exactly_the_memory_that_inspect_gives(name):
    need = look(build(name)).memory
    enough = need.weights + need.kv + need.state
    tokens = (prompt(name) * 3)[:510]
    reply = rl.LanguageModel(build(name), memory=enough).complete(tokens, ignore_eos=True)
    assert len(reply.token_ids) == 2
    with pytest.raises(rl.Error, match="for 512 tokens.*budget is .*quantize.*smaller context") as refusal:
        rl.LanguageModel(build(name), memory=enough - 1)
    found = look(build(name), memory=enough - 1)
    assert (found.runs, found.problem, found.memory) == (False, str(refusal.value), need)
    assert rl.LanguageModel(build(name), memory=enough - 1, context=256).context == 256


def test_a_long_context_is_shortened_but_not_below_4096_tokens(folder):
    edit(folder / "config.json", max_position_embeddings=100_000)
    need = look(folder).memory
    assert rl.LanguageModel(folder, memory=need.weights + need.kv).context == 4096
    with pytest.raises(rl.Error, match="for 4096 tokens"):
        rl.LanguageModel(folder, memory=need.weights + need.kv - 1)
    assert "for 8192 tokens" in look(folder, memory=need.weights + need.kv, context=8192).problem
    assert "smaller context" not in look(folder, memory=need.weights // 2).problem


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(chat_template="{% if %}"), "chat_template.*line 1"),
        (dict(temperature=-1), "temperature must be"),
        (dict(tokenizer="./absent"), "absent' does not exist"),
        (dict(device="tpu"), "device must be"),
    ],
)
@pytest.mark.parametrize("call", [rl.LanguageModel, rl.inspect])
def test_wrong_options_fail_before_any_request(call, options, message, server):
    with pytest.raises(rl.Error, match=message):
        call("org/model", **options)
    assert not server.requests


@pytest.mark.parametrize("size", [100, 1000])
def test_a_tokenizer_of_another_model(size, tmp_path):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + [f"w{index}" for index in range(size - 5)]
    (tmp_path / "vocab.txt").write_text("\n".join(words))
    with pytest.raises(rl.Error, match=f"tokenizer has {size} tokens.*vocabulary of 499"):
        rl.LanguageModel(build("llama"), tokenizer=tmp_path / "vocab.txt")


@pytest.mark.parametrize(
    ("template", "abilities"),
    [
        (None, []),
        ("{% if %}", []),
        ("{# tools, enable_thinking #}" + CHAT, ["chat"]),
        ("{{ tools | tojson }}" + CHAT, ["chat", "tools"]),
        (CHAT + "{% if enable_thinking is false %}<think></think>{% endif %}", ["chat", "reasoning"]),
        (CHAT + "<think>", ["chat", "reasoning"]),
    ],
)
def test_abilities_of_templates(template, abilities, folder):
    edit(folder / "tokenizer_config.json", chat_template=template)
    found = look(folder)
    assert (found.runs, found.abilities) == (True, ["completion", *abilities])
    assert found.unsupported_abilities == []


def test_vision(server):
    assert look(build("gemma3-multimodal")).unsupported_abilities == ["vision"]
    server.publish(REPO, {"tiny.gguf": build_gguf("llama").read_bytes(), "mmproj-F16.gguf": b"GGUF"})
    assert look(REPO).unsupported_abilities == ["vision"]


def test_an_unknown_architecture(tmp_path):
    edit(tmp_path / "config.json", model_type="t5", num_hidden_layers=6, max_position_embeddings=512)
    (tmp_path / "modules.json").write_text('[{"type": "sentence_transformers.models.Pooling"}]')
    save_file({"embeddings.weight": np.zeros((10, 8), np.float16)}, tmp_path / "model.safetensors")
    found = look(tmp_path)
    assert (found.family, found.layers, found.context, found.parameters) == ("t5", 6, 512, 80)
    assert (found.runs, found.memory, found.weight_types) == (False, None, {"F16": 1})
    assert found.abilities == found.unsupported_abilities == ["embedding"]
    assert '"t5" is not supported' in found.problem


def test_packed_integers_are_not_counted_as_parameters(folder):
    edit(folder / "config.json", quantization_config={"quant_method": "awq"})
    save_file({"q_proj.qweight": np.zeros((96, 12), np.int32)}, folder / "model.safetensors")
    found = look(folder)
    assert (found.family, found.parameters, found.abilities) == ("llama", None, ["completion", "chat"])
    assert "awq" in found.problem


def test_an_unreadable_tokenizer(folder, server):
    (folder / "tokenizer.json").write_text("{")
    server.publish(REPO, contents(folder))
    found = look(REPO)
    assert (found.runs, found.memory) == (False, look(build("llama")).memory)
    assert found.problem.startswith(f"{REPO}: tokenizer.json")


def test_missing_and_foreign_files_fail(tmp_path, server):
    with pytest.raises(rl.Error, match="does not exist"):
        look(tmp_path / "absent.gguf")
    with pytest.raises(rl.Error, match="check the spelling"):
        look("org/absent")
    server.publish(REPO, {"a.gguf": bytes(1_000_000), "b.gguf": build_gguf("llama").read_bytes()[:999]})
    with pytest.raises(rl.Error, match=f"^{REPO}/a.gguf: not a GGUF file"):
        look(f"{REPO}@a.gguf")
    assert weight_bytes_served(server) == 1 << 16
    with pytest.raises(rl.Error, match="cut off"):
        look(f"{REPO}@b.gguf")


@pytest.mark.parametrize("sharded", [False, True])
def test_only_the_headers_of_safetensors_are_fetched(sharded, folder, server, cache):
    if sharded:
        shard(folder)
        (folder / "model.safetensors").unlink()
    server.publish(REPO, contents(folder))
    assert look(REPO) == look(folder)
    headers = [8 + struct.unpack_from("<Q", file.read_bytes())[0] for file in folder.glob("*.safetensors")]
    assert weight_bytes_served(server) == sum(headers)
    assert not cache.exists()


@pytest.mark.parametrize("name", ["llama3", "phi3-longrope", "gemma4-e2b", "granite4", "qwen3.5"])
def test_zeros_in_place_of_a_gguf_files_tensors_change_nothing(name, server):
    server.publish(REPO, {"tiny.gguf": build_gguf(name).read_bytes()})
    assert look(REPO) == look(build_gguf(name))
    assert look(REPO).runs


def write_long_header(path):
    """A file with a header of 500 kB, and 32 MB of weights."""
    writer = gguf.GGUFWriter(path, "llama")
    for field in gguf.GGUFReader(build_gguf("llama3")).fields.values():
        if not field.name.startswith(("GGUF.", "general.architecture")):
            writer.add_key_value(field.name, field.contents(), *field.types)
    writer.add_description("x" * 500_000)
    writer.add_tensor("mtp.weight", np.zeros((8000, 1000), np.float32))
    for tensor in gguf.GGUFReader(build_gguf("llama3")).tensors:
        writer.add_tensor(tensor.name, tensor.data)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_long_gguf_header(honours_ranges, server, tmp_path):
    path = write_long_header(tmp_path / "tiny.gguf")
    data = path.read_bytes()
    server.publish(REPO, {"tiny.gguf": data})
    if not honours_ranges:
        server.spoil("/stored/", lambda _: Reply(200, data), times=100)
    found = look(REPO)
    assert found.runs and found == look(path)
    if honours_ranges:
        assert weight_bytes_served(server) <= 1.5 * gguf.GGUFReader(path).data_offset + (1 << 16)
    assert max(request.served for request in server.requests) < len(data) / 2  # Sockets hold a few MB.


def test_a_split_gguf(server, tmp_path):
    (tmp_path / "parts").mkdir()
    split_gguf(build_gguf("llama"), tmp_path / "parts")
    server.publish(REPO, contents(tmp_path / "parts"))
    assert look(REPO) == look(min((tmp_path / "parts").iterdir()))


def test_broken_replies_are_asked_for_again(folder, server):
    server.publish(REPO, contents(folder))
    server.spoil("/stored/", cut(4))
    server.spoil("/stored/", lambda reply: replace(reply, headers={"Content-Range": "bytes 1-9/10"}))
    assert look(REPO) == look(folder)


def test_a_cached_model_needs_no_request(folder, server, monkeypatch):
    server.publish(REPO, contents(folder))
    rl.pull(REPO)
    server.requests.clear()
    assert look(REPO) == look(folder)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(rl.Error, match="HF_HUB_OFFLINE"):
        look("org/model")
    assert not server.requests


def test_the_command(folder):
    options = ["--context", 256, "--quantize", "q8", "--memory", "1GB", "--device", "cpu"]
    expected = look(folder, context=256, quantize="q8", device="cpu")
    assert json.loads(run("inspect", folder, *options, "--json")[0]) == asdict(expected)
    text = run("inspect", folder, *options)[0]
    assert "Family      llama\n" in text and "at 256 tokens" in text and text.endswith("Runs here   yes\n")
    assert "Runs here   no: the model needs" in run("inspect", folder, "--memory", "1kB")[0]
    assert "does not exist" in run("inspect", folder / "absent", status=1)[1]
