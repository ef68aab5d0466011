"""Which files a reference fetches, and how the cache is read, shared and pruned."""

import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import huggingface_hub
import pytest

import hub_fixtures
import rushlight as rl
from hub_fixtures import MODEL, REPO, WEIGHTS, contents, cut, leave_partial, run_python, weights_blob
from mock_hub import Reply

cache, hub = hub_fixtures.cache, hub_fixtures.hub

GGUF = "org/model-GGUF"
PARTS = [f"Q8_0/m-Q8_0-0000{part}-of-00003.gguf" for part in (1, 2, 3)]
GGUF_FILES = {name: name.encode() for name in ["m.Q4_K_M.gguf", "größe #1?.gguf", "config.json", *PARTS]}


def index_of(*shards):
    weight_map = {f"tensor.{number}": shard for number, shard in enumerate(shards)}
    return {"model.safetensors.index.json": json.dumps({"weight_map": weight_map}).encode()}


def their_download(hub, cache, *names, repository=REPO):
    for name in names:
        huggingface_hub.hf_hub_download(repository, name, cache_dir=cache, endpoint=hub.url, token=False)
    hub.requests.clear()


def references():
    return [model.reference for model in rl.list_cached()]


def test_only_the_shards_in_the_index_are_downloaded(hub):
    shards = {"a.safetensors": b"a", "b.safetensors": b"b"}
    files = MODEL | shards | index_of(*shards, "a.safetensors")
    hub.publish(REPO, files | {"consolidated.safetensors": b"c"})
    assert set(contents(rl.pull(REPO))) == set(files) - {"model.safetensors"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (MODEL | index_of("absent.safetensors"), "lacks absent.safetensors"),
        (MODEL | index_of("../../x.safetensors"), "must stay inside"),
        ({"config.json": b"{}", "pytorch_model.bin": b"pickle"}, "only as pytorch_model.bin"),
        ({name: b"x" for name in PARTS[::2]}, f"lacks {PARTS[1]}"),
    ],
)
def test_a_repository_that_cannot_work_costs_no_weights(hub, files, message):
    hub.publish(REPO, files)
    with pytest.raises(rl.Error, match=message):
        rl.pull(REPO)
    assert hub.ranges() == []


@pytest.mark.parametrize(
    ("suffix", "names"),
    [
        ("", ["m.Q4_K_M.gguf"]),
        (":q8_0", PARTS),
        (f"@{PARTS[1]}", PARTS),
        ("@größe #1?.gguf", ["größe #1?.gguf"]),
    ],
)
def test_only_the_chosen_gguf_is_downloaded(hub, cache, suffix, names):
    snapshot = cache / "models--org--model-GGUF" / "snapshots" / hub.publish(GGUF, GGUF_FILES)
    assert rl.pull(GGUF + suffix) == snapshot / names[0]
    assert contents(snapshot) == {name: name.encode() for name in names}
    hub.requests.clear()
    assert rl.locate(GGUF + suffix) == snapshot / names[0] and hub.requests == []


def test_a_cached_quantization_does_not_become_the_default(hub):
    hub.publish(GGUF, GGUF_FILES)
    rl.pull(GGUF + ":Q8_0")
    assert rl.locate(GGUF).name == "m.Q4_K_M.gguf"


@pytest.mark.parametrize(
    "path", ["./model", "/no/such", "~/model", "a/b/c", "models/m.gguf", "model", "a/", ""]
)
def test_a_path_that_does_not_exist_is_not_looked_up(hub, path):
    with pytest.raises(rl.Error, match="does not exist"):
        rl.pull(path)
    assert hub.requests == []


def test_a_reference_that_exists_on_disk_is_not_looked_up(hub, tmp_path, monkeypatch):
    (tmp_path / REPO).mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert rl.pull(REPO) == Path(REPO) and hub.requests == []


def test_a_name_that_could_be_a_path_or_a_hub_id_fails_as_both(hub, tmp_path, monkeypatch):
    (tmp_path / "org").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(rl.Error, match="org/typo does not exist on disk; as a hub id: .*spelling"):
        rl.pull("org/typo")
    assert contents(rl.pull(REPO)) == MODEL


def test_loading_uses_the_cache_and_pull_updates_it(hub):
    old = rl.locate(REPO)
    newer = MODEL | {"config.json": b'{"new": 1}'}
    hub.publish(REPO, newer)
    hub.requests.clear()
    assert rl.locate(REPO) == old and hub.requests == []
    new = rl.pull(REPO)
    assert contents(new) == newer and hub.ranges() == []
    assert rl.locate(REPO) == new and rl.locate(REPO, revision=old.name) == old


def test_a_failed_update_leaves_the_old_model_loadable(hub):
    old = rl.pull(REPO)
    hub.publish(REPO, MODEL | {"model.safetensors": b"newer"})
    hub.spoil("/stored/", lambda _: Reply(403))
    with pytest.raises(rl.Error, match="403"):
        rl.pull(REPO)
    hub.close()
    assert rl.locate(REPO) == old


