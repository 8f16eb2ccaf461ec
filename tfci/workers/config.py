"""workers.yaml: the machines that the user can reach."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from tfci.config import yaml_nodes
from tfci.util.errors import UsageError, did_you_mean
from tfci.util.folders import user_folder

SSH_SCHEME = "ssh://"
_KEYS = ("ssh", "slurm", "command")
# With these, sbatch would not start one job that tfci can follow.
_NOT_FOR_SBATCH = r"--(array|clusters?|dependency|test-only|wait|wrap)(=.*)?|-[adMW].*"


class WorkerConfig(Struct, frozen=True):
    name: str
    ssh: tuple[str, ...] = ()  # the arguments of ssh; none for this machine
    slurm: tuple[str, ...] | None = None  # the options of sbatch
    command: str | None = None  # for bash, to start a tfci that is there already


def workers_file() -> Path:
    return user_folder("XDG_CONFIG_HOME", ".config") / "workers.yaml"


def configured_workers() -> dict[str, WorkerConfig]:
    path = workers_file()
    root = yaml_nodes.load(path, str(path)) if path.exists() else None
    return {name: _worker(name, node) for name, node in (root.mapping() if root else {}).items()}


def find_worker(name: str) -> WorkerConfig:
    if name.startswith(SSH_SCHEME):
        if not re.fullmatch(r"([^\s/@:-][^\s/@:]*@)?[^\s/@-][^\s/@]*", name[len(SSH_SCHEME) :]):
            raise UsageError(f"--on: '{name}' is not a host", "write ssh://[USER@]HOST[:PORT].")
        return WorkerConfig(name, ssh=(name,))
    workers = configured_workers()
    if name not in workers:
        known = f"It has {', '.join(workers)}. " if workers else ""
        raise UsageError(
            f"--on: {workers_file()} has no worker '{name}'",
            f"{did_you_mean(name, workers)}{known}Add `NAME: {{ssh: USER@HOST}}` there, "
            "or give --on ssh://USER@HOST.",
        )
    return workers[name]


def workers_by_label(given: Iterable[str]) -> dict[str | None, WorkerConfig]:
    """Each is LABEL=WORKER, or a worker for all other cells."""
    chosen: dict[str | None, WorkerConfig] = {}
    for text in given:
        label, _, name = text.rpartition("=")
        if chosen.setdefault(label or None, worker := find_worker(name)) != worker:
            cells = f"the cells of '{label}'" if label else "the same cells"
            raise UsageError(
                f"--on names two workers for {cells}",
                "give each worker its own runner label, as in --on LABEL=WORKER.",
            )
    return chosen


def _worker(name: str, node: yaml_nodes.Node) -> WorkerConfig:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise node.error(f"'{name}' cannot name a worker", "use letters, digits, _, . and -.")
    keys = node.mapping(_KEYS)
    slurm = _words(keys["slurm"], may_be_empty=True) if "slurm" in keys else None
    for word in (each for each in slurm or () if re.fullmatch(_NOT_FOR_SBATCH, each)):
        raise keys["slurm"].error(
            f"tfci cannot keep track of a Slurm job with {word}",
            "give only options that ask for resources.",
        )
    return WorkerConfig(
        name,
        ssh=_words(keys["ssh"]) if "ssh" in keys else (),
        slurm=slurm,
        command=keys["command"].text() if "command" in keys else None,
    )


def _words(node: yaml_nodes.Node, *, may_be_empty: bool = False) -> tuple[str, ...]:
    if node.is_list:
        return node.texts()
    try:
        return tuple(shlex.split(node.text(may_be_empty=may_be_empty)))
    except ValueError:
        raise node.error(f"{node.what} has an open quote", "write it as for a shell.") from None
