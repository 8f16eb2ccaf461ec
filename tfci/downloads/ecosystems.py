"""Which package a request is about. An index is known by its protocol, and never by its host."""

import re
from urllib.parse import unquote

from msgspec import Struct

from tfci.downloads.messages import Request
from tfci.model.downloads import AnswerKind, Package

_PYTHON = r"^(pip|uv|poetry|pdm)/|vnd\.pypi\.simple"
_NODE = r"^(npm|yarn|pnpm|Bun)/|vnd\.npm\.install"
_SEMVER = r"\d+\.\d+\.\d+(?:[-+][\w.+-]+)?"
_WHEEL = r"/(?P<name>[^/-]+)-(?P<version>[^/-]+)(-[^/-]+){3,4}\.whl"
_SDIST = r"/(?P<name>[^/]+)-(?P<version>\d[^/-]*)\.(tar\.(gz|bz2|xz)|zip)"
_MODULE = r"^/(?:[^/.]+/)*(?P<name>[^/]+\.[^@]+)/@"


class _Rule(Struct, frozen=True):
    ecosystem: str
    kind: AnswerKind
    path: str
    client: str = ""  # for its User-Agent or its Accept


_RULES = (
    _Rule("pypi", "file", _WHEEL),
    _Rule("pypi", "metadata", rf"{_WHEEL}\.metadata"),
    _Rule("pypi", "metadata", rf"{_SDIST}\.metadata"),
    # Unlike the archive of a tag, as in /archive/v1.tar.gz.
    _Rule("pypi", "file", _SDIST, _PYTHON),
    _Rule("pypi", "index", r"/(?P<name>[\w.-]+)/", _PYTHON),
    _Rule(
        "npm", "file", rf"/(?P<name>(@[^/]+/)?[^/]+)/-/(@[^/]+/)?[^/]+?-(?P<version>{_SEMVER})\.tgz"
    ),
    _Rule("npm", "file", rf"/(?P<name>(@[^/]+/)?[^/]+?)-(?P<version>{_SEMVER})\.tgz", _NODE),
    _Rule("npm", "index", r"^(?!.*(/-/|\.(tgz|gz)$)).*?/(?P<name>(@[^/]+/)?[^/]+)", _NODE),
    _Rule("cargo", "file", rf"/(?P<name>[\w-]+?)-(?P<version>{_SEMVER})\.crate"),
    _Rule("cargo", "file", rf"/(?P<name>[\w-]+)/(?P<version>{_SEMVER})/download", "^cargo"),
    _Rule("cargo", "index", r"/([12]|3/.|../..)/(?P<name>[\w-]+)", "^cargo"),
    _Rule("go", "file", rf"{_MODULE}v/(?P<version>v{_SEMVER})\.zip"),
    _Rule("go", "metadata", rf"{_MODULE}v/(?P<version>v{_SEMVER})\.(mod|info)"),
    _Rule("go", "index", rf"{_MODULE}(latest|v/[^/]+)"),
    _Rule(
        "conda",
        "file",
        r"/(noarch|[a-z]+-\w+)/(?P<name>[^/]+)-(?P<version>[^/-]+)-[^/-]+\.(conda|tar\.bz2)",
    ),
    _Rule("conda", "index", r"/\w*repodata\w*\.(json|jlap|msgpack)(\.zst|\.bz2)?"),
    _Rule("conda", "index", r"/[0-9a-f]{64}\.msgpack\.zst"),
    _Rule("deb", "file", r"/(?P<name>[^/_]+)_(?P<version>[^/_]+)_[\w-]+\.u?deb"),
    _Rule("deb", "index", r"/(dists/.+|InRelease|Release(\.gpg)?|Packages(\.\w+)?)", "APT-"),
)


def recognise(request: Request) -> tuple[AnswerKind, Package | None]:
    path, said = unquote(request.path), (request.header("user-agent"), request.header("accept"))
    for rule in _RULES if request.method in ("GET", "HEAD") and len(path) < 1000 else ():
        if any(re.search(rule.client, each) for each in said) and (
            found := re.search(rule.path + r"\Z", path)
        ):
            parts = found.groupdict()
            name = _canonical(rule.ecosystem, parts.get("name", ""))
            return rule.kind, Package(rule.ecosystem, name, parts.get("version", ""))
    return "other", None


def only_reads(request: Request) -> bool:
    """Anything else counts as an upload."""
    return request.method in ("GET", "HEAD", "OPTIONS") or (
        request.method == "POST" and is_a_query(request)
    )


def is_a_query(request: Request) -> bool:
    if request.path.endswith("/info/lfs/objects/batch"):
        return bool(re.search(rb'"operation":\s*"download"', request.small_body() or b""))
    return bool(re.search(r"/git-upload-pack$|/-/npm/v1/security/", request.path))


def _canonical(ecosystem: str, name: str) -> str:
    if ecosystem == "go":
        return re.sub("!(.)", lambda letter: letter[1].upper(), name)
    if ecosystem == "pypi":
        return re.sub(r"[-_.]+", "-", name).lower()
    return name.lower() if ecosystem == "cargo" else name
