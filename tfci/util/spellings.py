"""A secret as it is, and as the usual tools print it."""

import base64
import json
import os
import re
from collections.abc import Iterator
from urllib.parse import quote

from tfci.util.secrets import SHORTEST_RECOGNISED

# What each leaves as it is: forms, Python's `quote`, Java, encodeURIComponent, and encodeURI.
_SAFE_IN_A_URL = ("", "/", "*", "!'()*", "!#$&'()*+,/:;=?@")
_BASH_ESCAPES = {
    character: f"\\{letter}"
    for character, letter in zip("\a\b\x1b\f\n\r\t\v'\\", "abEfnrtv'\\", strict=True)
}


def spellings(value: str) -> Iterator[tuple[str, str]]:
    """Each after the name of its form."""
    yield "", value
    yield ":trimmed", value.strip()
    for text in dict.fromkeys((value, value.strip())):
        if not re.fullmatch(r"[\w.-]*", text, re.ASCII):  # which nothing escapes
            yield from ((":url", each) for each in _in_a_url(text))
            yield from ((":json", each) for each in _in_json(text))
            yield from ((":quoted", each) for each in _quoted(text))
            yield from ((":xml", each) for each in _in_markup(text))
    if len(value) < SHORTEST_RECOGNISED:
        return
    # Only whole groups of three bytes encode the same whatever follows them.
    raw = os.fsencode(value)
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield ":base64", encode(raw[: len(raw) // 3 * 3]).decode()
    for line in value.splitlines():
        if len(line.strip()) >= SHORTEST_RECOGNISED:
            yield ":line", line.strip()


def _in_a_url(text: str) -> Iterator[str]:
    for safe in _SAFE_IN_A_URL:
        plain = quote(os.fsencode(text), safe)
        for each in (
            plain,
            plain.replace("%20", "+"),
            plain.replace("%20", "+").replace("~", "%7E"),
        ):
            yield each
            yield re.sub(r"%\w\w", lambda escape: escape[0].lower(), each)
            yield quote(each, "")  # in a URL that is itself a parameter


def _in_json(text: str) -> Iterator[str]:
    for plain in (json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]):
        yield plain
        yield plain.replace("/", r"\/")
        for marks in ("[<>&]", "[<>&=']"):  # as Go and Gson write them
            yield re.sub(marks, lambda mark: f"\\u{ord(mark[0]):04x}", plain)


def _quoted(text: str) -> Iterator[str]:
    yield re.sub(r'(["$`\\])', r"\\\1", text)  # by `declare -p`
    yield text.replace("'", r"'\''")  # by `set -x`
    yield text.replace("'", "'\"'\"'")  # by shlex.quote
    for show in (repr, ascii):
        yield from (show(text)[1:-1], show(f'"{text}')[2:-1])
    yield repr(os.fsencode(text))[2:-1]
    # By `printf %q`, to which # and ~ are special in some places only.
    special = r"""[ !"$&'()*,;<>?[\\\]^`{|}]"""
    for more in ("", "|^[#~]", "|^[#~]|(?<=[:=])~", "|(?<=[:=])~"):
        yield re.sub(special + more, r"\\\g<0>", text)
    # Within $'...', in a UTF-8 locale and in the C locale.
    for escaped in (r"[\0-\x1f\x7f'\\]", r"[^ -~]|['\\]"):
        yield re.sub(escaped, _as_bash_escapes, text)


def _as_bash_escapes(found: re.Match[str]) -> str:
    return _BASH_ESCAPES.get(found[0]) or "".join(f"\\{byte:03o}" for byte in os.fsencode(found[0]))


def _in_markup(text: str) -> Iterator[str]:
    plain = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    yield plain
    for double, single in (
        ("&quot;", "'"),
        ("&quot;", "&#x27;"),
        ("&quot;", "&apos;"),
        ("&#34;", "&#39;"),
    ):
        yield plain.replace('"', double).replace("'", single)
