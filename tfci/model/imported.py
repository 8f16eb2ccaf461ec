"""What a Plan has if it was made from the log of a CI service's own job."""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

# What tfci puts into one of the service's variables. `file` is one that nothing reads.
Role = Literal["commit", "env_file", "path_file", "file", "event_file"]

SET_UP = "tfci-set-up"  # the program that does the work of the service's own steps
SERVICE_FOLDER = r"(/(?!\.\.?(/|$))[\w.@+~-]{1,255}){1,30}"


class Imported(Struct, frozen=True, kw_only=True):
    service: str  # as people call it
    workspace: str  # where steps start; it is the checkout, or a folder above that
    checkout: str
    home: str | None = None  # None is root's, in the image
    folders: tuple[str, ...] = ()  # those of the service's machine that steps can write in
    roles: dict[str, Role] = {}  # by variable
    as_root: bool = False
    apt_image: str | None = None  # one that is like the service's machine
    aliases: tuple[str, ...] = ()  # further host names of its services
    unmatched: tuple[str, ...] = ()  # what the job had, and its replay lacks

    def given(self, variables: Collection[str]) -> "Imported":
        """Once the user has set these."""
        answered = tuple(f"the value of {name}," for name in variables)
        return replace(
            self, unmatched=tuple(x for x in self.unmatched if not x.startswith(answered))
        )


def unknown_value(name: str, why: str) -> str:
    return f"the value of {name}, {why}; --set {name}=VALUE gives it"
