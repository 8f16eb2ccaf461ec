"""git's requests over HTTP: what they mean, whichever release of git sends them."""

import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress

from msgspec import Struct

from tfci.downloads.messages import Request
from tfci.model.downloads import AnswerKind

_URL = re.compile(
    r"(?P<repository>.+?)/(?:(?P<refs>info/refs\?service=git-upload-pack|HEAD|objects/info/[\w-]+)"
    r"|git-upload-pack|(?P<objects>objects/(?:[0-9a-f]{2}/[0-9a-f]+|pack/pack-\w+\.\w+)))"
)
# These change how a pack is sent, and not what is in it.
_INCIDENTAL = re.compile(r"(agent|session-id|object-format)=.*|no-progress|thin-pack|ofs-delta")
# A line's length stands right before its id.
_REF = re.compile(rb"([0-9a-f]{40,})[ \t](HEAD|refs/[^\s\0]+)(?: [^\n]*peeled:([0-9a-f]+))?")
_MAX_BODY = 8 << 20
_MOST_TIPS = 100


class GitRequest(Struct, frozen=True):
    repository: str
    kind: AnswerKind
    lines: tuple[str, ...] = ()

    @property
    def wants(self) -> list[str]:
        return [line.split()[1] for line in self.lines if re.match(r"want [0-9a-f]{40}", line)]

    @property
    def wants_only_commits(self) -> bool:
        """A partial clone asks for single files too."""
        return not any(line.startswith("filter ") for line in self.lines)


def git_request(request: Request, url: str) -> GitRequest | None:
    """`url` is the request's, as it is recorded."""
    found = _URL.fullmatch(url)
    if not found or not (
        "git-upload-pack" in url or request.header("user-agent").startswith("git/")
    ):
        return None
    lines = tuple(_lines(request))
    names_a_ref = any(line.startswith(("command=ls-refs", "want-ref ")) for line in lines)
    asks_for_objects = found["objects"] or any(line.startswith("want ") for line in lines)
    return GitRequest(
        found["repository"], "objects" if asks_for_objects and not names_a_ref else "refs", lines
    )


def _lines(request: Request) -> Iterator[str]:
    body, at = request.small_body() or b"", 0
    with suppress(ValueError, zlib.error):
        if request.header("content-encoding") == "gzip":
            body = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, _MAX_BODY)
        while at < len(body):
            end = at + max(int(body[at : at + 4], 16), 4)
            line, at = body[at + 4 : end].decode(errors="replace").strip(), end
            if line.startswith("want "):  # the first one lists the client's abilities
                line = " ".join(line.split()[:2])
            if line and not _INCIDENTAL.fullmatch(line):
                yield line


def is_refusal(start_of_body: bytes) -> bool:
    return re.match(rb"[0-9a-f]{4}ERR ", start_of_body) is not None


def refs_in(listing: bytes) -> dict[str, tuple[str, str]]:
    """Each ref's own id, and that of its commit."""
    refs: dict[str, tuple[str, str]] = {}
    for digits, name, peeled in _REF.findall(listing):
        own, ref = (
            digits[-64 if len(digits) >= 64 else -40 :].decode(),
            name.decode(errors="replace"),
        )
        if (tag := ref.removesuffix("^{}")) != ref:
            refs[tag] = refs.get(tag, (own,))[0], own
        else:
            refs[ref] = own, peeled.decode() or own
    return refs


def tips(refs: dict[str, tuple[str, str]], wanted: Collection[str], head: str) -> dict[str, str]:
    """The default branch comes first. `head` names it for a server whose list lacks HEAD."""
    asked = {name: commit for name, (own, commit) in refs.items() if not wanted or own in wanted}
    names = [name for name in asked if not name.startswith("refs/tags/")] or [*asked]
    names.sort(key=lambda name: name not in ("HEAD", head))
    return {name: asked[name] for name in names[:_MOST_TIPS]}


def with_branch_at(listing: bytes, tip: str, commit: str) -> bytes:
    return re.sub(tip.encode() + rb"(?=[ \t](HEAD|refs/(?!tags/)))", commit.encode(), listing)