def test_an_update_keeps_the_other_quantizations_loadable(hub):
    hub.publish(GGUF, GGUF_FILES)
    rl.pull(GGUF + ":Q8_0")
    hub.publish(GGUF, GGUF_FILES | {"README.md": b"news"})
    rl.pull(GGUF)
    hub.close()
    assert rl.locate(GGUF + ":Q8_0").read_text() == PARTS[0]


def test_revisions_are_cached_apart(hub):
    proposed = MODEL | {"config.json": b"[1]"}
    hub.publish(REPO, proposed, "refs/pr/1")
    rl.pull(REPO)
    rl.pull(REPO, revision="refs/pr/1")
    hub.close()
    assert contents(rl.locate(REPO, revision="refs/pr/1")) == proposed
    assert contents(rl.locate(REPO)) == MODEL


def test_with_the_hub_unreachable_loading_works_and_pull_says_why_not(hub):
    folder = rl.pull(REPO)
    hub.close()
    assert rl.locate(REPO) == folder
    with pytest.raises(rl.Error, match=f"cannot look up {REPO}.*{hub.url}"):
        rl.pull(REPO)


def test_offline_makes_no_request(hub, cache, monkeypatch):
    folder = rl.pull(REPO)
    hub.requests.clear()
    monkeypatch.setenv("HF_HUB_OFFLINE", "true")
    assert rl.pull(REPO) == folder
    with pytest.raises(rl.Error, match="HF_HUB_OFFLINE.*org/other is not in the cache"):
        rl.locate("org/other")
    weights_blob(cache).unlink()
    with pytest.raises(rl.Error, match="HF_HUB_OFFLINE.*lacks model.safetensors"):
        rl.locate(REPO)
    assert hub.requests == []


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"XDG_CACHE_HOME": "~/xdg"},
        {"XDG_CACHE_HOME": "~/xdg", "HF_HOME": "${HOME}/hf"},
        {"HF_HOME": "~/hf", "HUGGINGFACE_HUB_CACHE": "$HOME/$UNSET_NAME/old"},
        {"HUGGINGFACE_HUB_CACHE": "~/old", "HF_HUB_CACHE": "~/new"},
    ],
)
def test_the_cache_is_where_huggingface_hub_has_it(hub, tmp_path, monkeypatch, settings):
    monkeypatch.delenv("HF_HOME")
    for name, value in {"HOME": str(tmp_path), **settings}.items():
        monkeypatch.setenv(name, value)
    theirs = run_python("from huggingface_hub import constants; print(constants.HF_HUB_CACHE, end='')")
    assert rl.pull(REPO).parents[2] == Path(theirs)


def test_huggingface_hub_uses_what_we_downloaded(hub, cache):
    folder = rl.pull(REPO)
    options = {"cache_dir": cache, "endpoint": hub.url, "token": False}
    theirs = huggingface_hub.snapshot_download(
        REPO, allow_patterns=list(MODEL), local_files_only=True, **options
    )
    assert Path(theirs) == folder
    scan = huggingface_hub.scan_cache_dir(cache)
    assert scan.warnings == [] and scan.size_on_disk == rl.list_cached()[0].bytes
    hub.requests.clear()
    assert Path(huggingface_hub.snapshot_download(REPO, ignore_patterns="*.bin", **options)) == folder
    assert not any("/tree/" in request.path or "safetensors" in request.path for request in hub.requests)


def test_we_use_what_huggingface_hub_downloaded(hub, cache):
    theirs = huggingface_hub.snapshot_download(REPO, cache_dir=cache, endpoint=hub.url, token=False)
    hub.publish(GGUF, GGUF_FILES)
    their_download(hub, cache, "m.Q4_K_M.gguf", repository=GGUF)
    assert rl.locate(REPO) == Path(theirs)
    assert rl.locate(GGUF + ":Q4_K_M").read_text() == "m.Q4_K_M.gguf"
    assert hub.requests == []


@pytest.mark.parametrize("names", [["config.json"], ["config.json", "model.safetensors"]])
def test_a_partial_snapshot_is_completed_once(hub, cache, names):
    their_download(hub, cache, *names)
    assert contents(rl.locate(REPO)) == MODEL
    assert not any(request.path.endswith("/" + name) for request in hub.requests for name in names)
    hub.requests.clear()
    rl.locate(REPO)
    assert hub.requests == []


def test_a_snapshot_with_no_listing_loads_soon_though_the_hub_hangs(hub, cache, monkeypatch):
    their_download(hub, cache, *MODEL)
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")
    hub.spoil("/api/", cut(0, hang=True), times=9)
    start = time.monotonic()
    assert contents(rl.locate(REPO)) == MODEL
    assert time.monotonic() - start < 5


