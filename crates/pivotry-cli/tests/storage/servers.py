"""Servers on loopback: SeaweedFS as S3, and a proxy that counts, delays and cuts what passes."""

import contextlib
import http.client
import http.server
import itertools
import json
import socket
import subprocess
import threading
import time
from dataclasses import dataclass, field
from urllib.parse import unquote

HOST = "127.0.0.1"
KEY, SECRET = "test-key-id", "test/secret+key"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


@contextlib.contextmanager
def seaweed(program, folder):
    """Gives the port of an S3 server, on which anyone may read the bucket `public`."""
    owner = {"name": "owner", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    anyone = {"name": "anonymous", "actions": ["Read:public", "List:public"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [owner, anyone]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = {
        **ports,
        "ip": HOST,
        "ip.bind": HOST,
        "dir": folder,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 1000,
        "volume.max": 100,
        "volume.minFreeSpace": 0,
        "filer.localSocket": folder / "filer.sock",
        "s3.localSocket": folder / "s3.sock",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [program, "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
        try:
            while True:
                assert server.poll() is None, (folder / "log").read_text()
                with contextlib.suppress(OSError), socket.create_connection((HOST, ports["s3.port"])):
                    break
                time.sleep(0.1)
            yield ports["s3.port"]
        finally:
            server.kill()


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    # The connection is cut after so many bytes of the body.
    cut_at: int | None = None
    has_length: bool = True


class Request(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward(self):
        """The S3 server's reply."""
        with contextlib.closing(http.client.HTTPConnection(HOST, self.server.upstream)) as upstream:
            upstream.request(self.command, self.path, self.body or None, dict(self.headers))
            reply = upstream.getresponse()
            headers = {name: value for name, value in reply.getheaders() if name != "Transfer-Encoding"}
            return Reply(reply.status, reply.read(), headers)

    def serve(self):
        proxy = self.server
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with proxy.lock:
            proxy.requests.append(f"{self.command} {unquote(self.path)}")
        time.sleep(proxy.delay)
        reply = proxy.answer(self)
        with proxy.lock:
            proxy.bytes += len(reply.body) if reply else 0
        self.close_connection = not reply or reply.cut_at is not None or not reply.has_length
        if reply:
            self.send_response_only(reply.status)
            length = {"Content-Length": len(reply.body)} if reply.has_length else {}
            for name, value in (length | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body[: reply.cut_at])

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve


class Proxy(http.server.ThreadingHTTPServer):
    """`answer` turns each request into a `Reply`, or into `None` to cut its connection."""

    request_queue_size = 256

    def __init__(self, upstream):
        super().__init__((HOST, 0), Request)
        self.upstream, self.lock, self.address = upstream, threading.Lock(), f"{HOST}:{self.server_port}"
        self.url = f"http://{self.address}"
        self.answer, self.delay = Request.forward, 0
        self.requests, self.bytes = [], 0
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def count(self, *parts):
        return sum(all(part in request for part in parts) for request in self.requests)

    def expect_together(self, count, is_among):
        """Answers none of some requests until so many of them wait, and refuses them if they never do."""
        arrivals, enough = itertools.count(1), threading.Event()

        def answer(request):
            if is_among(request) and next(arrivals) == count:
                enough.set()
            return request.forward() if not is_among(request) or enough.wait(20) else Reply(403)

        self.answer = answer

    def handle_error(self, request, client_address):
        """Clients hang up on purpose here."""
