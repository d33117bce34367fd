"""Decides whether a request may reach the app."""

import ipaddress
import secrets
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_MOST_BYTES, MOST_UPLOADED = 1 << 20, 2 * 10**9
TOO_LARGE = "the files may have 2 GB together. Compress them, or give them to `kgvet load`."


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


@dataclass(frozen=True)
class Guard:
    """With no `token`, only loopback names are served."""

    token: str | None = None
    names: Collection[str] = ()
    """Further host names of this server. With a token, any IP address is one too."""

    async def __call__(
        self, request: Request, proceed: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = self._intercept(request) or await proceed(request)
        response.headers.update(_HEADERS)
        return response

    def _intercept(self, request: Request) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "").lower()
        # A page elsewhere can point its own name at this address, but not an IP address.
        name = _host_name(host)
        if not (is_loopback(name) or (self.token and (name in self.names or _address(name)))):
            return _refusal(
                403, "this host name is not served. Start kgvet serve with --host NAME."
            )
        own = (f"http://{host}", f"https://{host}")
        elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if headers.get("origin", own[0]) not in own or (elsewhere and request.url.path != "/"):
            return _refusal(403, "requests from other sites are refused.")
        size, is_upload = int(headers.get("content-length", 0)), request.url.path == "/api/uploads"
        if is_upload and size > MOST_UPLOADED:
            return _refusal(413, TOO_LARGE)
        if "transfer-encoding" in headers or (size > _MOST_BYTES and not is_upload):
            return _refusal(413, "a request needs a Content-Length of at most 1 MB.")
        return self._require_token(request, cookie=f"kgvet{request.url.port or ''}")

    def _require_token(self, request: Request, cookie: str) -> Response | None:
        def fits(given: str | None) -> bool:
            return secrets.compare_digest((given or "").encode(), (self.token or "").encode())

        if not self.token:
            return None
        if request.url.path == "/" and fits(request.query_params.get("token")):
            response = RedirectResponse("/", 303)  # That takes the token out of the address bar.
            response.set_cookie(cookie, self.token, httponly=True, samesite="lax")
            return response
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if fits(request.cookies.get(cookie)) or fits(bearer):
            return None
        return _refusal(401, "open the address with the token that kgvet serve printed.")


def _host_name(host: str) -> str:
    try:
        url = urlsplit(f"//{host}")
        plain = url.netloc == host and "@" not in host and url.port != 0
        return url.hostname or "" if plain else ""
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"detail": message}, status)
