"""Reading the log of a GitHub Actions job, or of a whole run, a line at a time."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from typing import BinaryIO

from msgspec import Struct, field

from tfci.logs.installed import Installed
from tfci.logs.step_failure import StepFailure
from tfci.model.record import parse_time
from tfci.providers.logged_job import StepOutput, lines_of, text_of
from tfci.util.errors import UsageError
from tfci.util.plain_text import with_escapes, without_codes

MAX_STEPS = 1000  # in a job
MAX_KEPT_MB = 64  # of scripts, variables and actions' output
_LONGEST_HEADER = 1 << 20
_KEPT_OF_AN_ACTION, _KEPT_OF_A_SCRIPT = 1 << 20, 1 << 12

_BOM = rb"(?:\xef\xbb\xbf)?"
_TIME = rb"%b(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)[.\d]*Z ?" % _BOM
_PREFIX = re.compile(rb"%b()(?:%b)?" % (_BOM, _TIME))
_PREFIX_OF_GH = re.compile(rb"%b(?:([^\t]*)\t[^\t]*\t)?(?:%b)?" % (_BOM, _TIME))  # job, then step
_IS_FROM_GH = re.compile(rb"(?m)^[^\t\n]+\t[^\t\n]*\t%b" % _TIME)
_MARK = re.compile(rb"##\[([a-z-]+)[^\]]*\]")
_EXIT = re.compile(rb"##\[error\]Process completed with exit code (\d{1,5})\.")
_STOPPED = re.compile(
    rb"##\[error\]The (operation was canceled|(action|job|runner) .*(timed out|exceeded|signal))"
)
_AFTER_THE_STEPS = (
    *(b"Post job cleanup.", b"Cleaning up orphan processes", b"Evaluate and set job outputs"),
    *(b"Print service container logs", b"Stop and remove container"),
)
_ACTION = r"[\w.-]+/[\w./-]+@\S+|\.{1,2}/\S*|docker://\S+"
_IN_COLOUR = re.compile(r"\x1b\[36;1m(.*)\x1b\[0m", re.DOTALL)


class LoggedStep(Struct, kw_only=True):
    title: str  # an action's name, or a script's first line
    script: str | None = None
    shell: str = ""
    inputs: dict[str, str] = {}
    env: dict[str, str] = {}
    output: str = ""  # its start
    has_error: bool = False
    failure: StepFailure | None = None


class JobLog(Struct):
    name: str
    started: str | None = None
    preamble: str = ""
    steps: list[LoggedStep] = []
    installed: Installed = field(default_factory=Installed)
    is_whole: bool = False
    trouble: str = ""  # an error that is no step's own


def is_an_actions_log(head: bytes) -> bool:
    return b"##[group]Run " in head or b"Current runner version: " in head


def read_jobs(file: BinaryIO, head: bytes) -> Iterator[JobLog]:
    prefix_of = (_PREFIX_OF_GH if _IS_FROM_GH.search(head) else _PREFIX).match
    is_stamped, room = re.search(_TIME, head) is not None, MAX_KEPT_MB << 20
    with closing(StepOutput.temporary()) as output:
        label, reader = b"", _JobReader("", output, room)
        for line in lines_of(file):
            prefix = prefix_of(line)
            assert prefix
            job, time = prefix.groups()
            line = line[prefix.end() :]
            is_another = line.startswith(b"Current runner version") and reader.log.is_whole
            if (job and job != label) or is_another:
                yield from reader.finish()
                label, reader = job, _JobReader(text_of(job or b""), output, reader.room)
            if time and not reader.log.started:
                reader.log.started = _time(time)
            reader.feed(line, goes_on=is_stamped and not time)
        yield from reader.finish()


def _time(stamp: bytes) -> str | None:
    try:
        parse_time(text := f"{stamp.decode()}Z")
    except ValueError:
        return None
    return text


class _JobReader:
    def __init__(self, name: str, output: StepOutput, room: int) -> None:
        self.log, self.room = JobLog(name), room
        self._output = output
        self._step: LoggedStep | None = None
        self._header: list[tuple[bytes, bool]] = []
        self._header_size = 0

    def feed(self, line: bytes, *, goes_on: bool) -> None:
        """A line that `goes_on` is part of the value above it."""
        if line.startswith(b"##[group]Run ") and not goes_on:
            self._give_up_the_header()
            self._header = [(line, False)]
        elif not self._header:
            self._take(line)
        elif line.startswith(b"##[endgroup]") and not goes_on:
            self._end_header()
        else:
            self._header.append((line, goes_on))
            self._header_size += len(line)
            if self._header_size > _LONGEST_HEADER:
                self._give_up_the_header()

    def _end_header(self) -> None:
        if step := _step_of([(text_of(x).rstrip("\r\n"), on) for x, on in self._header]):
            self._end_step()
            self._keep(self._header_size)
            self.log.steps.append(step)
            self.log.is_whole, self._step, self._header = False, step, []
        self._give_up_the_header()

    def _give_up_the_header(self) -> None:
        """A step's own output can have a group whose name starts with Run."""
        lines, self._header, self._header_size = self._header, [], 0
        for line, _ in lines:
            self._take(line)

    def _take(self, line: bytes) -> None:
        if line.startswith(b"##["):
            self._take_marked(line)
        elif line.startswith(_AFTER_THE_STEPS) and self.log.steps:
            self._end_step()
            self.log.is_whole = True
        else:
            self._output.write(
                os.fsencode(with_escapes(os.fsdecode(line))) if b"^[" in line else line
            )

    def _take_marked(self, line: bytes) -> None:
        mark, step = _MARK.match(line), self._step
        if step and (ending := _EXIT.match(line)):
            step.failure = self._output.failure(int(ending[1]), self.log.started)
            self._end_step()
        elif _STOPPED.match(line) or (mark and mark[1] == b"error" and not step):
            if not (_EXIT.match(line) and self.log.steps and self.log.steps[-1].failure):
                self.log.trouble = self.log.trouble or text_of(line[9:300]).strip()
        elif mark and mark[1] in (b"error", b"warning", b"notice", b"group", b"command"):
            self._take(b" " + line[mark.end() :] if line.count(b"##[") > 1 else line[mark.end() :])
            if step and mark[1] == b"error":
                step.has_error = True

    def _end_step(self) -> None:
        step, self._step = self._step, None
        size = _KEPT_OF_A_SCRIPT if step and step.script is not None else _KEPT_OF_AN_ACTION
        if step or not self.log.steps:
            text = without_codes(self._output.start(size)).replace("\r\n", "\n")
            self._keep(len(text))
            if step:
                step.output = text
            else:
                self.log.preamble = text
        self._output.empty_into(self.log.installed)

    def _keep(self, size: int) -> None:
        self.room -= size
        if self.room < 0 or len(self.log.steps) >= MAX_STEPS:
            raise UsageError(
                f"that log has over {MAX_STEPS} steps in a job, "
                f"or over {MAX_KEPT_MB} MB of scripts, variables and actions' output",
                "give the log of one job.",
            )

    def finish(self) -> Iterator[JobLog]:
        self._give_up_the_header()
        self._end_step()
        log = self.log
        named = re.search(r"(?m)^Complete job name: (.+)", log.preamble)
        log.name = named[1] if named else log.name
        if log.steps or log.trouble:
            yield log