@pytest.mark.parametrize("pattern", ["*/trees/*.json", "*/refs/main"])
def test_damaged_bookkeeping_is_repaired(hub, cache, pattern):
    folder = rl.pull(REPO)
    next(cache.glob(pattern)).write_text("../..")
    assert rl.locate(REPO) == folder
    hub.requests.clear()
    assert rl.locate(REPO) == folder and hub.requests == []


def test_a_moved_read_only_cache_loads_and_explains_why_it_cannot_grow(hub, cache, monkeypatch):
    rl.pull(REPO)
    hub.publish(GGUF, GGUF_FILES)
    with tempfile.TemporaryDirectory() as shared:
        shutil.copytree(cache, shared, symlinks=True, dirs_exist_ok=True)
        shutil.rmtree(cache)
        for folder, _, _ in os.walk(shared):
            os.chmod(folder, 0o555)
        monkeypatch.setenv("HF_HUB_CACHE", shared)
        # Permissions do not bind root.
        output = run_python(
            "import os, pathlib\n"
            "if os.getuid() == 0: os.setuid(65534)\n"
            f"print(rl.pull('{REPO}') == rl.locate('{REPO}'), flush=True)\n"
            f"rl.pull('{GGUF}')"
        )
    assert output.startswith("True") and "Permission denied; set HF_HUB_CACHE" in output


def test_list_gives_references_that_load(hub):
    assert rl.list_cached() == []
    hub.publish(GGUF, GGUF_FILES)
    for reference in (REPO, GGUF, GGUF + ":Q8_0"):
        rl.pull(reference)
    hub.close()
    assert [(model.reference, model.bytes) for model in rl.list_cached()] == [
        (REPO, sum(map(len, MODEL.values()))),
        (f"{GGUF}@{PARTS[0]}", sum(map(len, PARTS))),
        (f"{GGUF}@m.Q4_K_M.gguf", len("m.Q4_K_M.gguf")),
    ]
    assert all(rl.locate(model.reference) == model.path for model in rl.list_cached())


def test_an_unfinished_download_can_be_seen_and_removed(cache):
    leave_partial(cache, b"12345")
    assert references() == [REPO]
    assert rl.remove_cached(REPO) == 5 and references() == []


def test_remove_deletes_one_repository(hub, cache):
    hub.publish(REPO + "2", MODEL)
    rl.pull(REPO)
    other = rl.pull(REPO + "2")
    assert rl.remove_cached(REPO) >= len(WEIGHTS)
    assert references() == [REPO + "2"] and contents(other) == MODEL
    with pytest.raises(rl.Error, match="not in the cache"):
        rl.remove_cached(REPO)


def test_remove_deletes_one_gguf_and_keeps_blobs_in_use(hub, cache):
    hub.publish(GGUF, GGUF_FILES)
    rl.pull(GGUF + ":Q8_0")
    hub.publish(GGUF, GGUF_FILES | {"twin.gguf": GGUF_FILES[PARTS[0]]})
    twin = rl.pull(GGUF + "@twin.gguf")
    with pytest.raises(rl.Error, match="no Q4_K_M"):
        rl.remove_cached(GGUF + ":Q4_K_M")
    assert rl.remove_cached(GGUF + ":q8_0") == len(PARTS[1]) + len(PARTS[2])
    assert twin.read_text() == PARTS[0] and references() == [GGUF + "@twin.gguf"]
    assert huggingface_hub.scan_cache_dir(cache).warnings == []
    rl.remove_cached(GGUF + "@twin.gguf")
    assert list(cache.glob("models--*")) == []


@pytest.mark.parametrize("suffix", ["", ":Q4_K_M"])
@pytest.mark.parametrize("linked", ["file", "blob", "blobs", "snapshot"])
def test_remove_does_not_follow_links_out_of_the_repository(hub, tmp_path, suffix, linked):
    hub.publish(GGUF, GGUF_FILES)
    file = rl.pull(GGUF)
    blob = file.resolve()
    if linked in ("file", "snapshot"):
        blob.replace(file)
    moved = {"file": file, "blob": blob, "blobs": blob.parent, "snapshot": file.parent}[linked]
    outside = tmp_path / "outside"
    outside.mkdir()
    moved.symlink_to(moved.rename(outside / moved.name))
    rl.remove_cached(GGUF + suffix)
    assert list(contents(outside).values()) == [b"m.Q4_K_M.gguf"]


@pytest.mark.parametrize("reference", ["", "..", "org/..", "../hub", "org/model@../../x.gguf", "org--model"])
def test_remove_refuses_what_is_not_a_hub_id(hub, reference):
    folder = rl.pull(REPO)
    with pytest.raises(rl.Error):
        rl.remove_cached(reference)
    assert contents(folder) == MODEL
