"""Downloads that are cut, killed, corrupted, contended or out of room."""

import fcntl
import json
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import hub_fixtures
import rushlight as rl
from hub_fixtures import (
    MODEL,
    REPO,
    WEIGHTS,
    contents,
    cut,
    leave_partial,
    run_python,
    start_python,
    weights_blob,
)
from mock_hub import Reply

cache, hub = hub_fixtures.cache, hub_fixtures.hub


def test_the_cache_is_created_and_a_second_pull_downloads_nothing(hub, cache):
    folder = rl.pull(REPO)
    assert folder.is_relative_to(cache) and contents(folder) == MODEL
    hub.requests.clear()
    assert rl.pull(REPO) == folder
    assert [request.path for request in hub.requests] == [f"/api/models/{REPO}/revision/main"]


def test_progress_runs_from_nothing_to_everything(hub):
    calls = []
    rl.pull(REPO, progress=lambda *call: calls.append(call))
    weights = [call[1:] for call in calls if call[0] == "model.safetensors"]
    assert weights[0] == (0, len(WEIGHTS)) and weights[-1] == (len(WEIGHTS), len(WEIGHTS))
    assert {call[0] for call in calls} <= set(MODEL)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_download_stopped_at_40_percent_resumes_and_leaves_no_orphan(hub, cache, how):
    hub.spoil("/stored/", cut(400_000, hang=True))
    child = start_python(
        f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); rl.pull('{REPO}')"
    )
    partial = weights_blob(cache, ".incomplete")
    deadline = time.monotonic() + 20
    while not (partial.exists() and partial.stat().st_size == 400_000) and time.monotonic() < deadline:
        time.sleep(0.01)
    child.send_signal(how)
    assert ("KeyboardInterrupt" in child.communicate(timeout=5)[0]) == (how == signal.SIGINT)
    assert not weights_blob(cache).exists()

    assert contents(rl.pull(REPO)) == MODEL
    assert hub.ranges() == [None, "bytes=400000-"]
    assert [file for file in cache.rglob("*") if file.suffix in (".incomplete", ".tmp")] == []


def test_an_exception_from_progress_reaches_the_caller_even_while_the_server_is_silent(hub):
    def progress(file, done, total):
        if done == 1000:
            raise ZeroDivisionError

    hub.spoil("/stored/", cut(1000, hang=True))
    with pytest.raises(ZeroDivisionError):
        rl.pull(REPO, progress=progress)
    assert contents(rl.pull(REPO)) == MODEL


def test_any_number_of_dropped_connections_costs_no_byte_twice(hub):
    pieces = random.Random(1).choices(range(1, 90_000), k=10)
    for size in pieces:
        hub.spoil("/stored/", cut(size))
    assert contents(rl.pull(REPO)) == MODEL
    assert hub.ranges() == [None] + [f"bytes={sum(pieces[: count + 1])}-" for count in range(len(pieces))]


