"""Paths as text, and moving one machine's paths within values to another's."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from msgspec import Struct


def stays_within(name: str) -> bool:
    """Whether a path, as it is written, cannot leave the folder that it is relative to."""
    return not name.startswith("/") and ".." not in PurePosixPath(name).parts


def has_stars_in_a_name(glob: PurePosixPath) -> bool:
    """pathlib takes ** only as a whole part."""
    return any("**" in part and part != "**" for part in glob.parts)


def globs_without_a_file(globs: Iterable[str], names: Collection[str]) -> list[str]:
    """A file counts for a glob that matches it or a folder above it. `**` alone asks for none."""
    asked = (glob for glob in globs if glob != "**")
    return [
        g for g in asked if not any(_covers(PurePosixPath(g).parts, n.split("/")) for n in names)
    ]


def _covers(glob: Sequence[str], name: Sequence[str]) -> bool:
    if not glob or not name:
        return not glob
    if glob[0] == "**":
        return any(_covers(glob[1:], name[start:]) for start in range(len(name)))
    return fnmatchcase(name[0], glob[0]) and _covers(glob[1:], name[1:])


class Paths(Struct, frozen=True, kw_only=True):
    """What an env file can build a value from. An empty field is unknown."""

    checkout: str = ""
    home: str = ""
    search: str = ""  # the caller's PATH

    def move(self, text: str, to: "Paths") -> str:
        pairs = [(self.home, to.home), (self.checkout, to.checkout)]
        moves = {old: new for old, new in pairs if len(old) > 1}
        if not moves:
            return text
        longest_first = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
        # Whole paths only, also right after an option such as -I or a file:// scheme.
        start = r"(?:(?<![\w./-])|(?<=file://)|(?<=(?<![\w-])-[A-Za-z]))"
        return re.sub(rf"{start}(?:{longest_first})(?![\w.-])", lambda at: moves[at[0]], text)

    def move_all(self, variables: Mapping[str, str], to: "Paths") -> dict[str, str]:
        moved = {name: self.move(value, to) for name, value in variables.items()}
        # Elsewhere, an equal list of folders is more likely to be meant as written.
        if self.search and "PATH" in variables:
            pieces = variables["PATH"].split(self.search)
            moved["PATH"] = to.search.join(self.move(piece, to) for piece in pieces)
        return moved


# Values that are moved here compare equal across machines.
ANYWHERE = Paths(checkout="<checkout>", home="<home>", search="<PATH>")
