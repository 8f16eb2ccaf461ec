"""Mounts below /root, for steps that are not root: the slot's HOME gets a link to each."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tfci.sandbox.docker.args import mounts
from tfci.util import files

_ROOTS_HOME = "/root/"


def below_roots_home(target: str) -> str:
    """The rest of the path, or nothing if it is elsewhere."""
    path = os.path.normpath(target)
    return path.removeprefix(_ROOTS_HOME) if path.startswith(_ROOTS_HOME) else ""


@contextmanager
def linked(home: Path, docker_args: Sequence[str], *, in_docker: bool) -> Iterator[None]:
    links = []
    try:
        for source, target in mounts(docker_args):
            link = home / below_roots_home(target)
            if link != home and _is_within(link, home):
                files.remove(link)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target if in_docker else source)
                links.append(link)
        yield
    finally:
        for link in links:
            if _is_within(link, home) and link.is_symlink():
                link.unlink()


def _is_within(link: Path, home: Path) -> bool:
    """A step can put a link of its own on the way."""
    return Path(os.path.realpath(link.parent)).is_relative_to(home)
