"""What env files did, read from trace.bash's report: each read and write, with its place."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tfci.config.bash import LOADER, TRACER, Evaluation
from tfci.config.project import Env, Project
from tfci.model.configured import Assignment

_FIELD_COUNTS = {"next": 0, "copy": 2, "run": 3, "is": 2, "unset": 1, "final": 2, "end": 0}
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_ASSIGNED = re.compile(r"(?<!\S)(\w+)(\+?)=")
_FALLBACK = re.compile(r"\$\{(\w+):?(?:(-\})|[-=])")
_EXPANSION = re.compile(r"\\.|\$\{?[#!]?([A-Za-z_]\w*)")


class Write(Struct, frozen=True):
    name: str
    value: str | None
    previous: str | None
    # `extend` builds on the variable's own value; `fallback` applies only if it has none.
    kind: Literal["set", "extend", "fallback"]


class Command(Struct, frozen=True):
    position: int  # of its env among those loaded; 0 is ci_default
    env: Env
    file: str
    line: int
    reads: dict[str, str | None]  # the value that it saw for each
    writes: list[Write] = []

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    def assignment(self, write: Write) -> Assignment:
        return Assignment(env=self.env.name, file=self.file, line=self.line, value=write.value)


class Trace(Struct):
    commands: list[Command] = []
    exported: dict[str, str] = {}
    output: str = ""
    position: int = -1  # of the last env that started
    complete: bool = False

    def writes(self) -> Iterator[tuple[Command, Write]]:
        return ((command, write) for command in self.commands for write in command.writes)


def variables_read(shell_text: str) -> list[str]:
    """The names that a piece of shell expands."""
    live = _QUOTED.sub(lambda quoted: quoted[0] if quoted[0][0] == '"' else "", shell_text)
    return list(dict.fromkeys(filter(None, _EXPANSION.findall(live))))


def read_trace(
    evaluation: Evaluation, envs: Sequence[Env], project: Project, environment: Mapping[str, str]
) -> Trace:
    trace = Trace()
    values: dict[str, str | None] = dict(environment)
    files = _Files(project)
    text = ""
    for kind, fields in _reports(evaluation.trace):
        if kind == "next":
            trace.position += 1
        elif kind == "copy":
            files.originals[fields[0]] = fields[1]
        elif kind == "run":
            file, line, text = fields
            reads = {name: values.get(name) for name in variables_read(text)}
            place = files.place(file, int(line), text)
            trace.commands.append(Command(trace.position, envs[trace.position], *place, reads))
        elif kind in ("is", "unset"):
            name, value = fields[0], fields[1] if kind == "is" else None
            _note_value(trace.commands[-1], text, name, values.get(name), value)
            values[name] = value
        elif kind == "final" and not fields[0].startswith("__tfci_"):
            trace.exported[fields[0]] = fields[1]
        elif kind == "end":
            trace.complete = True
    trace.output = files.rename_in(evaluation.output)
    return trace


def _reports(text: str) -> Iterator[tuple[str, list[str]]]:
    fields = text.split("\0")[:-1]
    start = 0
    while start < len(fields) and fields[start] in _FIELD_COUNTS:
        end = start + 1 + _FIELD_COUNTS[fields[start]]
        if end <= len(fields):
            yield fields[start], fields[start + 1 : end]
        start = end


def _note_value(
    command: Command, text: str, name: str, previous: str | None, value: str | None
) -> None:
    if value is None and previous is None:
        return
    bare = _QUOTED.sub("", text)
    assigns = next((each for each in _ASSIGNED.finditer(bare) if each[1] == name), None)
    exports = bare.split()[:1] == ["export"] and name in bare.split()[1:]
    fallbacks = [is_empty for each, is_empty in _FALLBACK.findall(text) if each == name]
    if not (assigns or exports or value != previous):
        return
    if any(write.name == name for write in command.writes):
        return
    kind: Literal["set", "extend", "fallback"] = "set"
    if fallbacks and not any(fallbacks):
        kind = "fallback"
    elif name in command.reads or (assigns and assigns[2]):
        kind = "extend"
    command.writes.append(Write(name, value, previous, kind))


class _Files:
    """Turns the places that bash reports into the ones that the author would look at."""

    def __init__(self, project: Project) -> None:
        self.originals: dict[str, str] = {}
        self._project = project
        self._seen: dict[str, tuple[str, list[str]]] = {}

    def place(self, reported: str, line: int, text: str) -> tuple[str, int]:
        name, lines = self._open(reported)
        # For a command of several lines, bash may give the last.
        if start := re.match(r"(?:export )?(\w+\+?=)", text):
            earlier = range(min(line, len(lines)), 0, -1)
            line = next((n for n in earlier if start[1] in lines[n - 1]), line)
        return name, line

    def _open(self, reported: str) -> tuple[str, list[str]]:
        if reported not in self._seen:
            original = self.originals.get(reported, reported)
            path = Path(os.path.normpath(self._project.root / original))
            lines = os.fsdecode(path.read_bytes()).splitlines() if path.is_file() else []
            self._seen[reported] = self._project.display(path), lines
        return self._seen[reported]

    def rename_in(self, output: str) -> str:
        for copy, original in self.originals.items():
            output = output.replace(copy, original)
        own = "|".join(re.escape(str(path)) for path in (TRACER, LOADER))
        return re.sub(rf"(?m)^({own}): line \d+: ", "", output)
