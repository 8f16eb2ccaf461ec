"""What a dashboard's page says of its run. Published pages stay, so these tags never change."""

import re

from msgspec import Struct

from tfci.util.errors import UsageError

_PAGE = re.compile(
    rb'(?is)(\xef\xbb\xbf)?\s*<(!doctype|html).*?<meta name="generator" content="tfci"'
)
_WORD = re.compile(rb'<meta name="tfci-repro" content="([^"]+)"')
# A plain name, so that a page cannot point tfci at any other place.
_BUNDLE = re.compile(rb'<meta name="tfci-bundle" content="([\w-]+\.zip)"')


class Links(Struct, frozen=True):
    word: bytes  # of its repro line
    bundle: str | None  # a file beside it


def links(head: bytes, name: str) -> Links | None:
    """None unless `head` is the start of such a page."""
    if not _PAGE.match(head):
        return None
    word, bundle = _WORD.search(head), _BUNDLE.search(head)
    if word is None:
        raise UsageError(
            f"{name} is a dashboard's page, but not that of one run",
            "open a run there, and copy the command at the top of its page.",
        )
    return Links(word[1], bundle[1].decode() if bundle else None)
