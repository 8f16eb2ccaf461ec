"""What a run downloaded. docs/reference/downloads.md describes it."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from tfci.util.fingerprint import fingerprint

# A `file` or its `metadata` belongs to a package's version, and `objects` are git's.
AnswerKind = Literal["index", "file", "metadata", "refs", "objects", "other"]
RequestKey = tuple[str, str, str]

OK = 200
FILES, PRIVATE = "files", "private"  # within a run's folder of downloads
MAX_SMALL_MB = 1
MAX_ALL_SMALL_MB = 32


class Download(Struct, frozen=True, kw_only=True):
    url: str
    sha256: str
    size: int


class Package(Struct, frozen=True, order=True):
    ecosystem: str
    name: str
    version: str = ""


class FetchedRepository(Struct, frozen=True, kw_only=True):
    url: str
    commit: str


class Answer(Struct, frozen=True, kw_only=True):
    """One request, and what came back."""

    url: str  # without a login or a signature
    method: str = "GET"
    variant: str = ""  # a hash of its range and its body
    accept: str = ""
    kind: AnswerKind = "other"
    package: Package | None = None  # an index of many packages has no name
    repository: str | None = None
    tips: dict[str, str] = {}  # the commits that git asked for, by their refs
    status: int = 0  # 0 if none came
    headers: dict[str, str] = {}
    sha256: str | None = None  # only of a whole body that is kept
    size: int = 0
    private: bool = False  # whether it needed a login
    error: str | None = None  # how the upstream failed
    omitted: str | None = None  # why its body is not kept

    @property
    def key(self) -> RequestKey:
        return self.method, self.url, self.variant

    @property
    def is_whole_file(self) -> bool:
        return (self.method, self.status) == ("GET", OK) and self.sha256 is not None

    @property
    def is_fixed(self) -> bool:
        """Whether the same request has the same answer for good."""
        return self.kind in ("file", "metadata") and self.status // 100 == 2


class Miss(Struct, frozen=True, kw_only=True):
    """A request of a replay that did not get a recorded answer."""

    url: str
    reason: str
    failed: bool  # or else it got today's answer
    is_upload: bool = False


class Recording(Struct, frozen=True, kw_only=True):
    """How the steps' proxy answers. A Plan has the answers to give, and a Record those given."""

    mode: Literal["live", "replay", "offline"] = "live"
    as_of: str | None = None  # packages that were published after this time are hidden
    answers: tuple[Answer, ...] = ()


def downloads_of(answers: Iterable[Answer]) -> tuple[Download, ...]:
    found = (
        Download(url=each.url, sha256=str(each.sha256), size=each.size)
        for each in answers
        if each.is_whole_file
    )
    return tuple(dict.fromkeys(found))


def package_files(answers: Iterable[Answer]) -> Iterator[tuple[Package, Answer]]:
    return ((a.package, a) for a in answers if a.package and a.kind == "file" and a.is_whole_file)


def packages_of(answers: Iterable[Answer]) -> tuple[Package, ...]:
    return tuple(sorted({package for package, _ in package_files(answers)}))


def repositories_of(answers: Iterable[Answer]) -> tuple[FetchedRepository, ...]:
    found = (
        FetchedRepository(url=each.repository, commit=next(iter(each.tips.values())))
        for each in answers
        if each.repository and each.tips
    )
    return tuple(dict.fromkeys(found))


def contents_hash(answers: Iterable[Answer]) -> str:
    """Of what a job went on to use. An index changes also when the job takes the same from it."""
    used = {
        (each.url, *(each.tips.values() if each.repository else [str(each.sha256)]))
        for each in answers
        if each.tips or (each.kind in ("file", "other") and each.is_whole_file)
    }
    return fingerprint(sorted(used))


def carried(answers: Iterable[Answer]) -> Iterator[Answer]:
    """Those that stay with their run and its bundle, since they may never be had again."""
    room = MAX_ALL_SMALL_MB << 20
    for each in (each for each in answers if each.sha256 and not each.is_fixed):
        if each.kind in ("index", "refs"):
            yield each
        elif each.size <= min(room, MAX_SMALL_MB << 20):
            room -= each.size
            yield each
