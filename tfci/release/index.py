"""A package index: uploads through twine, and hashes from the pages that pip reads."""

import argparse
import hashlib
import io
import logging
import os
import re
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cached_property, partial
from html.parser import HTMLParser
from pathlib import Path
from typing import NoReturn
from urllib.parse import unquote, urldefrag, urljoin, urlsplit
from zipfile import BadZipFile

import requests
from packaging.utils import canonicalize_name
from twine.exceptions import TwineException
from twine.package import PackageFile
from twine.repository import Repository
from twine.settings import Settings

from tfci.config import settings
from tfci.config.compose import Config
from tfci.store.download import shown
from tfci.util.errors import InfrastructureError, ReleaseError, UsageError, root_cause
from tfci.util.masking import Secrets

_TIMEOUT_SECONDS = 300
_LONGEST_COMPLAINT = 300
_OF_THE_ENVIRONMENT = {"repository": "pypi"} | dict.fromkeys(
    ("username", "password", "repository_url")
)
_LOGIN_HINT = "set TWINE_USERNAME and TWINE_PASSWORD, or give them in ~/.pypirc."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(
            f"{settings.INDEX_ARGS.name}: {message}", "`twine upload --help` lists the options."
        )


class _Links(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.targets: list[str] = []
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (target := dict(attrs).get("href")):
            self.targets.append(target)


def package_at(path: Path) -> PackageFile | None:
    """None for a file that is neither a wheel nor a source distribution."""
    try:
        return PackageFile.from_filename(str(path), None)
    except (TwineException, tarfile.TarError, BadZipFile, ValueError, EOFError) as error:
        # Only an archive with a PKG-INFO gets as far as its metadata.
        if path.suffix != ".whl" and "distribution metadata" not in str(error):
            return None
        raise ReleaseError(f"twine refuses {path.name}: {error}", "fix its metadata.") from None


class Index:
    @classmethod
    def of(cls, config: Config, secrets: Secrets) -> "Index | None":
        switch = settings.INDEX_ENABLE.text(config.values)
        words = settings.INDEX_ARGS.words(config.values)
        is_named = any(word.startswith(("-r", "--repository")) for word in words) or any(
            os.environ.get(name) for name in ("TWINE_REPOSITORY", "TWINE_REPOSITORY_URL")
        )
        if switch == "1" or (switch == "auto" and is_named):
            return cls(words, settings.INDEX_URL.text(config.values), secrets)
        return None

    def __init__(self, words: list[str], pages: str, secrets: Secrets) -> None:
        parser = _Parser(add_help=False)
        Settings.register_argparse_arguments(parser)
        # A CI service gives an unset secret as an empty text, which twine would take as a value.
        for name, usual in _OF_THE_ENVIRONMENT.items():
            if os.environ.get(f"TWINE_{name.upper()}") == "":
                parser.set_defaults(**{name: usual})
        options = parser.parse_args([*words, "--non-interactive", "--disable-progress-bar"])
        secrets.learn([("TWINE_PASSWORD", options.password or "")])
        if options.sign or options.attestations:
            parser.error("tfci does not pass on --sign or --attestations")
        self.url, self._secrets = "the index", secrets
        with self._talking():
            self._settings = Settings.from_argparse(options)
        # Its messages come back as errors, which are masked.
        logging.getLogger("twine").setLevel(logging.CRITICAL)
        self.url = shown(str(self._settings.repository_config["repository"]))
        self.is_pypi = self._settings.auth.is_pypi()
        home = self.url.replace("://upload.", "://") if self.is_pypi else self.url
        self._pages = (pages or re.sub(r"(/legacy)?/*$", "", home) + "/simple").rstrip("/")

    @cached_property
    def _repository(self) -> Repository:
        try:
            repository = self._settings.create_repository()
        except TwineException as error:
            raise UsageError(f"no login for {self.url}: {error}", _LOGIN_HINT) from None
        # twine would wait for ever on an index that has gone silent.
        post = partial(repository.session.post, timeout=_TIMEOUT_SECONDS)
        repository.session.post = post  # type: ignore[method-assign]
        return repository

    def log_in(self) -> None:
        """Finds the login, or has PyPI make one for a trusted publisher."""
        with self._talking():
            _ = self._repository
            self._secrets.learn([("TWINE_PASSWORD", self._settings.password or "")])

    def refuse_if_unfit(self, package: PackageFile) -> None:
        """What PyPI would say only at the upload."""
        name, needs = package.basefilename, package.metadata.get("requires_dist") or ()
        if self.is_pypi and (tag := re.search(r"[-.](linux_(?!armv[67]l)\w+)[\w.]*\.whl$", name)):
            raise ReleaseError(
                f"PyPI takes no wheel for {tag[1]}, and {name} is one",
                "build it for manylinux, or add `auditwheel repair` to its job.",
            )
        for each in needs if self.is_pypi else ():
            if re.match(r"[^;]*@", each):
                raise ReleaseError(
                    f"PyPI takes no dependency on a URL, and {name} has one: {shown(each)}",
                    "require a published version.",
                )

    def sha256(self, package: PackageFile) -> str | None:
        """Of the index's file of that name, if it has one."""
        page = f"{self._pages}/{canonicalize_name(package.safe_name)}/"
        with self._talking():
            response = self._get(page)
            # An index may send pip on to another one for what it does not have.
            if response.status_code == 404 or response.is_redirect:
                return None
            self._check(response, f"the list of {package.safe_name}")
            for target in _Links(response.text).targets:
                url, fragment = urldefrag(urljoin(response.url, target))
                if unquote(urlsplit(url).path.rpartition("/")[2]) == package.basefilename:
                    kind, _, digest = fragment.partition("=")
                    return digest.lower() if kind == "sha256" else self._hash_by_download(url)
        return None

    def _get(self, url: str, hops: int = 5) -> requests.Response:
        """The login goes only to the upload's host, and a redirect is followed only within one."""
        is_own = urlsplit(url).hostname == urlsplit(self.url).hostname
        session = self._repository.session if is_own else requests.Session()
        response = session.get(url, timeout=_TIMEOUT_SECONDS, allow_redirects=False, stream=True)
        moved = urljoin(url, response.headers["Location"]) if response.is_redirect else ""
        if hops and urlsplit(moved).hostname == urlsplit(url).hostname:
            return self._get(moved, hops - 1)
        return response

    def _hash_by_download(self, url: str) -> str:
        response = self._get(url)
        if response.is_redirect:
            response = self._get(urljoin(response.url, response.headers["Location"]))
        self._check(response, shown(url))
        digest = hashlib.sha256()
        for block in response.iter_content(1 << 20):
            digest.update(block)
        return digest.hexdigest()

    def upload(self, package: PackageFile) -> None:
        with self._talking(), redirect_stdout(io.StringIO()):
            response = self._repository.upload(package)
        # The file may have arrived all the same, from this try or from another machine.
        if response.status_code < 300 or self.sha256(package) == package.sha2_digest:
            return
        self._check(response, package.basefilename)

    def _check(self, response: requests.Response, about: str) -> None:
        code = response.status_code
        if code < 300:
            return
        text = " ".join(re.sub(r"(?s)<(style|head).*?</\1>|<[^>]*>", " ", response.text).split())
        message = f"{self.url} answers {code} {response.reason} for {about}"
        message += f": {text[:_LONGEST_COMPLAINT]}" if text else ""
        if code in (401, 403):
            raise UsageError(message, _LOGIN_HINT)
        if code >= 500 or code in (408, 429):
            raise InfrastructureError(message, "`tfci publish` sends only what is still missing.")
        raise ReleaseError(
            message,
            f"check the upload's address. If the index has this file, set "
            f"{settings.INDEX_URL.name} so that tfci finds it there.",
        )

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except TwineException as error:
            raise UsageError(f"twine: {error}", f"check {settings.INDEX_ARGS.name}.") from None
        except requests.RequestException as error:
            raise InfrastructureError(
                f"cannot reach {self.url}: {root_cause(error)}",
                "check the address and the network. `tfci publish` sends only what is missing.",
            ) from None
