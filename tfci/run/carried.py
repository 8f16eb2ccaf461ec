"""The variables that a step leaves in $TFCI_ENV_FILE for the later ones."""

import os
import re
from pathlib import Path

from tfci.config.fields import MAX_VALUE_KB
from tfci.config.settings import ENV_FILE_VARIABLE
from tfci.model.configured import VARIABLE_NAME
from tfci.util import files
from tfci.util.errors import UsageError

_ENTRY = re.compile(rf"({VARIABLE_NAME})(=|<<)(.*)", re.DOTALL)


def make_empty(file: Path) -> None:
    if _is_in_place(file.parent):
        files.remove(file)
        file.touch(exist_ok=False)


def read_carried(file: Path, step: str) -> dict[str, str]:
    if not os.path.lexists(file):
        return {}
    try:
        if not (_is_in_place(file) and file.is_file()):
            raise ValueError("it is no longer a plain file")
        if file.stat().st_size > MAX_VALUE_KB * 1000:
            raise ValueError(f"it has more than {MAX_VALUE_KB} kB")
        return _parse(file.read_text(encoding="utf-8-sig", errors="surrogateescape"))
    except ValueError as problem:
        raise UsageError(
            f"cannot read what step '{step}' wrote to ${ENV_FILE_VARIABLE}: {problem}",
            "append lines of NAME=VALUE. For several lines, write NAME<<END, the lines, and END.",
        ) from None


def _is_in_place(path: Path) -> bool:
    """A step could link either of its last two parts to any file of this machine."""
    return not path.is_symlink() and not path.parent.is_symlink()


def _parse(text: str) -> dict[str, str]:
    """Its errors quote nothing, since a line may be part of a secret."""
    found, lines = {}, enumerate(text.split("\n"), start=1)
    if "\0" in text:
        raise ValueError("it has NUL bytes, as UTF-16 text does")
    for number, line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if not (entry := _ENTRY.fullmatch(line)):
            raise ValueError(f"line {number} is not NAME=VALUE")
        name, sign, value = entry.groups()
        if sign == "<<":
            body = []
            for _, each in lines:
                if each == value:
                    break
                body.append(each)
            else:
                raise ValueError(f"the value that starts in line {number} has no end")
            value = "\n".join(body)
        found[name] = value
    return found
