"""Tokens, refusals, certificates, and replies that cannot be trusted."""

import json
import ssl
import subprocess

import pytest

import hub_fixtures
import rushlight as rl
from hub_fixtures import MODEL, REPO, contents
from mock_hub import MockHub, Reply

cache, hub = hub_fixtures.cache, hub_fixtures.hub

TOKEN = "hf_NotARealToken"


def error_of(reference, **options):
    with pytest.raises(rl.Error) as error:
        rl.pull(reference, **options)
    assert TOKEN not in str(error.value) and "s3cret" not in str(error.value)
    return str(error.value)


def redirect(url):
    return lambda _: Reply(302, b"", {"Location": url})


@pytest.mark.parametrize("source", ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "saved"])
def test_the_token_goes_to_the_hub_and_not_to_another_port(hub, cache, monkeypatch, source):
    cache.mkdir(parents=True)
    file = cache.parent / ("token" if source == "saved" else "elsewhere")
    file.write_bytes(f"\ufeff{TOKEN}\r\n\r\n".encode())
    monkeypatch.setenv(source, str(file) if source == "HF_TOKEN_PATH" else TOKEN + "\n")
    hub.private[REPO] = hub.gated[REPO] = TOKEN
    assert contents(rl.pull(REPO)) == MODEL
    seen = {(request.server, request.authorization) for request in hub.requests}
    assert seen == {("hub", f"Bearer {TOKEN}"), ("storage", None)}


def test_the_token_can_be_switched_off(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    rl.pull(REPO)
    assert {request.authorization for request in hub.requests} == {None}


def test_the_token_does_not_go_to_another_host_name_or_come_back_from_one(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    path = f"/{REPO}/resolve/main/config.json"
    hub.spoil("/config.json", redirect(hub.url.replace("127.0.0.1", "localhost") + path + "?away"))
    hub.spoil("?away", redirect(hub.url + path + "?back"))
    assert contents(rl.pull(REPO)) == MODEL
    assert [r.authorization for r in hub.requests if r.path.endswith(("?away", "?back"))] == [None, None]


def test_the_token_does_not_go_to_a_next_page_elsewhere(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    page = hub.url.replace("127.0.0.1", "localhost") + f"/api/models/{REPO}/tree/main?away"
    hub.spoil("/tree/", lambda _: Reply(200, b"[]", {"Link": f'<{page}>; rel="next"'}))
    assert contents(rl.pull(REPO)) == MODEL
    assert [request.authorization for request in hub.requests if "?away" in request.path] == [None]


def test_a_renamed_repository_is_followed_with_the_token(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    hub.private[REPO] = TOKEN
    hub.renamed["old/name"] = REPO
    assert contents(rl.pull("old/name")) == MODEL
    assert [model.reference for model in rl.list_cached()] == ["old/name"]


def test_errors_never_show_the_token(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    hub.spoil("/revision/", lambda _: Reply(401, b"", {"X-Error-Message": f"bad token {TOKEN}"}))
    assert "refused your access token" in error_of(REPO)
    hub.spoil("/stored/", lambda _: Reply(403))
    assert "redirected" in error_of(REPO)
    monkeypatch.setenv("HF_TOKEN", f"{TOKEN}\r\nX-Other: 1")
    assert "HF_TOKEN must hold one access token" in error_of(REPO)


@pytest.mark.parametrize("checksums_hidden", [True, False])
def test_a_gated_model_says_what_to_do(hub, monkeypatch, checksums_hidden):
    if not checksums_hidden:
        hub.tree = lambda url, files, _: MockHub.tree(hub, url, files, barred=False)
    hub.gated[REPO] = "someone else's"
    assert f"accept its terms at https://huggingface.co/{REPO}, then set HF_TOKEN" in error_of(REPO)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert "access was granted" in error_of(REPO)


@pytest.mark.parametrize("repository", [REPO, "org/absent"])
def test_a_private_or_missing_repository_says_what_to_do(hub, cache, monkeypatch, repository):
    hub.private[REPO] = "someone else's"
    message = error_of(repository)
    assert repository in message and "spelling" in message and "private, set HF_TOKEN" in message
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert "your token may read it" in error_of(repository)
    assert not cache.exists()


def test_a_missing_revision_is_named(hub):
    assert error_of(REPO, revision="v9") == f"{REPO} has no revision v9"
    assert "must stay inside" in error_of(REPO, revision="../../x")


@pytest.mark.parametrize(
    "change",
    [
        {"path": "../../../../escaped.gguf"},
        {"path": "/escaped.gguf"},
        {"path": "a\0.gguf"},
        {"oid": "../../../escaped"},
        {"lfs": {"oid": "../../../escaped"}},
        {"size": -1},
        {"size": "big"},
    ],
)
def test_a_listing_cannot_lead_outside_the_cache(hub, tmp_path, change):
    file = {"type": "file", "path": "a.gguf", "oid": "0" * 40, "size": 1} | change
    hub.spoil("/tree/", lambda _: Reply(body=json.dumps([file]).encode()))
    assert "unusable" in error_of(REPO)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("body", [b'{"sha": "../../escaped"}', b"<html>Log in to the Wi-Fi</html>", b""])
def test_a_reply_without_a_commit_is_refused(hub, body):
    hub.spoil("/revision/", lambda _: Reply(body=body))
    assert "unusable" in error_of(REPO)


def test_a_redirect_cannot_read_a_local_file(hub, tmp_path):
    (tmp_path / "config.json").write_bytes(MODEL["config.json"])
    hub.spoil("/config.json", redirect((tmp_path / "config.json").as_uri()))
    assert "not valid" in error_of(REPO)


def test_endless_replies_are_cut_off(hub):
    hub.spoil("/revision/", redirect(f"/api/models/{REPO}/revision/main"), times=11)
    assert "redirected more than 10 times" in error_of(REPO)
    hub.spoil("/revision/", lambda _: Reply(body=b" " * (33 << 20)))
    assert "limit of 32 MiB" in error_of(REPO)
    hub.spoil("/tree/", lambda _: Reply(200, b"[]", {"Link": '<?again>; rel="next"'}), times=1000)
    assert "limit of 1000 pages" in error_of(REPO)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_private_certificate_authority_is_trusted_only_when_named(cache, tmp_path, monkeypatch, variable):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    hub = MockHub(tls)
    hub.publish(REPO, MODEL)
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_ENDPOINT", hub.url + "/")
    try:
        assert "SSL_CERT_FILE" in error_of(REPO)
        monkeypatch.setenv(variable, str(certificate))
        assert contents(rl.pull(REPO)) == MODEL
    finally:
        hub.close()
