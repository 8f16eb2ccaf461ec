"""Reading the log of a GitLab job, a line at a time."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timezone
from typing import BinaryIO

from msgspec import Struct, field

from tfci.logs.installed import Installed
from tfci.logs.step_failure import StepFailure
from tfci.providers.logged_job import LONGEST_LINE, StepOutput, lines_of, text_of
from tfci.util.errors import UsageError
from tfci.util.plain_text import with_escapes, without_codes

SCRIPT, AFTER_SCRIPT = "script", "after_script"
COLLAPSED = " # collapsed multi-line command"
MAX_COMMANDS = 10_000
LONGEST_COMMAND = 1000  # as far as it is compared
_KEPT_OF_THE_RUNNER = 1 << 20

_PREFIX = re.compile(rb"(?:\xef\xbb\xbf)?(?:\d{4}-\d\d-\d\dT[\d:.]+Z [0-9a-f]{2}[OE]([ +]))?")
_SECTION = re.compile(rb"section_(start|end):(\d{1,10}):([\w.-]+)(?:\[[^\]\n]*\])?\r?\n?")
_CODES = rb"(?:\x1b\[[0-9;]*[mK])*"
_ECHO, _END_OF_ECHO = b"\x1b[32;1m$ ", b"\x1b[0;m"
_IN_THE_MARGIN = re.compile(rb"\d\d:\d\d\s*")  # a section's duration, as a page shows it
# The runner's sections after its first, with their headings. A copy from the page has only those.
_STAGES = {
    b"step_script": (SCRIPT, rb'Executing "step_script" stage of the job script'),
    b"after_script": (AFTER_SCRIPT, rb"Running after_script"),
    b"archive_cache": ("passed", rb"Saving cache for successful job"),
    b"upload_artifacts_on_success": ("passed", rb"Uploading artifacts for successful job"),
    b"step_release": ("passed", rb'Executing "step_release" stage of the job script'),
    b"archive_cache_on_failure": ("", rb"Saving cache for failed job"),
    b"upload_artifacts_on_failure": ("", rb"Uploading artifacts for failed job"),
    b"cleanup_file_variables": (
        "",
        rb"Cleaning up (?:project directory and )?file based variables",
    ),
}
_HEADING = re.compile(rb"(?:%b)\s*" % b"|".join(b"(%b)" % each for _, each in _STAGES.values()))
_ENDING = re.compile(rb"%b(Job succeeded|ERROR: Job failed\b.*?)%b\s*" % (_CODES, _CODES))


class JobLog(Struct):
    is_coloured: bool  # if not, a line of output can look like a command
    started: str | None = None
    of_the_runner: str = ""  # what it said outside the scripts
    commands: dict[str, list[str]] = {}  # by script
    last_output: StepFailure | None = None  # of the script's last command, in case that failed
    installed: Installed = field(default_factory=Installed)
    script_passed: bool = False
    ending: str = ""


def is_a_runners_log(head: bytes) -> bool:
    marks = (b"Running with gitlab-runner ", b":prepare_executor", b"Using Docker executor with")
    return any(mark in head for mark in marks)


def read_job(file: BinaryIO, head: bytes) -> JobLog:
    with closing(StepOutput.temporary()) as output:
        reader = _Reader(JobLog(b"\x1b[3" in head or b"^[[3" in head), output)
        has_sections = _SECTION.search(head) is not None
        for line in _whole_lines(file):
            if b"^[" in line:
                line = os.fsencode(with_escapes(os.fsdecode(line))).replace(b"^M", b"\r")
            if has_sections:
                reader.feed_marked(line)
            else:
                reader.feed_unmarked(line)
        return reader.finish()


def _whole_lines(file: BinaryIO) -> Iterator[bytes]:
    """A + after a line's time and stream says that it goes on with the line before."""
    held = b""
    for line in lines_of(file):
        prefix = _PREFIX.match(line)
        assert prefix
        if prefix[1] == b"+" and len(held) < LONGEST_LINE:
            held = held.removesuffix(b"\n").removesuffix(b"\r") + b"\r" * held.endswith(b"\r\n")
            held += line[prefix.end() :]
        else:
            yield held
            held = line[prefix.end() :]
    yield held


def as_logged(lines: Iterator[bytes]) -> Iterator[bytes | None]:
    for line in lines:
        line = _SECTION.sub(b"", line) if b"section_" in line else line
        yield None if _ECHO in line else line


class _Reader:
    def __init__(self, log: JobLog, output: StepOutput) -> None:
        self._log, self._output = log, output
        self._script = ""  # the one that is running
        self._said = bytearray()
        self._in_an_echo = self._follows_a_heading = False

    def feed_marked(self, line: bytes) -> None:
        at = 0
        for mark in _SECTION.finditer(line) if b"section_" in line else ():
            self._take(line[at : mark.start()])
            at, stage = mark.end(), _STAGES.get(mark[3])
            if self._log.started is None:
                time = datetime.fromtimestamp(int(mark[2]), timezone.utc)
                self._log.started = time.strftime("%Y-%m-%dT%H:%M:%SZ")
            if stage:
                self._enter(stage[0] if mark[1] == b"start" else "")
        self._take(line[at:])

    def feed_unmarked(self, line: bytes) -> None:
        plain = re.sub(_CODES, b"", line) if b"\x1b" in line else line
        if heading := _HEADING.fullmatch(plain):
            self._enter([*_STAGES.values()][(heading.lastindex or 1) - 1][0])
        elif not (self._follows_a_heading and _IN_THE_MARGIN.fullmatch(plain)):
            self._take(line)
        self._follows_a_heading = heading is not None

    def _enter(self, stage: str) -> None:
        log = self._log
        if self._script == SCRIPT and log.commands.get(SCRIPT):
            log.last_output = self._output.failure(None, log.started)
        self._output.empty_into(log.installed)
        log.script_passed |= stage == "passed"
        self._script = stage if stage in (SCRIPT, AFTER_SCRIPT) else ""

    def _take(self, line: bytes) -> None:
        log = self._log
        if b"Job " in line and (ending := _ENDING.fullmatch(line[:1000])):
            log.ending = text_of(ending[1]).strip()
        elif self._in_an_echo:
            self._in_an_echo = _END_OF_ECHO not in line
        elif self._script and (_ECHO in line if log.is_coloured else line.startswith(b"$ ")):
            self._begin_command(line.partition(_ECHO if log.is_coloured else b"$ ")[2])
        elif self._script and log.commands.get(self._script):
            self._output.write(line)
            if log.ending and re.sub(_CODES, b"", line).strip():  # the script had printed that
                log.ending = ""
        elif len(self._said) < _KEPT_OF_THE_RUNNER:
            self._said += line

    def _begin_command(self, echo: bytes) -> None:
        commands = self._log.commands.setdefault(self._script, [])
        if len(commands) >= MAX_COMMANDS:
            raise UsageError(
                f"that log has over {MAX_COMMANDS} commands", "give the raw log of one job."
            )
        self._in_an_echo = self._log.is_coloured and _END_OF_ECHO not in echo
        command = without_codes(text_of(echo[: 8 * LONGEST_COMMAND])).strip()[:LONGEST_COMMAND]
        commands.append(command + COLLAPSED * self._in_an_echo)
        self._log.ending = ""
        self._output.empty_into(self._log.installed)

    def finish(self) -> JobLog:
        self._enter("")
        said = without_codes(text_of(bytes(self._said)))
        self._log.of_the_runner = re.sub(r"\r\n?", "\n", said)
        return self._log
