"""Keeping logins, cookies and signatures out of a recording."""

import base64
import os
import re
from contextlib import suppress
from urllib.parse import urlsplit

from tfci.downloads.messages import Headers, Request
from tfci.util.masking import Secrets

_PROOF = r"[\w.-]*(?:signature|token|secret|password|credential|(?:api|access|auth)[_-]?key)"
_PROOF += r"|sig|jwt|hmac|auth|key"
_SIGNED = re.compile(rf"(?i)(?:^|[&;]|\\u0026)(?:{_PROOF})=[^&]")
_PART_OF_A_SIGNATURE = re.compile(
    rf"(?i)({_PROOF}|x-(amz|goog)-.*|.*accessk?e?y?id|key-pair-id|policy|expires|s[a-z]|sk\w+)=.*"
)
_QUERY = re.compile(rb"""\?((?:[^\s"'<>#\\]|\\u0026)+)""")
_LOGIN_HEADER = re.compile(r"(?i)authorization|cookie|.*(token|secret|password|api-?key|auth)")
_TOKEN_IN_TEXT = re.compile(
    rb"""(?ix) "(?:(?:access|refresh|id|auth|session)_?)?(?:token|authorization)"\s*:\s*"[^"]{8}
    | (?:[?&;]|\\u0026)(?:x-amz-|x-goog-)?sig(?:nature)?=[\w%-]{8} | ^access_token="""
)
_LOGIN_FORM = re.compile(rb"(?i)(password|passwd|secret|token|assertion)\W{0,2}[=:]")
_SHORTEST = 8


def is_signed(url: str) -> bool:
    return _SIGNED.search(urlsplit(url).query) is not None


def is_login_header(name: str) -> bool:
    return _LOGIN_HEADER.fullmatch(name) is not None


def is_login_form(body: bytes) -> bool:
    """Even its hash would help to guess the password."""
    return len(body) < 1 << 16 and _LOGIN_FORM.search(body) is not None


def _unsigned(query: str) -> str:
    """With its question mark, if anything is left."""
    if not _SIGNED.search(query):
        return f"?{query}"
    pieces = re.split(r"(&amp;|&|\\u0026)", query)
    kept = [each for each in pieces[::2] if not _PART_OF_A_SIGNATURE.fullmatch(each)]
    return "?" + "".join(pieces[1:2]).join(kept) if kept else ""


def without_signatures(page: bytes) -> bytes:
    return _QUERY.sub(lambda query: os.fsencode(_unsigned(os.fsdecode(query[1]))), page)


class Credentials:
    """The run's secrets, and whatever its clients turn out to log in with."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets.without_short_ones()
        self._seen: set[bytes] = set()
        self._public_cookies: set[str] = set()

    def clean(self, text: str) -> str:
        """A URL, or a header that may have one."""
        return self._secrets.mask(os.fsdecode(without_signatures(os.fsencode(text))))

    def are_in(self, request: Request) -> bool:
        logins = [v for n, v in request.headers if is_login_header(n) and n.lower() != "cookie"]
        cookies = {each.strip() for each in request.header("cookie").split(";")} - {""}
        logins += [each.partition("=")[2] for each in cookies - self._public_cookies]
        for login in logins:
            scheme, _, value = login.rpartition(" ")
            self._learn(value.encode())
            if scheme.lower() == "basic":
                with suppress(ValueError):
                    user, _, password = base64.b64decode(value).partition(b":")
                    self._learn(password or user)
        return bool(logins) or self.clean(request.url) != request.url

    def note_cookies(self, headers: Headers, *, are_public: bool) -> None:
        """Content networks give everyone a cookie, which is no login."""
        for cookie in (v.partition(";")[0] for n, v in headers if n.lower() == "set-cookie"):
            if are_public:
                self._public_cookies.add(cookie.strip())
            else:
                self._learn(cookie.partition("=")[2].encode())

    def appear_in(self, body: bytes, *, or_any_token: bool) -> bool:
        return (
            self._secrets.appear_in(body)
            or any(each in body for each in self._seen.copy())
            or (or_any_token and _TOKEN_IN_TEXT.search(body) is not None)
        )

    def _learn(self, value: bytes) -> None:
        if len(value) >= _SHORTEST and value != b"x-oauth-basic":
            self._seen.add(value)
