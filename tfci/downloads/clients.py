"""The variables that send each client through the proxy, with none of its own caches."""

import os
import re
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import certifi

from tfci.config.pass_env import CERTIFICATES

_DIRECT = ("localhost", "127.0.0.1", "::1")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
_PROXIES_OF_YARN = ("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")  # from version 2, it reads no others
# Each of these would win over those.
OTHER_PROXIES = (
    *("all_proxy", "ALL_PROXY", "PIP_PROXY", "CARGO_HTTP_PROXY"),
    *("npm_config_https_proxy", "npm_config_proxy", "NPM_CONFIG_HTTPS_PROXY", "NPM_CONFIG_PROXY"),
)
_TRUST = (
    *(name for name in CERTIFICATES if name != "SSL_CERT_DIR"),
    *("AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "CONDA_SSL_VERIFY", "MAMBA_SSL_VERIFY"),
    *("npm_config_cafile", "HTTPLIB2_CA_CERTS"),
)
# These win over a client's own files of settings. The others are in HOME unless they are given.
_ALWAYS_NAMED_CACHES = ("PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache", "CONDA_PKGS_DIRS")
_CACHES = re.compile(
    r"(?i)XDG_CACHE_HOME|(POETRY|PDM)_CACHE_DIR|npm_config_cache|YARN_CACHE_FOLDER"
    r"|GOMODCACHE"
)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")
_MAX_ROOTS_BYTES = 8 << 20
_APT = """\
Acquire::https::CAInfo "{folder}/roots.pem";
Dir::Cache::Archives "{folder}/apt/";
APT::Sandbox::User "root";
"""  # apt's own user could read neither


def named_roots(variables: Mapping[str, str], folder: Path) -> list[Path]:
    """The files and folders of the authorities that these variables trust."""
    values = filter(None, map(variables.get, (*_TRUST, "SSL_CERT_DIR")))
    return [(folder / each).resolve() for each in values if os.path.exists(folder / each)]  # noqa: PTH110


def system_roots() -> list[Path]:
    defaults = ssl.get_default_verify_paths()
    file, folder = Path(defaults.openssl_cafile), Path(defaults.openssl_capath)
    return [file if file.is_file() else Path(certifi.where()), *[folder] * folder.is_dir()]


def write_roots(destination: Path, roots: Sequence[Path], first: bytes = b"") -> None:
    """Only certificates, since such a file may have a key too."""
    found = dict.fromkeys(_certificates(roots))
    destination.write_bytes(first + b"".join(each + b"\n" for each in found))


def _certificates(roots: Sequence[Path]) -> Iterator[bytes]:
    for path in filter(Path.is_file, roots):
        with suppress(OSError), path.open("rb") as file:
            yield from _CERTIFICATE.findall(file.read(_MAX_ROOTS_BYTES).replace(b"\r", b""))


def direct_hosts(variables: Mapping[str, str]) -> list[str]:
    """Those that the user names."""
    text = f"{variables.get('NO_PROXY', '')},{variables.get('no_proxy', '')}"
    return [each for each in dict.fromkeys(re.findall(r"[^\s,]+", text)) if each not in _DIRECT]


def set_up(
    folder: Path, proxy_url: str, given: Mapping[str, str], *, may_cache: bool
) -> dict[str, str]:
    """`folder` has roots.pem, and `given` are the variables that the steps get otherwise."""
    direct = direct_hosts(given)
    no_proxy = "*" if "*" in direct else ",".join([*_DIRECT, *direct])
    caches = (*_ALWAYS_NAMED_CACHES, *filter(_CACHES.fullmatch, given))
    (folder / "apt/partial").mkdir(parents=True)
    (folder / "apt.conf").write_text(_APT.format(folder=folder), "utf-8", "surrogateescape")
    return {
        **dict.fromkeys((*_PROXIES, *(name for name in OTHER_PROXIES if name in given)), proxy_url),
        **dict.fromkeys(_PROXIES_OF_YARN, proxy_url),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), no_proxy),
        **dict.fromkeys(_TRUST, str(folder / "roots.pem")),
        **{name: str(folder / "caches" / name.upper()) for name in caches},
        **({} if may_cache else {"PIP_NO_CACHE_DIR": "1", "UV_NO_CACHE": "1"}),
        **({} if "APT_CONFIG" in given else {"APT_CONFIG": str(folder / "apt.conf")}),
        "GIT_HTTP_PROXY_AUTHMETHOD": "basic",
        "NODE_USE_ENV_PROXY": "1",
    }
