"""Timing commands side by side, so that a busy moment of the machine hits each of them alike."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

from support.project import Project, base_environment, remove_sandboxes

# A small process in between, since a child's peak memory starts at that of its parent.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(pid, 0)
print([time.perf_counter() - start, usage.ru_maxrss * 1024, status, sum(usage[:2])])
"""


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    folder: Path
    env: Mapping[str, str]
    before: Callable[[], object] = lambda: None  # not timed


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: float  # MB, of the largest process
    cpu: float = 0  # seconds, of all its processes

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.memory:.0f} MB"


def cost_of(command: Command) -> Cost:
    command.before()
    launcher = [sys.executable, "-I", "-S", "-c", _LAUNCHER, *command.words]
    done = subprocess.run(
        launcher, cwd=command.folder, env=command.env, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode or (report := json.loads(done.stdout))[2]:
        sys.exit(f"{command.words} failed:\n{done.stderr.decode()}")
    return Cost(report[0], report[1] / 1e6, report[3])


def side_by_side(rounds: int, *commands: Command) -> list[Cost]:
    """The median of each, after one round that does not count."""
    _, *table = ([cost_of(each) for each in commands] for _ in range(rounds + 1))
    return [
        Cost(*map(median, zip(*map(astuple, column), strict=True)))
        for column in zip(*table, strict=True)
    ]


@contextmanager
def new_project() -> Iterator[Project]:
    """With a HOME and a cache of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        project = Project(top / "project", base_environment(top, top / "cache"))
        try:
            yield project.write({"ci/jobs.yaml": ""})
        finally:
            remove_sandboxes(project)
