"""Talks to a SPARQL endpoint. Credentials come from the environment, and are never stored."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from typing import Any

import httpx2
import msgspec
from tenacity import RetryCallState, retry, retry_if_exception_type, stop_after_attempt

from kgvet.errors import KgvetError
from kgvet.network import is_on_this_machine

JSON, TSV, CSV = "application/sparql-results+json", "text/tab-separated-values", "text/csv"
USER, PASSWORD, TOKEN = (f"KGVET_SPARQL_{name}" for name in ("USER", "PASSWORD", "TOKEN"))
_PASSING = (408, 429, 500, 502, 503, 504)
_ATTEMPTS, _FIRST_PAUSE, _LONGEST_PAUSE = 4, 0.5, 120
_TIMEOUT = httpx2.Timeout(600, connect=20)

logging.getLogger("httpx2").setLevel(logging.WARNING)  # It would log each URL, with any key in it.


class BusyError(KgvetError):
    """The endpoint failed in a way that may pass."""

    def __init__(self, message: str, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause


class BadRequestError(KgvetError):
    """The endpoint did not understand."""


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.pause if isinstance(error, BusyError) else 0
    return float(min(max(asked, _FIRST_PAUSE * 2 ** (state.attempt_number - 1)), _LONGEST_PAUSE))


_retried = retry(
    retry=retry_if_exception_type(BusyError),
    stop=stop_after_attempt(_ATTEMPTS),
    wait=_pause,
    reraise=True,
)


class Endpoint:
    def __init__(self, url: str, client: httpx2.Client) -> None:
        self._url, self._client, self.name = url, client, shown(url)
        self.is_virtuoso = False
        """Known after the first answer."""

    def rows(self, query: str) -> list[dict[str, str]]:
        """The values of a short result."""

        @_retried
        def attempt() -> Any:
            with closing(self._sent({"query": query}, JSON)) as response, self._explained():
                return msgspec.json.decode(response.read())["results"]["bindings"]

        try:
            return [{name: term["value"] for name, term in row.items()} for row in attempt()]
        except msgspec.DecodeError, KeyError, TypeError:
            raise KgvetError(
                f"{self.name} does not answer as a SPARQL endpoint does. Give the address to which "
                "queries go. If this is a file, download it first."
            ) from None

    def count(self, query: str) -> int:
        """The value of `?n`."""
        rows = self.rows(query)
        return int(rows[0].get("n", 0)) if rows else 0

    def has_named_graphs(self) -> bool:
        """A store of triples may refuse the word GRAPH."""
        try:
            self.rows("SELECT ?s WHERE { GRAPH <urn:kgvet:none> { ?s ?p ?o } } LIMIT 1")
        except BadRequestError:
            return False
        return bool(self.rows("SELECT ?g WHERE { GRAPH ?g { ?s ?p ?o } } LIMIT 1"))

    def is_a_union(self) -> bool:
        """Whether its default graph shows all that its named graphs hold."""
        hidden = "GRAPH ?g { ?s ?p ?o } FILTER NOT EXISTS { ?s ?p ?o }"
        return self.is_virtuoso or not self.rows(f"SELECT ?s WHERE {{ {hidden} }} LIMIT 1")

    @_retried
    def results(self, query: str, accept: str) -> httpx2.Response:
        """To be read as a stream."""
        return self._sent({"query": query}, accept)

    @_retried
    def update(self, update: str) -> None:
        """It must be idempotent, since it may be sent again."""
        self._sent({"update": update}, "*/*").close()

    def _sent(self, form: dict[str, str], accept: str) -> httpx2.Response:
        client = self._client
        request = client.build_request("POST", self._url, data=form, headers={"Accept": accept})
        with self._explained():
            response = client.send(request, stream=True)
            self.is_virtuoso = response.headers.get("Server", "").startswith("Virtuoso")
            if response.is_success and "X-SQL-State" not in response.headers:
                return response
            with closing(response):
                start = next(response.iter_bytes(), b"")
        raise self._refusal(response, " ".join(start[:300].decode(errors="replace").split()))

    def _refusal(self, response: httpx2.Response, text: str) -> KgvetError:
        status, text = response.status_code, "" if text.startswith("<") else text
        if secret := self._url.partition("?")[2]:
            text = text.replace(secret, "…")
        said = f"{self.name} answered {status} {response.reason_phrase}: {text}".rstrip(".: ")
        if response.is_success:  # Virtuoso gives what it has when its time is up.
            return BusyError(f"{self.name} ran out of time, and gave part of an answer.")
        if response.is_redirect:
            moved = shown(str(response.url.join(response.headers.get("Location", ""))))
            return KgvetError(
                f"{self.name} has moved to {moved}. Give that address if you trust it."
            )
        if status in (401, 403):
            return KgvetError(
                f"{said}.\nSet {USER} and {PASSWORD}, or {TOKEN}, for an account that may."
            )
        if status in _PASSING:
            pause = response.headers.get("Retry-After", "")
            return BusyError(f"{said}.", float(pause) if pause.isdecimal() else 0)
        advice = "\nGive the endpoint's own address. If this is a file, download it first."
        return BadRequestError(f"{said}.") if status == 400 else KgvetError(f"{said}.{advice}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except httpx2.ConnectError as error:
            raise KgvetError(f"cannot reach {self.name}: {error}.") from None
        except httpx2.RequestError as error:
            raise BusyError(f"{self.name} broke off ({type(error).__name__}).") from None


@contextmanager
def connected(url: str) -> Iterator[Endpoint]:
    try:
        address = httpx2.URL(url)
    except httpx2.InvalidURL:
        raise KgvetError("the endpoint's address is no valid URL.") from None
    if address.userinfo:
        raise KgvetError(f"keep credentials out of the URL. Set {USER} and {PASSWORD}.")
    if address.scheme not in ("http", "https") or not address.host:
        raise KgvetError("an endpoint's address starts with http:// or https://, and a host.")
    headers = {"User-Agent": f"kgvet/{version('kgvet')}"}
    if token := os.environ.get(TOKEN, "").strip():
        if not re.fullmatch("[!-~]+", token):
            raise KgvetError(f"{TOKEN} has a space, a line break or a sign that no token has.")
        headers["Authorization"] = f"Bearer {token}"
    with httpx2.Client(
        headers=headers, timeout=_TIMEOUT, trust_env=not is_on_this_machine(url)
    ) as client:
        if not token and (user := os.environ.get(USER)):
            client.auth = _login(client, url, user, os.environ.get(PASSWORD, ""))
        yield Endpoint(url, client)


def shown(url: str) -> str:
    """Without its login and its query, which may hold a key."""
    return re.sub("//[^/]*@", "//", url).partition("?")[0]


def _login(client: httpx2.Client, url: str, user: str, password: str) -> httpx2.Auth:
    """Digest where the server asks for it, as Virtuoso does, since that sends no password."""
    try:
        challenge = client.post(url, data={"query": "ASK {}"}).headers.get("WWW-Authenticate", "")
    except httpx2.RequestError as error:
        raise KgvetError(f"cannot reach {shown(url)}: {error}.") from None
    return (httpx2.DigestAuth if "digest" in challenge.lower() else httpx2.BasicAuth)(
        user, password
    )
