"""Paths as text, and moving one machine's paths within values to another's."""

import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from pathlib import PurePosixPath


def stays_within(name: str) -> bool:
    """Whether a path, as it is written, cannot leave the folder that it is relative to."""
    return not name.startswith("/") and ".." not in PurePosixPath(name).parts


@dataclass(frozen=True, kw_only=True)
class Paths:
    """What an env file can build a value from. An empty field is unknown."""

    checkout: str = ""
    home: str = ""
    search: str = ""  # the caller's PATH

    def move(self, text: str, to: "Paths") -> str:
        pairs = reversed(list(zip(astuple(self), astuple(to), strict=True)))
        moves = {old: new for old, new in pairs if len(old) > 1}
        if not moves:
            return text
        longest_first = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
        # Whole paths only, also right after an option such as -I or a file:// scheme.
        start = r"(?:(?<![\w./-])|(?<=file://)|(?<=(?<![\w-])-[A-Za-z]))"
        return re.sub(rf"{start}(?:{longest_first})(?![\w.-])", lambda at: moves[at[0]], text)

    def move_all(self, variables: Mapping[str, str], to: "Paths") -> dict[str, str]:
        return {name: self.move(value, to) for name, value in variables.items()}


# Values that are moved here compare equal across machines.
ANYWHERE = Paths(checkout="<checkout>", home="<home>", search="<PATH>")
