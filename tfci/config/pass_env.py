"""Which of the caller's variables reach a step."""

import fnmatch
import re
from collections.abc import Mapping, Sequence

from tfci.config.bash import BASH_OWN
from tfci.model.configured import VARIABLE_NAME

BASE = ("HOME", "LANG", "PATH", "SOURCE_DATE_EPOCH", "TZ", "USER")

# These belong to the machine: they always pass, and are never recorded.
PROXIES = tuple(
    spelling
    for name in ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
    for spelling in (name, name.lower())
)
ADDRESSES = (*PROXIES, "BAZELISK_BASE_URL", "BAZELISK_FORMAT_URL")
CERTIFICATES = (
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
)


def machine_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """What a replay or a worker's task takes from the machine that it runs on."""
    names = ("HOME", "PATH", "TERM", *ADDRESSES, *CERTIFICATES)
    return {name: environment[name] for name in names if name in environment}


def without_logins(variables: Mapping[str, str]) -> dict[str, str]:
    """Leaves out each proxy or mirror whose address has a login in it."""
    return {n: value for n, value in variables.items() if n not in ADDRESSES or "@" not in value}


def passed_variables(caller: Mapping[str, str], globs: Sequence[str]) -> dict[str, str]:
    """The caller's variables that the globs name. Only its exact name passes one of BASE."""
    return {
        name: value
        for name, value in sorted(caller.items())
        if any(fnmatch.fnmatchcase(name, glob) for glob in globs)
        and re.fullmatch(rf"(?!TFCI(_|$)){VARIABLE_NAME}", name)
        and name not in (*BASH_OWN, *ADDRESSES, *CERTIFICATES)
        and (name not in BASE or name in globs)
    }
