"""A project made from a dict of files, and tfci run in it as a user would run it."""

import json
import os
import re
import shlex
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

from tfci.config.pass_env import CERTIFICATES, PROXIES

REPOSITORY = Path(__file__).resolve().parents[2]
TFCI = [sys.executable, "-I", "-m", "tfci"]
TFCI_SCRIPT = f'#!/bin/sh\nexec {shlex.join(TFCI)} "$@"\n'  # for a `tfci` on PATH
WAIT_FOR_GO = "until [[ -e go ]]; do sleep 0.05; done"  # holds a step until the test makes `go`


def base_environment(home, cache):
    """Nothing of the developer's configuration, and an engine address where none answers."""
    network = {name: os.environ[name] for name in (*PROXIES, *CERTIFICATES) if name in os.environ}
    return network | {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "XDG_CACHE_HOME": str(cache),
        "DOCKER_HOST": "unix:///nonexistent/docker.sock",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_AUTHOR_NAME": "Test",
        "GIT_AUTHOR_EMAIL": "test@example.com",
        "GIT_COMMITTER_NAME": "Test",
        "GIT_COMMITTER_EMAIL": "test@example.com",
    }


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def word(self):
        """That of the last repro line."""
        return re.findall(r"(?m)^tfci repro (\S+)$", self.out + self.err)[-1]

    def refused(self, code, *fragments):
        """Whether this is one clear error that says all of `fragments`."""
        assert self.code == code, self.out + self.err
        assert "Traceback" not in self.err
        lines = self.err.splitlines()
        assert sum(line.startswith("error: ") for line in lines) == 1, self.err
        assert lines[-1].startswith("hint: "), self.err
        for fragment in fragments:
            assert fragment in self.err, self.err
        return True


@dataclass
class Project:
    root: Path
    env: dict
    launcher: tuple = ()  # a command that tfci runs under

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
            path.write_bytes(data)
            if data.startswith(b"#!"):
                path.chmod(0o755)
        return self

    def jobs(self, **jobs):
        """Writes ci/jobs.yaml. A job is a list of steps or a dict; a step a command or a dict."""
        full = {
            name: {"steps": job} if isinstance(job, list) else job for name, job in jobs.items()
        }
        for job in full.values():
            job["steps"] = [{"run": s} if isinstance(s, str) else s for s in job["steps"]]
        return self.write({"ci/jobs.yaml": json.dumps({"jobs": full})})

    def git(self, *arguments, stdin=None):
        command = ["git", "-c", "protocol.file.allow=always", *arguments]
        done = subprocess.run(
            command, cwd=self.root, env=self.env, input=stdin, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def commit(self, message="A commit"):
        if not (self.root / ".git").exists():
            self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", f"--message={message}")
        return self.git("rev-parse", "HEAD")

    def at(self, root):
        return Project(root, dict(self.env))

    def start(self, *arguments, program=TFCI, stdin=subprocess.DEVNULL, **env):
        merged = {name: value for name, value in (self.env | env).items() if value is not None}
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*self.launcher, *program, *arguments]
        return subprocess.Popen(command, cwd=self.root, env=merged, **pipes)

    def tfci(self, *arguments, text=None, **env):
        """`text` is its standard input."""
        stdin = subprocess.DEVNULL if text is None else subprocess.PIPE
        return finish(self.start(*arguments, stdin=stdin, **env), text)

    def repro(self, *arguments, code=1, **env):
        """The document of `tfci repro`, which must exit with `code`."""
        result = self.tfci("repro", "--json", *map(str, arguments), **env)
        assert result.code == code, result.err
        return result.json

    def export(self, destination, run="last"):
        assert self.tfci("export", run, "-o", str(destination)).code == 0
        return str(destination)

    def run(self, *arguments, code=0, **env):
        """The record of `tfci run`, which must exit with `code`."""
        result = self.tfci("run", "--json", *arguments, **env)
        assert result.code == code, result.err
        return result.json

    def output_of(self, command, *arguments, **env):
        """What a bash command prints as a step."""
        self.run(*arguments, "--", "bash", "-c", command, **env)
        return self.log()

    def log(self):
        """What the steps printed."""
        delivered = os.fsdecode((self.root / "build_output/script.log").read_bytes())
        return delivered.rpartition("\ntfci repro ")[0]

    @property
    def state(self):
        return Path(self.env["HOME"], ".local/state/tfci")

    def run_folder(self, record):
        (folder,) = self.state.glob(f"*/runs/*-{record['id']}")
        return folder


def finish(process, text=None):
    out, err = process.communicate(text and os.fsencode(text), timeout=600)
    return Result(process.returncode, os.fsdecode(out), os.fsdecode(err))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)


def command_lines():
    """Those of every process on the machine, containers included."""
    lines = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            lines.append(os.fsdecode(path.read_bytes()).replace("\0", " ").strip())
        except OSError:
            continue
    return lines


def files_containing(text, *folders):
    paths = (
        Path(parent, name) for top in folders for parent, _, names in os.walk(top) for name in names
    )
    plain = (path for path in paths if path.is_file() and not path.is_symlink())
    return [path for path in plain if text.encode() in path.read_bytes()]


def remove_sandboxes(project):
    if Path(project.env["XDG_CACHE_HOME"], "tfci/slots").exists():
        subprocess.run([*TFCI, "clean"], env=project.env, capture_output=True, check=True)
