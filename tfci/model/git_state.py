"""What a repository holds beside its commit and tree: its refs, and the form of its files."""

from msgspec import Struct

from tfci.util.fingerprint import fingerprint

TAGS, BRANCHES, REMOTES = "refs/tags/", "refs/heads/", "refs/remotes/"
SYMBOLIC = "ref: "
SHORT_ID = 10  # digits
REMOTE_URL = r"(?!\w+::)[^-\0\n][^\0\n]*"
# As KEY=VALUE. None of them names a program.
SETTING = (
    rf"remote\.[^=\0\n]+\.(url={REMOTE_URL}|fetch=[+^]?refs/[\w./*-]+(:refs/[\w./*-]+)?)"
    r"|branch\.[^=\0\n]+\.(remote|merge)=[^\0\s]+|core\.abbrev=([4-9]|[1-3]\d|40)"
    r"|core\.(eol=(lf|crlf|native)|autocrlf=input|(autocrlf|filemode|symlinks)=(true|false))"
)


class Ref(Struct, frozen=True):
    name: str
    id: str  # an object's, perhaps abbreviated; or SYMBOLIC and another ref's name
    commit: str | None = None  # what an annotated tag is of


class Refs(Struct, frozen=True, kw_only=True):
    """The answers that git gave about names and history."""

    head: str | None = None  # the commit that was checked out
    listed: tuple[Ref, ...] = ()  # those that a step is most likely to ask for come first
    others: str = ""  # the rest, a line each with an abbreviated id and the name
    shallow: tuple[str, ...] = ()  # the commits whose parents are cut off
    depth: int | None = None  # of `head`, if its history is cut
    settings: tuple[tuple[str, str], ...] = ()  # of the repository, as far as they change answers
    newest_tag: int = 0  # its time, which tells later tags from the run's
    # A repro line has room for only a few refs. If there are more, it has hashes of them all.
    tags_hash: str | None = None
    remotes_hash: str | None = None

    @property
    def is_partial(self) -> bool:
        return self.tags_hash is not None

    def by_name(self) -> dict[str, Ref]:
        lines = (line.partition(" ") for line in self.others.split("\n") if line)
        return {name: Ref(name, short) for short, _, name in lines} | {
            each.name: each for each in self.listed
        }

    @property
    def objects(self) -> list[str]:
        """Those that a remote may lack. Only the remote knows which tags were pushed."""
        return sorted({each.id for each in self.listed if each.name.startswith(TAGS)})

    @property
    def pack(self) -> str:
        return f"tags-{fingerprint(self.objects)}.pack"


class Content(Struct, frozen=True):
    """A file that was not the blob which the tree has for it."""

    path: str
    stored: str
    actual: str  # a blob that only tfci keeps


class Layout(Struct, frozen=True, kw_only=True):
    """How the files differ from a plain checkout of the tree. Each rule has its exceptions."""

    umask: int = 0o022
    modes: tuple[tuple[str, int], ...] = ()  # of files and folders
    crlf: bool = False  # whether text files end their lines so, unless an attribute decides
    line_ends: tuple[tuple[str, str], ...] = ()  # "lf" or "crlf"
    verbatim: tuple[Content, ...] = ()  # files with both
    lfs: bool = False  # whether LFS files are data, and not pointers
    lfs_exceptions: tuple[str, ...] = ()
    lfs_data: tuple[Content, ...] = ()  # what was not pushed
    sparse: tuple[str, ...] | None = None  # the patterns of a sparse checkout
    cone: bool = False
    present: tuple[str, ...] = ()  # although the patterns leave them out
    absent: tuple[str, ...] = ()  # without patterns, the missing files that git was told to skip
    is_partial: bool = False  # whether a repro line has left out exceptions

    @property
    def objects(self) -> list[str]:
        return sorted({each.actual for each in (*self.verbatim, *self.lfs_data)})

    @property
    def pack(self) -> str:
        return f"files-{fingerprint(self.objects)}.pack"


def hash_of(refs: dict[str, Ref], sort: str) -> str:
    """Of the tags, or of the remote-tracking refs."""
    found = (each for each in refs.values() if each.name.startswith(sort))
    return fingerprint(sorted((each.name, each.id[:SHORT_ID]) for each in found))
