"""The harness's end of the connections to a cluster's agents.

Everything happens on the caller's thread: while it waits for one thing, `Links.pump` takes in whatever any
node sends, so output flows and a dead node is noticed at once.
"""

import selectors
import socket
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping

from mpibed.backends.base.agent.wire import Message, MessageDecoder, encode
from mpibed.support.errors import Skip, TestbedError

_ANSWER_SECONDS = 120  # reached only by a node that is frozen


class AgentLink:
    """The connection to one node's agent."""

    def __init__(self, node: str, connection: socket.socket) -> None:
        self.node = node
        self.connection = connection
        self.replies: deque[tuple[Message, bytes]] = deque()
        self._decoder = MessageDecoder()

    def send(self, op: str, data: bytes = b"", **fields: object) -> None:
        try:
            self.connection.sendall(encode(op, data, **fields))
        except OSError:
            raise self.gone() from None

    def receive(self) -> list[tuple[Message, bytes]]:
        try:
            piece = self.connection.recv(1 << 18)
        except OSError:
            piece = b""
        if not piece:
            raise self.gone()
        return list(self._decoder.feed(self.unwrap(piece)))

    def unwrap(self, piece: bytes) -> bytes:
        """Return the agent's own bytes in what was read."""
        return piece

    def gone(self) -> TestbedError:
        return TestbedError(f"node {self.node} died: its first process was killed")


class Links:
    """The links of one cluster. After a failure they are `broken`, and no use for further requests."""

    def __init__(self, links: Iterable[AgentLink]) -> None:
        self._links = {link.node: link for link in links}
        # Unlike epoll, these accept a plain file as standard input. On macOS, poll refuses a terminal.
        self.selector = selectors.SelectSelector() if sys.platform == "darwin" else selectors.PollSelector()
        for link in self._links.values():
            self.selector.register(link.connection, selectors.EVENT_READ, lambda link=link: self._take(link))
        self.commands: dict[int, Callable[[Message, bytes], None]] = {}
        self.requests: deque[tuple[AgentLink, Message, bytes]] = deque()  # for the `Injector`
        self.fault: str | None = None
        self.broken = False

    def __getitem__(self, node: str) -> AgentLink:
        return self._links[node]

    def pump(self, timeout: float) -> None:
        """Handle what arrives first, waiting for at most `timeout` seconds."""
        for key, _ in self.selector.select(max(0, timeout)):
            if key.fd in self.selector.get_map():
                key.data()

    def ask(
        self, node: str, op: str, data: bytes = b"", *, timeout: float = _ANSWER_SECONDS, **fields: object
    ) -> tuple[Message, bytes]:
        return self._exchange(op, {node: fields}, data, timeout)[node]

    def ask_each(self, op: str, fields: Mapping[str, Mapping[str, object]]) -> dict[str, Message]:
        replies = self._exchange(op, fields, b"", _ANSWER_SECONDS)
        return {node: reply for node, (reply, _) in replies.items()}

    def ask_all(self, op: str, **fields: object) -> dict[str, Message]:
        return self.ask_each(op, dict.fromkeys(self._links, fields))

    def collect(
        self, nodes: Iterable[str], timeout: float = _ANSWER_SECONDS
    ) -> dict[str, tuple[Message, bytes]]:
        """Wait for one reply from each node."""
        deadline = time.monotonic() + timeout
        replies = {}
        for node in nodes:
            while not self._links[node].replies:
                if time.monotonic() > deadline:
                    raise TestbedError(f"node {node} did not answer within {timeout:g} s")
                self.pump(deadline - time.monotonic())
            replies[node] = self._links[node].replies.popleft()
        return replies

    def _exchange(
        self, op: str, fields: Mapping[str, Mapping[str, object]], data: bytes, timeout: float
    ) -> dict[str, tuple[Message, bytes]]:
        if self.broken:
            raise TestbedError(self.fault or "the nodes no longer answer")
        # If the wait is cut short, this stays set. A late reply would be taken for that of the next request.
        self.broken = True
        for node, values in fields.items():
            self._links[node].send(op, data, **values)
        replies = self.collect(fields, timeout)
        self.broken = False
        return replies

    def _take(self, link: AgentLink) -> None:
        try:
            for message, data in link.receive():
                self._dispatch(link, message, data)
        except TestbedError as error:
            self.broken = True
            self.fault = self.fault or str(error)
            raise
        except KeyboardInterrupt:
            self.broken = True  # part of a message may be lost
            raise

    def _dispatch(self, link: AgentLink, message: Message, data: bytes) -> None:
        if message["op"] == "reply":
            link.replies.append((message, data))
        elif message["op"] in ("request", "logged"):
            self.requests.append((link, message, data))
        elif message["op"] == "failed" and message.get("lacking"):
            raise Skip(message["text"])
        elif message["op"] == "failed":
            raise TestbedError(f"on node {link.node}: {message['text']}")
        elif message["op"] == "fault":
            self.fault = self.fault or f"on node {link.node}, {message['text']}"
        elif handler := self.commands.get(message["number"]):
            handler(message, data)
