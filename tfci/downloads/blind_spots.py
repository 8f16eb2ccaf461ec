"""Signs that a job downloads past the proxy, or finds at hand what it would have downloaded."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from tfci.downloads.clients import direct_hosts
from tfci.model.phrases import first_few

_OWN_CACHE = re.compile(
    r"(?im)^[^#\n]*?((?<![\w-])--cache-dir\b|\bnpm\b.*\s--cache\b"
    r"|\b((PIP|UV)_CACHE_DIR|npm_config_cache|XDG_CACHE_HOME|GOMODCACHE|CONDA_PKGS_DIRS)=)"
)
_PAST_THE_PROXY = {
    r"\bssh://|\bgit@[\w.-]+:|(?<![\w./-])(scp|sftp|ssh)\s": "ssh",
    r"\bgit://": "git's own protocol",
    r"(?<![\w-])(mvnw?|gradlew?|sbt)\s": "a Java build tool",
    r"(?<![\w.-])(docker|podman)\s+(pull|build|run|compose)\b": "a container engine",
    r"(?<![\w.-])sudo\s+(?!-E|--preserve-env)": "sudo",
    r"\b(?i:(https?|no)_proxy)=|\bunset\b.*(?i:_proxy)|\s--(no)?proxy\b": "its own proxy settings",
}
_LOCAL_INDEX = re.compile(
    r"(?i)(index([-_]url)?|registry|goproxy|\s-i)[ =]['\"]?https?://(\S*@)?(localhost|127\.0\.0\.1)\b"
)
_INSTALLED = {".venv", "venv", ".tox", ".nox", "node_modules", "vendor", "site-packages", ".cache"}
_HOMES = ("CARGO_HOME", "GOPATH", "MAMBA_ROOT_PREFIX")  # they have programs and settings too


def names_a_cache(code: str) -> bool:
    return _OWN_CACHE.search(code) is not None


def blind_spots(code: str, variables: Mapping[str, str], ignored: Iterable[str]) -> Iterator[str]:
    """`code` is that of the steps and their scripts, and `ignored` what git ignores beside them."""
    if direct := direct_hosts(variables):
        yield f"NO_PROXY lets the steps reach {first_few(direct, 10)} directly"
    for pattern, what in _PAST_THE_PROXY.items():
        if re.search(rf"(?m)^[^#\n]*?({pattern})", code):
            yield f"the job seems to use {what}, so some of its downloads may not be recorded"
    if _LOCAL_INDEX.search("\n".join([code, *map("=".join, variables.items())])):
        yield "the job names an index on localhost, which the steps reach directly"
    if names_a_cache(code):
        yield "the job names a cache of its own, which may have what other runs downloaded"
    for name in filter(variables.get, _HOMES):
        yield f"{name} may have what other runs downloaded"
    if left := [each for each in ignored if PurePosixPath(each).name in _INSTALLED]:
        yield f"{first_few(left)} may have what other runs installed; --fresh starts without it"