def test_a_silent_connection_is_replaced(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1")
    hub.spoil("/stored/", cut(10, hang=True))
    assert contents(rl.pull(REPO)) == MODEL
    assert hub.ranges() == [None, "bytes=10-"]


@pytest.mark.parametrize("route", ["/revision/", "/tree/", "/stored/"])
def test_a_busy_server_is_tried_again(hub, route):
    hub.spoil(route, lambda _: Reply(503, b"<html>busy</html>"))
    assert contents(rl.pull(REPO)) == MODEL


@pytest.mark.release
def test_a_server_that_never_gets_further_is_given_up(hub):
    hub.spoil("/stored/", lambda _: Reply(200, WEIGHTS, cut_at=500), times=100)
    with pytest.raises(rl.Error, match="stopped at 500 of 1000000 bytes"):
        rl.pull(REPO)


@pytest.mark.parametrize(
    ("reply", "then"),
    [
        (Reply(200, WEIGHTS), []),
        (Reply(206, WEIGHTS[7:], {"Content-Range": "bytes 7-999999/1000000"}), [None]),
        (Reply(206, WEIGHTS[1000:], {"Content-Range": "bytes 1000-1000000/1000001"}), [None]),
        (Reply(206, WEIGHTS), [None]),
        (Reply(416), [None]),
    ],
)
def test_a_reply_that_is_not_the_range_asked_for_is_never_appended(hub, cache, reply, then):
    leave_partial(cache, WEIGHTS[:1000])
    hub.spoil("/stored/", lambda _: reply)
    assert contents(rl.pull(REPO)) == MODEL
    assert hub.ranges() == ["bytes=1000-", *then]


@pytest.mark.parametrize(
    ("left", "ranges"),
    [(b"junk", ["bytes=4-", None]), (WEIGHTS, []), (WEIGHTS + b"!", [None]), (WEIGHTS[::-1], [None])],
    ids=["junk", "whole", "too long", "whole junk"],
)
def test_whatever_an_earlier_run_left(hub, cache, left, ranges):
    leave_partial(cache, left)
    assert contents(rl.pull(REPO)) == MODEL
    assert hub.ranges() == ranges


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
@pytest.mark.parametrize(
    ("change", "message"), [(lambda body: body[::-1], "damaged"), (lambda body: body + b"!", "too much")]
)
def test_wrong_contents_never_get_a_name(hub, cache, name, change, message):
    hub.spoil(name, lambda reply: replace(reply, body=change(reply.body)))
    with pytest.raises(rl.Error, match=message) as error:
        rl.pull(REPO)
    assert name in str(error.value)
    assert list(cache.rglob(name)) == list(cache.rglob("*.incomplete")) == []
    assert set(contents(weights_blob(cache).parent).values()) < set(MODEL.values())


@pytest.mark.parametrize("damage", [lambda blob: blob.unlink(), lambda blob: blob.write_bytes(b"short")])
def test_a_lost_or_truncated_blob_is_fetched_again(hub, cache, damage):
    rl.pull(REPO)
    damage(weights_blob(cache))
    assert contents(rl.locate(REPO)) == MODEL


def test_processes_and_threads_download_a_file_once_between_them(hub):
    hub.spoil("/stored/", lambda reply: time.sleep(0.5) or reply)
    children = [start_python(f"print(rl.pull('{REPO}'))") for _ in range(2)]
    with ThreadPoolExecutor() as threads:
        (folder,) = set(threads.map(rl.pull, [REPO] * 3))
    assert [child.communicate(timeout=30)[0] for child in children] == [f"{folder}\n"] * 2
    assert contents(folder) == MODEL and hub.ranges() == [None]


def test_it_waits_for_the_lock_of_huggingface_hub_and_reports_meanwhile(hub, cache):
    from huggingface_hub.utils import WeakFileLock

    path = cache / ".locks" / "models--org--model" / weights_blob(cache, ".lock").name
    path.parent.mkdir(parents=True)
    waits = []

    def progress(file, done, total):
        waits.append(file)
        if waits.count("model.safetensors") == 3:
            raise TimeoutError

    with WeakFileLock(path), pytest.raises(TimeoutError):
        rl.pull(REPO, progress=progress)
    assert hub.ranges() == []
    rl.pull(REPO)
    with path.open() as released:
        fcntl.flock(released, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_model_larger_than_the_disk_is_refused_before_it_starts(hub):
    def enlarge(reply):
        return replace(
            reply, body=json.dumps([file | {"size": 10**17} for file in json.loads(reply.body)]).encode()
        )

    hub.spoil("/tree/", enlarge)
    with pytest.raises(rl.Error, match=r"needs \d+ MB.* MB free.*HF_HUB_CACHE"):
        rl.pull(REPO)
    assert not any("/resolve/" in request.path for request in hub.requests)


def test_running_out_of_room_keeps_what_arrived(hub):
    output = run_python(
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)); rl.pull('{REPO}')"
    )
    assert "rushlight.Error" in output and "free some space" in output
    assert contents(rl.pull(REPO)) == MODEL
    assert hub.ranges() == [None, "bytes=300000-"]
