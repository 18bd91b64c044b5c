"""Fetches an issue, its comments and its attached programs through GitHub's REST API.

A token goes only to api.github.com, or to the server that GITHUB_API_URL names. Pages of comments must be on
the server that gave the first, and attachments on the server of the issue.
"""

import json
import os
import re
import time
from typing import Any
from urllib.parse import urlsplit

import requests

from mpibed.authoring.reading.listings import linked_programs
from mpibed.authoring.reading.sources import from_json
from mpibed.authoring.reading.thread import Thread
from mpibed.support import limits
from mpibed.support.errors import UsageError
from mpibed.support.text import masked, notify, one_line, shortened

_PUBLIC_API = "https://api.github.com"
_ISSUE = re.compile(
    r"(?P<api>(?:/api/v3)?/repos)?(?P<repo>/[\w.-]+/[\w.-]+)/(?:issues|pulls?)/(?P<n>\d+)(?:/.*)?"
)
_HEADERS = {
    "Accept": "application/vnd.github+json",
    "X-GitHub-Api-Version": "2022-11-28",
    "User-Agent": "mpibed",
}
_SECONDS = 30  # for one answer
_LONGEST_WAIT = 60
_TRIES = 3
_MOST_PAGES = 100
_OFFLINE = "`gh issue view NUMBER --json title,body,comments,author,url` saves a thread for --from"
_ADVICE = {
    401: "check GITHUB_TOKEN, or unset it",
    403: "check that GITHUB_TOKEN may read this repository",
    404: "check the address; a private repository needs GITHUB_TOKEN",
    410: "the issue was deleted, or the repository has turned issues off",
}


class _Refused(UsageError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def fetch_thread(url: str) -> Thread:
    *first_choices, last_choice = _api_addresses(url)
    with requests.Session() as session:
        client = _Client(session)
        address, issue = client.first_found(first_choices, last_choice)
        if not isinstance(issue, dict) or "body" not in issue:
            raise UsageError(f"{address} gave no issue; {_OFFLINE}")
        comments = client.pages(f"{address}/comments?per_page=100") if issue.get("comments") != 0 else []
        thread = from_json({"html_url": url.partition("#")[0]} | issue | {"comments": comments})
        for link in linked_programs(line for post in thread.posts for line in post.lines):
            if _origin(link.url) == _origin(url) and (text := client.attachment(link.url)):
                thread.attachments[link.name] = text
    return thread


def _api_addresses(url: str) -> list[str]:
    """Give the places at which the API may have the issue of a web address."""
    origin = _origin(url)
    found = _ISSUE.fullmatch(urlsplit(url).path) if origin else None
    if not found:
        raise UsageError(
            f"{shortened(url)} is not an issue's address, as https://github.com/OWNER/REPO/issues/1 is"
        )
    issue = f"{found['repo']}/issues/{found['n']}"
    if found["api"]:
        return [f"{origin}{found['api']}{issue}"]
    if re.fullmatch(r"https?://(www\.)?github\.com", origin) or origin == _origin(_own_api()):
        return [f"{_own_api()}/repos{issue}"]
    return [f"{origin}/api/v3/repos{issue}", f"{origin}/repos{issue}"]  # the first is GitHub Enterprise's


def _own_api() -> str:
    return (os.environ.get("GITHUB_API_URL") or _PUBLIC_API).rstrip("/")


def _origin(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return f"{parts.scheme}://{parts.netloc}".lower()


class _Client:
    def __init__(self, session: requests.Session) -> None:
        self._session = session
        self._token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
        self._room = limits.REPORT_BYTES

    def first_found(self, addresses: list[str], last: str) -> tuple[str, Any]:
        """Give the address that had the issue, after any move of its repository, and the issue."""
        try:
            response, value = self._json(addresses[0] if addresses else last)
        except _Refused as refusal:
            if refusal.status != 404 or not addresses:
                raise
            return self.first_found(addresses[1:], last)
        return response.url.partition("?")[0], value

    def pages(self, first: str) -> list[Any]:
        items: list[Any] = []
        address = first
        for _ in range(_MOST_PAGES):
            response, page = self._json(address)
            if not isinstance(page, list):
                raise UsageError(f"{address} gave no list of comments; {_OFFLINE}")
            items += page
            if not (address := response.links.get("next", {}).get("url", "")):
                return items
            if _origin(address) != _origin(response.url):
                raise UsageError(f"the next page of comments is on another server, {shortened(address)}")
        raise UsageError(f"the comments pass the limit of {_MOST_PAGES} pages; save those that matter")

    def attachment(self, url: str) -> str | None:
        try:
            _, body = self._get(url, limits.PROGRAM_BYTES, signed=False)
            return body.decode("utf-8-sig").replace("\r\n", "\n")
        except (UsageError, UnicodeDecodeError) as error:
            notify(f"an attachment was left out: {error}")
            return None

    def _json(self, url: str) -> tuple[requests.Response, Any]:
        response, body = self._get(url, self._room, signed=_origin(url) == _origin(_own_api()))
        self._room -= len(body)
        try:
            return response, json.loads(body)
        except (ValueError, RecursionError):
            raise _Refused(404, f"{url} did not answer with JSON; {_OFFLINE}") from None

    def _get(self, url: str, room: int, *, signed: bool) -> tuple[requests.Response, bytes]:
        for attempt in range(1, _TRIES + 1):
            response, body = self._once(url, room, signed)
            if response.ok:
                return response, body
            wait = _wait(response, body, attempt)
            if wait is None or wait > _LONGEST_WAIT or attempt == _TRIES:
                break
            notify(f"{_origin(url)} answered {response.status_code}; trying again in {wait:.0f} s")
            time.sleep(wait)
        advice = _ADVICE.get(response.status_code, f"try again later. {_OFFLINE}")
        if wait is not None and response.status_code < 500:
            more = "" if signed and self._token else ", or set GITHUB_TOKEN for a higher one"
            advice = f"its rate limit is reached. Try again in {wait / 60:.0f} min{more}"
        said = re.search(r'"message": ?"([^"]{1,200})', body.decode(errors="replace"))
        reason = masked(one_line(said[1] if said else response.reason or ""), [self._token])
        raise _Refused(response.status_code, f"{url} answered {response.status_code} ({reason}); {advice}")

    def _once(self, url: str, room: int, signed: bool) -> tuple[requests.Response, bytes]:
        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            # `requests` drops this header at a redirect to another server.
            if signed and self._token:
                request.headers["Authorization"] = f"Bearer {self._token}"
            return request

        body = bytearray()
        try:
            with self._session.get(
                url, headers=_HEADERS, auth=sign, timeout=_SECONDS, stream=True
            ) as response:
                for chunk in response.iter_content(1 << 16):
                    body += chunk
                    if len(body) > room:
                        raise UsageError(
                            f"what {url} gives is larger than the limit; save what shows the bug"
                        )
        except (requests.RequestException, ValueError) as error:
            raise UsageError(f"cannot get {url} ({type(error).__name__}); {_OFFLINE}") from None
        return response, bytes(body)


def _wait(response: requests.Response, body: bytes, attempt: int) -> float | None:
    """Give the seconds after which GitHub's rules allow another try; None if that would not help."""
    after, reset = (response.headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset"))
    if response.status_code not in (403, 429):
        return attempt if response.status_code >= 500 else None
    if after.isdecimal():
        return float(after)
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0.0, float(reset) - time.time()) + 1
    # A secondary limit that names no time asks for more than a minute.
    return _LONGEST_WAIT + 1 if response.status_code == 429 or b"rate limit" in body else None
