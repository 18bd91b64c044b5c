"""A stand-in for a Docker engine on a Unix socket. It gets as far as a node's creation, and refuses that."""

import json
import re
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer

VERSION = {"Version": "27.0.1", "ApiVersion": "1.46", "Os": "linux", "Arch": "amd64"}
REFUSAL = "invalid CapAdd: capability not supported by your kernel or not available: CAP_SYS_ADMIN"
_USUAL = {
    "GET /version": (200, VERSION),
    "GET /images/.*/json": (200, {"Id": "sha256:1"}),
    "GET /(containers/json|networks)": (200, []),
    "GET /volumes": (200, {"Volumes": None}),
    "POST /(networks|volumes)/create": (201, {"Id": "1"}),
    "DELETE .*": (200, {}),
    "POST /containers/create": (500, {"message": REFUSAL}),
}


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.server.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = f"{self.command} {re.sub(r'^/v[0-9.]+|[?].*', '', self.path)}"
        self.server.requests.append((request, self.headers))
        status, body = 404, {"message": f"no such thing: {request}"}
        for pattern, reply in self.server.replies:
            if re.fullmatch(pattern, request):
                status, body = reply(self.server) if callable(reply) else reply
                break
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *arguments):
        pass


@contextmanager
def fake_engine(replies=None, name="docker.sock"):
    """Serve in a folder of its own, since pytest's are too long for a socket's name on macOS.

    `replies` maps patterns of requests to (status, body), or to a function of the server that returns that.
    """
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        ThreadingUnixStreamServer(f"{folder}/{name}", _Handler) as server,
    ):
        server.folder, server.host = folder, f"unix://{folder}/{name}"
        server.replies, server.requests = [*(replies or {}).items(), *_USUAL.items()], []
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def asked(server, request):
    """Return the headers of each such request so far."""
    return [headers for each, headers in server.requests if each == request]
