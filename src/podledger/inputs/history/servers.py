"""The two ways to a server: its URL, or a Service through the API server's proxy."""

from __future__ import annotations

import base64
import gzip
import http.client
import re
import ssl
import urllib.error
import urllib.request
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias
from urllib.parse import SplitResult, quote, unquote, urlencode, urlsplit

import msgspec

from podledger.inputs.cluster.kubectl import Failure, Kubectl
from podledger.inputs.files import encoding_of
from podledger.inputs.history import TOKEN_VARIABLE
from podledger.model.errors import InputError, Problem

Trouble: TypeAlias = Literal["too-large", "passing", "unreachable", "refused"]
"""A smaller query may work; the same one may work later; nothing answered; or asking again is of no use."""

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LONGEST_GET = 4000
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
_SERVICE = re.compile(r"([a-z0-9-]+)/((?:https?:)?[a-z0-9-]+:[a-z0-9-]+)((?:/[\w:-]+)*)/?", re.ASCII)
_OVER_A_LIMIT = re.compile(r"too many|maximum resolution|exceed|timed out|too large", re.IGNORECASE)
_LOGIN_FIX = f"give a token with --token-file or {TOKEN_VARIABLE}, and a tenant with --header"
_PATH_FIX = "give the address under which /api/v1/query answers; some servers have a prefix, such as /prometheus"


class RequestError(Exception):
    def __init__(self, trouble: Trouble, said: str, fix: str = "") -> None:
        super().__init__(said)
        self.trouble = trouble
        self.said = said
        self.fix = fix


class Server(Protocol):
    name: str

    def get(self, endpoint: str, parameters: Mapping[str, str]) -> bytes:
        """The body of a success. Safe to call from several threads."""

    def redacted(self, text: str) -> str:
        """A server may echo what it was sent."""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the token and the headers along."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class UrlServer:
    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        ca_file: str | None = None,
        timeout: float = 150,
    ) -> None:
        parts = _split(url)
        path = quote(parts.path.rstrip("/").removesuffix("/api/v1"), safe="/%:@")
        self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
        self._timeout = min(timeout, 86400)
        self._headers = _checked_headers(headers or {})
        self._secrets = [word for value in self._headers.values() for word in value.split() if len(word) >= 8]
        if parts.username is not None:
            password = unquote(parts.password or "")
            pair = base64.b64encode(f"{unquote(parts.username)}:{password}".encode()).decode()
            self._headers.setdefault("Authorization", f"Basic {pair}")
            self._secrets += [pair, password]
        if token:
            if not re.fullmatch(r"[\x21-\x7e]+", token):
                raise InputError("the token has spaces or special characters in it", "give the token alone")
            self._headers.setdefault("Authorization", f"Bearer {token}")
            self._secrets.append(token)

        is_local = parts.hostname in _LOOPBACK
        if not is_local:
            self._headers["Accept-Encoding"] = "gzip"
        # A proxy could read the credentials of a plain request, and cannot reach this machine's own ports.
        goes_direct = is_local or (parts.scheme == "http" and bool(self._secrets))
        self._opener = urllib.request.OpenerDirector()
        for handler in (
            urllib.request.ProxyHandler({} if goes_direct else None),
            urllib.request.HTTPHandler(),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.HTTPErrorProcessor(),
            _NoRedirects(),
        ):
            self._opener.add_handler(handler)
        if parts.scheme == "https":
            self._opener.add_handler(urllib.request.HTTPSHandler(context=_trusting(ca_file)))
        elif ca_file:
            raise InputError("--ca-file is for an https address", "write https://, or leave it out")

    def get(self, endpoint: str, parameters: Mapping[str, str]) -> bytes:
        url, form = f"{self.name}/api/v1/{endpoint}", urlencode(parameters)
        if len(form) > _LONGEST_GET:
            request = urllib.request.Request(url, form.encode(), self._headers)
        else:
            request = urllib.request.Request(f"{url}?{form}", None, self._headers)
        try:
            try:
                with self._opener.open(request, timeout=self._timeout) as response:
                    return _body(response)
            except urllib.error.HTTPError as error:
                with error:
                    raise self._refusal(error.code, _body(error), error.headers.get("Location", "")) from None
        except urllib.error.URLError as error:
            if isinstance(error.reason, ssl.SSLCertVerificationError):
                said = f"its certificate is not trusted: {error.reason.verify_message}"
                raise RequestError("refused", said, "give its CA's certificate with --ca-file") from None
            said = getattr(error.reason, "strerror", None) or str(error.reason)
            raise RequestError("unreachable", said, "check the address, and any port-forward") from None
        except TimeoutError:
            raise RequestError("too-large", f"no answer came within {self._timeout:g} s") from None
        except (OSError, EOFError, zlib.error, http.client.HTTPException):
            raise RequestError("passing", "the answer broke off", "check whether it is http or https") from None

    def redacted(self, text: str) -> str:
        for secret in sorted(filter(None, self._secrets), key=len, reverse=True):
            text = text.replace(secret, "***")
        return text

    def _refusal(self, status: int, body: bytes, location: str) -> RequestError:
        if 300 <= status < 400:
            said = f"it redirects to {self.redacted(location.partition('?')[0])}, and no redirect is followed"
            return RequestError("refused", said, f"give that address; if it is a login page, {_LOGIN_FIX}")
        message = self.redacted(_error_text(body))[:300]
        said = f"HTTP {status}: {message}" if message else f"HTTP {status}"
        if status in (401, 403):
            return RequestError("refused", said, _LOGIN_FIX)
        if status != 429 and (status in (413, 504) or _OVER_A_LIMIT.search(message)):
            return RequestError("too-large", said, "raise the server's limits")
        if status == 429 or status >= 500:
            return RequestError("passing", said, "try again later")
        return RequestError("refused", said, _PATH_FIX if status == 404 else "")


