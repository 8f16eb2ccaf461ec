"""Which names and pieces of text are secrets."""

import re
from collections.abc import Iterator
from pathlib import Path

# Masking anything shorter, or these words, would make ordinary output unreadable.
SHORTEST_RECOGNISED = 6
_PLAIN_WORDS = {"default", "disabled", "enabled", "optional", "required"}

_SECRET_NAME = re.compile(
    r"""
      (TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTHORIZATION)\d*(_|$)
    | (API|ACCESS|PRIVATE|SECRET|SIGNING)_?KEY(_|$)
    | _(KEY|PASS|PWD|PAT|AUTH|COOKIE)$
    """,
    re.VERBOSE,
)
_ABOUT_A_SECRET = re.compile(
    r"""
      _(FILE|PATH|DIR|SOCK|URL|URI|HELPER|NAME|USER|USERNAME|TYPE|ENABLED?|LIMIT|COUNT|LENGTH)$
    | (CACHE|PUBLIC|PRIMARY|SORT)_KEY$
    """,
    re.VERBOSE,
)
_URL_LOGIN = re.compile(r"://([^\s/@:]*)(?::([^\s/]+))?@")
_SHORTEST_URL_TOKEN = 20  # a shorter login without a password is a user name, such as git@
_NAMED_VALUE = re.compile(
    r"""
    (?<![\w-]) (?= ([\w-]{1,100})        # a lookahead, to see B in --test_env=B=C as well
    (?: = | (?<=[Aa]uthorization):[ ]? )
    ["']? (?:(?:Bearer|Basic|token)[ ])? ([^\s"'$`;&<][^\s"'`;&]*) )
    """,
    re.VERBOSE,
)
_SECRET_OPTION = re.compile(r"(?<!\S)--([\w-]{1,100})[ ]+[\"']?([^\s\"'$`<-][^\s\"'`;&]*)")


def is_secret(name: str, value: str) -> bool:
    """Whether a variable or option gives itself away by its name."""
    name = name.upper().replace("-", "_")
    return (
        _SECRET_NAME.search(name) is not None
        and _ABOUT_A_SECRET.search(name) is None
        and len(value.strip()) >= SHORTEST_RECOGNISED
        and value.lower() not in _PLAIN_WORDS
        and not _is_a_path(value)
    )


def _is_a_path(value: str) -> bool:
    try:
        return value.startswith("/") and Path(value).exists()
    except OSError:
        return False


def secrets_within(text: str) -> Iterator[tuple[str, str]]:
    """The name and value of each secret inside a command line or a URL."""
    for user, password in _URL_LOGIN.findall(text):
        if password and not password.startswith("$"):
            yield "URL_PASSWORD", password
        if len(user) >= _SHORTEST_URL_TOKEN and not user.startswith("$"):
            yield "URL_TOKEN", user
    for name, value in _NAMED_VALUE.findall(text) + _SECRET_OPTION.findall(text):
        if is_secret(name, value):
            yield name.strip("-").upper().replace("-", "_"), value
