"""`--from URL`, against a server on loopback that answers as GitHub's REST API is documented to."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from mpibed.authoring.reading import github, sources
from mpibed.support import limits
from mpibed.support.errors import UsageError

ISSUE = "/repos/o/r/issues/7"
COMMENTS = f"{ISSUE}/comments?per_page=100"
WEB = "https://github.com/o/r/issues/7#issuecomment-1"


def post(body, **more):
    return {"user": {"login": "kim"}, "body": body, **more}


FOUND = (200, {}, post("mpirun -n 2 true", title="It hangs", comments=0))


@pytest.fixture
def serve(monkeypatch):
    """Start a server. `answers` has a list for each path, whose last answer repeats."""
    servers = []

    def start(answers):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.seen.append((self.path, self.headers["Authorization"]))
                queue = answers.get(self.path, [(404, {}, {"message": "Not Found"})])
                status, headers, body = queue.pop(0) if len(queue) > 1 else queue[0]
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(data)}).items():
                    self.send_header(name, str(value).format(url=server.url))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        server = HTTPServer(("127.0.0.1", 0), Handler)
        server.url, server.seen = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        servers.append(server)
        monkeypatch.setenv("GITHUB_API_URL", servers[0].url)  # so that nothing goes to GitHub itself
        return server

    start.waits = []
    monkeypatch.setattr(github, "time", SimpleNamespace(sleep=start.waits.append, time=time.time))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    monkeypatch.delenv("GH_TOKEN", raising=False)
    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_comments_are_read_from_every_page(serve, draft):
    links = '<{url}/repositories/1/issues/7/comments?page=2>; rel="next", <{url}/x>; rel="last"'
    server = serve(
        {
            ISSUE: [(200, {}, post("mpirun -n 2 true", title="It hangs", comments=101))],
            COMMENTS: [(200, {"Link": links}, [post("Any news?")] * 100)],
            "/repositories/1/issues/7/comments?page=2": [(200, {}, [post("I meant `mpirun -n 3 true`")])],
        }
    )
    thread = sources.load(WEB)
    assert (thread.title, thread.url, len(thread.posts)) == (
        "It hangs",
        "https://github.com/o/r/issues/7",
        102,
    )
    assert {token for _, token in server.seen} == {"Bearer secret"}


def test_a_moved_repository_is_followed(serve):
    serve(
        {
            ISSUE: [(301, {"Location": "{url}/repositories/1/issues/7"}, {})],
            "/repositories/1/issues/7": [FOUND],
        }
    )
    assert sources.load(WEB).title == "It hangs"


@pytest.mark.parametrize(
    ("refusal", "most"),
    [
        ((429, {"Retry-After": 7}, {"message": "You have exceeded a secondary rate limit"}), 7),
        (
            (
                403,
                {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 0},
                {"message": "API rate limit exceeded"},
            ),
            1,
        ),
        ((502, {}, b"Bad Gateway"), 1),
    ],
)
def test_a_short_wait_is_waited_for(serve, refusal, most):
    serve({ISSUE: [refusal, FOUND]})
    assert (sources.load(WEB).title, serve.waits) == ("It hangs", [most])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (
            (401, {}, {"message": "Bad credentials secret"}),
            r"401 \(Bad credentials \*{6}\); check GITHUB_TOKEN",
        ),
        (
            (403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 2**33}, {}),
            "rate limit is reached. Try again in",
        ),
        ((403, {}, {"message": "Resource not accessible"}), "may read this repository"),
        ((404, {}, {"message": "Not Found"}), "private repository"),
        ((410, {}, {"message": "This issue was deleted"}), "was deleted"),
        ((500, {}, b""), "try again later"),
        ((200, {}, b"<html>"), "did not answer with JSON"),
        ((200, {}, []), "gave no issue"),
        ((200, {}, b" " * 2000), "larger than the limit"),
    ],
)
def test_errors_say_what_to_do(serve, monkeypatch, answer, message):
    monkeypatch.setattr(limits, "REPORT_BYTES", 1000)
    server = serve({ISSUE: [answer]})
    with pytest.raises(UsageError, match=message):
        sources.load(WEB)
    assert len(server.seen) == (3 if answer[0] == 500 else 1)


def test_the_token_goes_to_no_other_server(serve):
    own_answers, other_answers = {}, {}
    _, other = serve(own_answers), serve(other_answers)
    attached = post(f"[t.c.txt]({other.url}/o/r/files/1/t.c.txt)", comments=0)
    other_answers |= {ISSUE: [(200, {}, attached)], "/o/r/files/1/t.c.txt": [(200, {}, b"int main;\n")]}
    assert sources.load(f"{other.url}/o/r/issues/7").attachments == {"t.c": "int main;\n"}

    own_answers[ISSUE] = [(301, {"Location": f"{other.url}{ISSUE}"}, {})]
    assert sources.load(WEB).attachments == {}  # the file is not on the issue's own server

    own_answers |= {
        ISSUE: [(200, {}, post("", comments=1))],
        COMMENTS: [(200, {"Link": f'<{other.url}/2>; rel="next"'}, [])],
    }
    with pytest.raises(UsageError, match="on another server"):
        sources.load(WEB)
    assert {token for _, token in other.seen} == {None}


def test_an_address_that_is_no_issue(serve):
    with pytest.raises(UsageError, match="not an issue's address"):
        sources.load(f"{serve({}).url}/o/r")