def _step_of(header: list[tuple[str, bool]]) -> LoggedStep | None:
    title, body = header[0][0].removeprefix("##[group]Run "), header[1:]
    lines = [line for line, _ in body]
    for number, (line, goes_on) in enumerate(body):
        is_shell = re.fullmatch(r"shell: .*\{0\}.*", line) and not goes_on
        if is_shell and lines[number + 1 : number + 2] in ([], ["env:"]):
            script = "\n".join(map(_plain, lines[:number]))
            env = _tables(body[number + 1 :]).get("env", {})
            return LoggedStep(title=title, script=script, shell=line[7:], env=env)
    if re.fullmatch(_ACTION, title) and lines[:1] in ([], ["with:"], ["env:"]):
        tables = _tables(body)
        return LoggedStep(title=title, inputs=tables.get("with", {}), env=tables.get("env", {}))
    return None


def _plain(line: str) -> str:
    if line.startswith("^[[36;1m") and line.endswith("^[[0m"):
        return line[8:-5]
    return coloured[1] if (coloured := _IN_COLOUR.fullmatch(line)) else line


def _tables(body: list[tuple[str, bool]]) -> dict[str, dict[str, str]]:
    tables: dict[str, dict[str, list[str]]] = {}
    table: dict[str, list[str]] = {}
    value: list[str] = []
    for line, goes_on in body:
        if line in ("with:", "env:") and not goes_on:
            table = tables.setdefault(line[:-1], {})
        elif not goes_on and (entry := re.fullmatch(r"  ([\w.-]+):(?: (.*))?", line, re.DOTALL)):
            value = table[entry[1]] = [entry[2] or ""]
        else:
            value.append(line)
    return {key: {n: "\n".join(v) for n, v in its.items()} for key, its in tables.items()}


_COMMAND = re.compile(rb"\s*::([a-z-]+)(?: [^\n]*?)?::")
_UNSHOWN = (
    *(b"endgroup", b"debug", b"add-mask", b"add-matcher", b"remove-matcher", b"echo"),
    *(b"set-output", b"save-state"),
)


def as_logged(lines: Iterator[bytes]) -> Iterator[bytes]:
    """The runner takes its commands out of a step's output, and shows the text of some."""
    for line in lines:
        command = _COMMAND.match(line) or _MARK.match(line)
        if command and command[1] in (b"error", b"warning", b"notice", b"group"):
            text = line[command.end() :].replace(b"%0A", b"\n").replace(b"%0D", b"\r")
            yield text.replace(b"%25", b"%")
        elif not (command and command[1] in _UNSHOWN):
            yield line
