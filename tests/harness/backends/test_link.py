"""The harness's end of a link, with the test in the place of the agent."""

import socket
from unittest.mock import Mock

import pytest

from mpibed.backends.base.agent import server
from mpibed.backends.base.agent.wire import MessageDecoder, encode
from mpibed.backends.base.link import AgentLink, Links
from mpibed.support.errors import TestbedError


@pytest.fixture
def ends():
    ours, agent = socket.socketpair()
    with ours, agent:
        yield Links([AgentLink("n1", ours)]), agent


def test_messages_survive_being_cut_anywhere():
    stream = encode("output", b"\0a\n", number=1) + encode("reply")
    for cut in range(len(stream)):
        decoder = MessageDecoder()
        messages = [*decoder.feed(stream[:cut]), *decoder.feed(stream[cut:])]
        assert messages == [({"op": "output", "number": 1}, b"\0a\n"), ({"op": "reply"}, b"")]


def test_a_late_reply_is_never_taken_for_the_next(ends):
    links, agent = ends
    with pytest.raises(TestbedError, match="node n1 did not answer"):
        links.ask("n1", "sent", timeout=0)
    agent.sendall(encode("reply"))
    with pytest.raises(TestbedError, match="no longer answer"):
        links.ask("n1", "check")


def test_the_first_failure_is_the_answer_to_every_later_request(ends):
    links, agent = ends
    agent.sendall(encode("failed", text="no room"))
    for _ in range(2):
        with pytest.raises(TestbedError, match="on node n1: no room"):
            links.ask("n1", "put")


def test_an_agent_that_has_gone_is_a_dead_node(ends):
    links, agent = ends
    agent.close()
    with pytest.raises(TestbedError, match="node n1 died"):
        links.ask("n1", "check")


def test_an_agent_that_is_not_process_1_refuses_to_kill_every_process(monkeypatch):
    monkeypatch.setattr(
        server, "os", stand_in := Mock(getpid=lambda: 4242, wait=Mock(side_effect=ChildProcessError))
    )
    with pytest.raises(PermissionError, match="not process 1"):
        server.Agent.do_kill(Mock(), {}, b"")
    stand_in.kill.assert_not_called()