def _split(url: str) -> SplitResult:
    """The address is never quoted, since it may hold a password."""
    fix = "write it like http://localhost:9090"
    try:
        parts = urlsplit(url.strip())
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        is_valid = False
    if not is_valid or not re.fullmatch(r"[\w.:\[\]-]+", parts.netloc.rpartition("@")[2], re.ASCII):
        raise InputError("--prometheus needs an http or https address", fix)
    if parts.query or parts.fragment:
        raise InputError("--prometheus takes the server's address without ? or #", fix)
    return parts


def _checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    checked = {}
    for name, value in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value)):
            raise InputError("a header has a character that HTTP does not allow", "write it like 'X-Scope-OrgID: shop'")
        checked[name.title()] = value
    return checked


def _trusting(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except ssl.SSLError:
        raise InputError([Problem("there is no certificate in it", "give a PEM file", ca_file)]) from None
    except OSError as error:
        raise InputError([Problem(f"cannot be read: {error.strerror}", "give a PEM file", ca_file)]) from None


def _body(response: Any) -> bytes:
    body: bytes = response.read()
    return gzip.decompress(body) if response.headers.get("Content-Encoding") == "gzip" else body


def _error_text(body: bytes) -> str:
    try:
        return str(msgspec.json.decode(body, type=dict[str, Any]).get("error", ""))
    except (ValueError, RecursionError):
        text = " ".join(body.decode(errors="replace").split())
        return "" if text.startswith("<") else text


def read_token(file: str) -> str:
    try:
        data = Path(file).read_bytes()
    except OSError as error:
        # The name is not quoted: it may be the token itself, given by mistake.
        raise InputError(f"the --token-file cannot be read: {error.strerror}", "name a file with the token") from None
    token = data.decode(encoding_of(data), "replace").strip().removeprefix("Bearer ")
    if not token:
        raise InputError([Problem("the token file is empty", "write the token into it", file)])
    return token


class ServiceServer:
    """The proxy drops credentials, so this reaches only a server that asks for none."""

    def __init__(self, service: str, kubectl: Kubectl) -> None:
        match = _SERVICE.fullmatch(service)
        if match is None:
            fix = "write NAMESPACE/NAME:PORT, such as monitoring/prometheus-operated:9090"
            raise InputError(f'"{service}" does not name a Service and its port', fix)
        self.name = f"Service {service}"
        self._prefix = f"/api/v1/namespaces/{match[1]}/services/{match[2]}/proxy{match[3]}"
        self._kubectl = kubectl

    def get(self, endpoint: str, parameters: Mapping[str, str]) -> bytes:
        try:
            return self._kubectl.get(f"{self._prefix}/api/v1/{endpoint}?{urlencode(parameters)}")[:]
        except Failure as failure:
            raise _through_proxy(failure) from None

    def redacted(self, text: str) -> str:
        return text


def _through_proxy(failure: Failure) -> RequestError:
    """kubectl keeps the status and drops Prometheus' own words. It words a 422 as an invalid request."""
    if failure.reason in ("Timeout", "Invalid") or "is invalid" in failure.said:
        return RequestError("too-large", failure.said, "raise the server's limits")
    if failure.reason in ("ServiceUnavailable", "InternalError", "TooManyRequests"):
        return RequestError("passing", failure.said, "check that the Service has a ready Pod on that port")
    if not failure.reason:
        return RequestError("unreachable", failure.said, "check that kubectl reaches the cluster")
    fix = "check the Service's name, and that you may get services/proxy; a server with a login needs --prometheus URL"
    return RequestError("refused", failure.said, fix)
