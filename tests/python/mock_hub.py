"""A hub on loopback that speaks the real one's protocol, with large files on a second server."""

import hashlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, unquote, urlsplit

PAGE_SIZE = 5


def git_sha1(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def is_large(name):
    return name.endswith((".safetensors", ".gguf", ".bin"))


def checksum(name, data):
    return hashlib.sha256(data).hexdigest() if is_large(name) else git_sha1(data)


@dataclass
class Request:
    server: str  # "hub" or "storage"
    path: str
    range: str | None
    authorization: str | None
    served: int = 0  # Bytes of the reply's body, until the client hung up.


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None  # The connection closes after this many bytes of the body,
    hang: bool = False  # or goes silent.


def refusal(status, code):
    return Reply(status, b"{}", {"X-Error-Code": code})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        hub = self.server.hub
        request = Request(self.server.role, self.path, self.headers["Range"], self.headers["Authorization"])
        hub.requests.append(request)
        reply = hub.answer(request)
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            body = memoryview(reply.body)[: reply.cut_at]
            for start in range(0, len(body), 1 << 16):
                piece = body[start : start + (1 << 16)]
                request.served += len(piece)
                self.wfile.write(piece)
        if reply.hang:
            hub.released.wait(30)
        self.close_connection = reply.cut_at is not None

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class MockHub:
    def __init__(self, tls=None):
        self.commits = {}  # (repository, commit) -> {name: bytes}
        self.refs = {}  # (repository, revision) -> commit
        self.renamed = {}
        self.gated = {}  # repository -> the token that opens it
        self.private = {}
        self.requests = []
        self.faults = []
        self.released = threading.Event()
        self.servers = []
        self.url = self.serve("hub", tls)
        self.storage_url = self.serve("storage", None)

    def serve(self, role, tls):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.hub, server.role = self, role
        server.handle_error = lambda *_: None  # Clients hang up on purpose.
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        self.servers.append(server)
        return f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"

    def close(self):
        self.released.set()
        while self.servers:
            server = self.servers.pop()
            server.shutdown()
            server.server_close()

    def publish(self, repository, files, revision="main"):
        commit = git_sha1(repr([(name, git_sha1(data)) for name, data in files.items()]).encode())
        self.commits[repository, commit] = files
        self.refs[repository, revision] = commit
        return commit

    def spoil(self, part_of_path, change, times=1):
        """Passes the next replies with content for matching paths through `change`."""
        self.faults += [(part_of_path, change)] * times

    def ranges(self):
        return [request.range for request in self.requests if request.server == "storage"]

    def answer(self, request):
        reply = self.route(request)
        for index, (part_of_path, change) in enumerate(self.faults):
            if part_of_path in request.path and reply.status in (200, 206):
                del self.faults[index]
                return change(reply)
        return reply

    def route(self, request):
        url = urlsplit(request.path)
        organization, name, route, revision, *rest = map(
            unquote, url.path.removeprefix("/api/models")[1:].split("/") + [""] * 2
        )
        repository, file = f"{organization}/{name}", "/".join(filter(None, rest))
        if repository in self.renamed:
            return Reply(
                307, b"Moved", {"Location": request.path.replace(repository, self.renamed[repository])}
            )
        if request.server == "storage":
            return self.content(request, self.commits[repository, revision][file], {})

        token = (request.authorization or "").removeprefix("Bearer ")
        if (repository, "main") not in self.refs or self.private.get(repository, token) != token:
            return refusal(404 if token else 401, "RepoNotFound")
        commit = self.refs.get((repository, revision or "main"), revision)
        if (repository, commit) not in self.commits:
            return refusal(404, "RevisionNotFound")
        files = self.commits[repository, commit]
        barred = self.gated.get(repository, token) != token

        if route == "tree":
            return self.tree(url, files, barred)
        if route != "resolve":
            siblings = [{"rfilename": name} for name in files]
            return Reply(body=json.dumps({"id": repository, "sha": commit, "siblings": siblings}).encode())
        if barred:
            return refusal(403 if token else 401, "GatedRepo")
        if file not in files:
            return refusal(404, "EntryNotFound")
        data = files[file]
        etag = f'"{checksum(file, data)}"'
        if not is_large(file):
            return self.content(request, data, {"X-Repo-Commit": commit, "ETag": etag})
        location = f"{self.storage_url}/{repository}/stored/{commit}/{quote(file)}?signature=s3cret"
        headers = {"X-Repo-Commit": commit, "X-Linked-ETag": etag, "X-Linked-Size": len(data)}
        return Reply(302, b"Found", {"Location": location, **headers})

    def tree(self, url, files, barred):
        entries = [{"type": "directory", "oid": "0" * 40, "size": 0, "path": "folder"}]
        for name, data in files.items():
            entries.append({"type": "file", "oid": git_sha1(data), "size": len(data), "path": name})
            if is_large(name):
                oid = "*" * 64 if barred else checksum(name, data)
                entries[-1]["lfs"] = {"oid": oid, "size": len(data), "pointerSize": 134}
        start = int(parse_qs(url.query).get("cursor", [0])[0])
        end = start + PAGE_SIZE
        link = {"Link": f'<{self.url}{url.path}?cursor={end}>; rel="next"'} if end < len(entries) else {}
        return Reply(body=json.dumps(entries[start:end]).encode(), headers=link)

    @staticmethod
    def content(request, data, headers):
        if not request.range:
            return Reply(200, data, headers)
        first, last = request.range.removeprefix("bytes=").split("-")
        first, last = int(first), min(int(last or len(data)), len(data) - 1)
        return Reply(
            206, data[first : last + 1], {"Content-Range": f"bytes {first}-{last}/{len(data)}", **headers}
        )
