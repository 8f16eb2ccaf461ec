"""The programs that a failure's message says could not be found."""

import re
from collections.abc import Iterable

_NAME = r"([A-Za-z_][\w.+-]*)"
_NOT_FOUND = re.compile(
    rf"(?:^|: ){_NAME}: (?:command )?not found"  # shells
    rf"|No such file or directory: '{_NAME}'"  # Python
    rf"|(?:make(?:\[\d+\])?|env|xargs): ['‘]?{_NAME}['’]?: No such file"  # noqa: RUF001
    rf"|exec: \"{_NAME}\": executable file not found|spawn(?:Sync)? {_NAME} ENOENT"
    rf"|Cannot run program \"{_NAME}\"|Could not find executable {_NAME}"
)


def missing_programs(lines: Iterable[str]) -> list[str]:
    found = ("".join(groups) for line in lines for groups in _NOT_FOUND.findall(line))
    return list(dict.fromkeys(found))
