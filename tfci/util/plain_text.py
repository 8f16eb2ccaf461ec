"""Users' text, made safe to print: it steers no terminal and no CI service."""

import os
import re
import shlex

_TERMINAL_CODES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*\x07|[()][0-9A-B])")
# Colours, and single characters, with those that turn the direction of writing. No more goes, since
# a longer code could hide a part of a command from someone who is asked for consent.
_CONTROL = re.compile(
    "\x1b\\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)
# GitHub obeys :: at a line's start. It, Azure and TeamCity obey ## anywhere.
_COMMAND_ANYWHERE = re.compile(r"(?<=#)#(?=(vso|teamcity)?\[)")
_COMMAND_AT_THE_START = re.compile(r"(?m)^(?=[^\S\n]*::)")
_LONGEST_LINE = 1 << 16


def without_codes(text: str) -> str:
    return _TERMINAL_CODES.sub("", text)


def with_escapes(text: str) -> str:
    """Newer releases of gh write the ESC of a colour as ^[."""
    return re.sub(r"\^\[(?=\[[0-9;]*[mK])", "\x1b", text)


def without_controls(text: str) -> str:
    return text if text.isascii() and text.isprintable() else _CONTROL.sub("", text)


def without_commands(lines: str) -> str:
    """For whole lines that have no controls."""
    if "##" in lines:
        lines = _COMMAND_ANYWHERE.sub(" #", lines)
    return _COMMAND_AT_THE_START.sub("| ", lines) if "::" in lines else lines


def json_without_commands(text: str) -> str:
    """It means the same. No line of JSON starts with a colon."""
    return _COMMAND_ANYWHERE.sub(r"\\u0023", text) if "##" in text else text


class PlainStream:
    """A log that arrives in pieces, without controls and commands. It holds back a line's start."""

    def __init__(self) -> None:
        self._held = b""

    def feed(self, chunk: bytes, *, last: bool = False) -> bytes:
        data = (self._held + chunk).replace(b"\r\n", b"\n")
        lines, newline, self._held = data.rpartition(b"\n")
        if self._held and (last or len(self._held) > _LONGEST_LINE):
            lines, newline, self._held = data, b"\n", b""
        text = os.fsdecode(lines + newline).replace("\r", "\n")
        return os.fsencode(without_commands(without_controls(text)))


def assignment(name: str, value: str) -> str:
    """A line that bash reads back as it was."""
    if value.isprintable():
        return f"{name}=" + _COMMAND_ANYWHERE.sub("''#", shlex.quote(value))
    escaped = os.fsencode(value).decode("latin-1").encode("unicode_escape").decode()
    return "{}=$'{}'".format(name, _COMMAND_ANYWHERE.sub(r"\\x23", escaped.replace("'", r"\'")))
