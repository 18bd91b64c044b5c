"""Futures that are made from other futures. Cancelling either side cancels the other."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from itertools import count
from typing import Any

__all__ = ["collect", "compose"]


def collect(fs: Iterable[Future[Any]]) -> Future[list[Any]]:
    """Give a future for the list of all results. It ends when all have, with the first failure if any."""
    parts = list(fs)
    whole = _depending_on(parts)
    finished = count()

    def note(_: object) -> None:
        if next(finished) == len(parts):
            _settle(whole, parts, lambda: [part.result() for part in parts])

    note(None)  # so that it ends even with no parts
    for part in parts:
        part.add_done_callback(note)
    return whole


def compose(
    future: Future[Any],
    resulthook: Callable[[Any], Any] | None = None,
    excepthook: Callable[[BaseException], Any] | None = None,
) -> Future[Any]:
    """Give a future for what a hook makes of an outcome. `excepthook` returns an exception or a result."""
    composed = _depending_on([future])

    def outcome() -> Any:
        try:
            return resulthook(future.result()) if resulthook else future.result()
        except BaseException as error:
            replacement = excepthook(error) if excepthook else error
        if isinstance(replacement, BaseException):
            raise replacement
        return replacement

    future.add_done_callback(lambda _: _settle(composed, [future], outcome))
    return composed


def _depending_on(sources: list[Future[Any]]) -> Future[Any]:
    def pass_on_cancellation(done: Future[Any]) -> None:
        if done.cancelled():
            for source in sources:
                source.cancel()

    future: Future[Any] = Future()
    future.add_done_callback(pass_on_cancellation)
    return future


def _settle(future: Future[Any], sources: list[Future[Any]], outcome: Callable[[], Any]) -> None:
    if any(source.cancelled() for source in sources):
        future.cancel()
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(outcome())
        except BaseException as error:
            future.set_exception(error)
