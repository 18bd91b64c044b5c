import pytest

from mpibed_runtime.core.info import Info, is_true
from mpibed_runtime.core.subscribers import Hints
from mpibed_runtime.series.info import V41, V50


def shown(hints):
    return dict(hints.public().items())


def test_each_subscriber_gets_the_answer_of_the_one_before():
    hints = Hints(V50)
    hints.subscribe("key", "x", lambda value: value + "1")
    hints.subscribe("key", "unused", lambda value: value + "2")
    hints.apply(Info([("key", "y")]))
    assert shown(hints) == {"key": "y12"}


@pytest.mark.parametrize(("profile", "readable"), [(V41, None), (V50, "no")])
def test_a_refused_value_is_never_shown(profile, readable):
    hints = Hints(profile)
    hints.subscribe("key", "yes", lambda value: value if value == "yes" else None)
    hints.apply(Info([("key", "no")]))
    assert (shown(hints), hints.get("key")) == ({}, readable)


def test_a_refusal_at_subscription_deletes_the_key():
    hints = Hints(V50)
    hints.copy(Info([("key", "value")]))
    hints.subscribe("key", "default", lambda value: None)
    assert hints.get("key") is None


def test_an_internal_entry_turns_public_when_something_subscribes():
    hints = Hints(V50)
    hints.apply(Info([("key", "1")]))
    assert (hints.get("key"), shown(hints)) == ("1", {})
    hints.subscribe("key", "false")
    assert shown(hints) == {"key": "true"}


def test_a_copied_entry_shows_once_it_has_been_read():
    hints = Hints(V50)
    hints.copy(Info([("read", "1"), ("unread", "2")]))
    hints.get("read")
    assert shown(hints) == {"read": "1"}


def test_booleans():
    assert all(map(is_true, ["true", " TRUE", "yesterday", "1", "007", "2x"]))
    assert not any(map(is_true, ["false", "no", "0", "00x", "", "banana", "y"]))
