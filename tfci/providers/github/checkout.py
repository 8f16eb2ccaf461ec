"""What actions/checkout says of the source."""

import posixpath
import re

from msgspec import Struct

from tfci.model.git_state import REMOTE_URL
from tfci.model.plan import GIT_OBJECT_ID, Source
from tfci.providers.github.log import LoggedStep
from tfci.providers.logged_job import shallow_source

_ID = f"({GIT_OBJECT_ID})"
_REF = r"(?:\w[\w+@.-]*(?<!\.lock)/)*\w[\w+@.-]*"


class Checkout(Struct, frozen=True, kw_only=True):
    source: Source = Source()
    repository: str = ""  # OWNER/NAME
    workspace: str = ""
    path: str = "."  # within the workspace
    ref: str = ""  # as GITHUB_REF has it
    is_whole_history: bool = False
    submodules: bool = False
    unmatched: tuple[str, ...] = ()


def checkout_of(step: LoggedStep) -> Checkout:
    def said(pattern: str) -> str:
        return found[1] if (found := re.search(pattern, step.output)) else ""

    given = step.inputs
    repository = given.get("repository") or said(r"Syncing repository: (\S+)")
    remote = said(rf"git\S* remote add origin (?=\S+\n)({REMOTE_URL})")
    commit = said(rf"log -1 --format='?%H'?\n'?{_ID}\b") or said(rf"fetch .* \+?{_ID}(?::|\n)")
    merge = re.search(rf"HEAD is now at \w+ Merge {_ID} into {_ID}", step.output)
    branch = said(rf"checkout .*-B ({_REF}) ")
    fetched = said(rf"checkout .* (refs/(?:remotes|tags)/{_REF})\n")
    depth = given.get("fetch-depth", "1")
    source = Source(
        remote=remote if remote and "***" not in remote else None,
        branch=branch or None,
        commit=commit or None,
        parents=(merge[2], merge[1]) if merge and commit else (),
    )
    path = posixpath.normpath(given.get("path") or ".")
    folder = said(r"Working directory is '(.+)'") or said(r"git\S* init \"?([^\"\n]+)")
    workspace = folder.removesuffix(f"/{path}")
    lacks = ["the sparse checkout, for which a whole one stands in"] * ("sparse-checkout" in given)
    lacks += ["the tags that the checkout fetched"] * (
        given.get("fetch-tags") == "true" and depth != "0"
    )
    lacks += ["the checkout had no git repository"] * ("GitHub REST API" in step.output)
    return Checkout(
        source=shallow_source(
            source,
            int(depth) if re.fullmatch(r"\d{1,7}", depth) else 1,
            fetched or None,
            lfs=given.get("lfs") == "true",
        ),
        repository=repository,
        workspace=workspace,
        path=path if not path.startswith("/") else posixpath.relpath(path, posixpath.dirname(path)),
        ref=fetched.replace("refs/remotes/origin/", "refs/heads/").replace(
            "refs/remotes/", "refs/"
        ),
        is_whole_history=depth == "0",
        submodules=given.get("submodules", "false") != "false",
        unmatched=tuple(lacks),
    )
