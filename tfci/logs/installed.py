"""What a step's output says about the packages and programs that it got."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from msgspec import Struct

from tfci.logs.long_logs import blocks_of

MAX_PACKAGES = 10_000
_NAME, _VERSION = rb"([A-Za-z0-9][\w.-]{0,99})", rb"(\d[\w.!+]{0,99})"
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_BY_PIP = re.compile(rb"Successfully installed ([^\n]+)")
_ONE_BY_ONE = tuple(
    re.compile(each)
    for each in (
        rb"Requirement already satisfied: %b[^\n]{0,1000}\(%b\)\r?\n" % (_NAME, _VERSION),
        rb"\n \+ %b==%b" % (_NAME, _VERSION),  # uv
        rb" Installing %b \(%b\)" % (_NAME, _VERSION),  # Poetry
    )
)
# Each starts with plain text, which makes it quick to look for.
_PROGRAMS = [
    (name, re.compile(pattern))
    for name, pattern in (
        ("apt", rb"Reading package lists()"),
        ("pip", rb"Requirement already satisfied: pip in \S+ \(%b\)" % _VERSION),
        ("pip", rb"You are using pip version (\d[\d.]*\d)"),
        ("pip", rb"A new release of pip (?:is )?available: %b" % _VERSION),
        ("python", rb"Using CPython (\d+\.\d+\.\d+)"),
        ("bazel", rb"/release/bazel-(\d+\.\d+\.\d+)-linux"),
    )
]


class Installed(Struct):
    packages: dict[str, str] = {}  # the last version of each Python package
    programs: dict[str, str] = {}  # the first version of each, which may be empty

    def read(self, output: BinaryIO) -> None:
        for block in blocks_of(output):
            block = b"\n" + _COLOUR.sub(b"", block)
            for _, name, version in sorted(_packages_in(block)):
                if len(self.packages) < MAX_PACKAGES:
                    self.packages[re.sub(r"[-_.]+", "-", name.decode()).lower()] = version.decode()
            for program, pattern in _PROGRAMS:
                if program not in self.programs and (found := pattern.search(block)):
                    self.programs[program] = found[1].decode()


def _packages_in(block: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    for line in _BY_PIP.finditer(block):
        words = (re.fullmatch(b"%b-%b" % (_NAME, _VERSION), word) for word in line[1].split())
        yield from ((line.start(), each[1], each[2]) for each in words if each)
    for pattern in _ONE_BY_ONE:
        yield from ((each.start(), each[1], each[2]) for each in pattern.finditer(block))
