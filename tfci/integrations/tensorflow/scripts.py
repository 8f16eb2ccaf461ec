"""What the scripts of TensorFlow's ci/official need, as far as their text tells."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from tfci.config.project import Project
from tfci.model.configured import Step
from tfci.model.plan import BASE_REF

EXTRA_ENVS = "TF_ANY_EXTRA_ENV"
HOST_PROGRAMS = ("gcloud", "gsutil", "twine")

_FOLDER = "ci/official/"
_NAMES_A_SCRIPT = ("TF_ANY_SCRIPT", "TF_BISECT_SCRIPT")
_FOR_OTHER_SYSTEMS = re.compile(r"macos|windows")
_SWITCH_TEST = re.compile(r"""if \[\[ "?\$\{?(TFCI_\w+)\}?"? == "?1"? \]\];""")


class Scripts(Struct, frozen=True):
    """Those that a job's steps can reach. There are none in other projects."""

    code: dict[str, str]  # by path, without comments

    @classmethod
    def of(cls, steps: Sequence[Step], project: Project, caller: Mapping[str, str]) -> "Scripts":
        code: dict[str, str] = {}
        unread = [("", step.run) for step in steps] if project.is_upstream else []
        while unread:
            folder, text = unread.pop()
            text += "".join(f" {caller.get(name, '')}" for name in _NAMES_A_SCRIPT if name in text)
            for path in _paths_in(text, folder):
                if path not in code and os.path.isfile(project.root / path):  # noqa: PTH113
                    whole = os.fsdecode((project.root / path).read_bytes())
                    code[path] = re.sub(r"(?m)^\s*#.*", "", whole)
                    unread.append((path.rpartition("/")[0], code[path]))
        return cls(code)

    def variables(self) -> list[str]:
        """Those that any.sh and bisect.sh take from their caller."""
        return self._find(r"\bTF_(?:ANY|BISECT)_[A-Z_]+")

    def base_refs(self) -> list[str]:
        return self._find(rf"\b{BASE_REF}")

    def edit_selection(self, selection: str) -> str:
        """any.sh and bisect.sh swap the upload for caches before any env is loaded."""
        for old, new in self._find(r"\bTFCI=.*\$TFCI \| sed 's/([\w,]+)/([\w,]*)/'"):
            selection = selection.replace(old, new, 1)
        return selection

    def host_programs(self, values: Mapping[str, str]) -> tuple[str, ...]:
        """Those that a line outside `tfrun` calls, unless a switch around it is off."""
        calls = (call for code in self.code.values() for call in _host_calls(code))
        needed = {name for name, switches in calls if all(values.get(s) == "1" for s in switches)}
        return tuple(sorted(needed))

    def _find(self, pattern: str) -> list[Any]:
        return sorted({found for code in self.code.values() for found in re.findall(pattern, code)})


def _paths_in(text: str, folder: str) -> Iterator[str]:
    for word in re.findall(r"[\w./-]+\.(?:sh|bats)\b", text):
        # A word can follow a variable, as in "${BASH_SOURCE%/*}/utilities/setup.sh".
        for path in map(os.path.normpath, (f"./{word}", f"./{folder}/{word}")):
            if path.startswith(_FOLDER) and not _FOR_OTHER_SYSTEMS.search(path):
                yield path


def _host_calls(code: str) -> Iterator[tuple[str, list[str]]]:
    """Each call, with the switches of the `if`s around it."""
    around: list[str | None] = []
    for line in map(str.strip, code.splitlines()):
        first = re.split(r"[\s;]", line)[0]
        if first in ("elif", "else", "fi"):
            around = around[:-1]
        if first in ("if", "elif", "else") and not re.search(r";\s*fi$", line):
            switch = _SWITCH_TEST.search(line)
            around.append(switch[1] if switch else None)
        elif first in HOST_PROGRAMS:
            yield first, list(filter(None, around))
