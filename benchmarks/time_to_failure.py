"""Measures the wait from a red run's bundle to the same failure on another machine.

docs/explanation/speed.md has the results.

Usage: PYTHONPATH=tests .venv/bin/python benchmarks/time_to_failure.py [runtime] [python]
"""

import json
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from peers import ACT
from support.checkouts import copy_build, edit
from support.engine import RealEngine, any_engine
from support.programs import install
from support.project import REPOSITORY, TFCI, Project, base_environment, finish, remove_sandboxes
from support.servers import remote_executor

ROUNDS = 3
WARM_ROUNDS = 3  # within each round


@dataclass(frozen=True)
class Workload:
    ci: Project  # with one failing test
    job: str
    failure: str  # words that only the failure prints
    whole_job: str  # as a shell command, given the toolchain
    bare_test: str
    has_a_build_cache: bool


def runtime(top: Path, engine: RealEngine) -> Workload:
    ci = copy_build(top, top / "cache", "runtime", "LICENSE", "pyproject.toml", ".gitignore")
    ci.env["DOCKER_HOST"] = engine.address
    edit(ci, "runtime/core/shape_test.cc", "{2, 3, 4}) == 24", "{2, 3, 4}) == 25").commit()
    bazel, target = (
        "bazel test --config=linux_cpu --test_output=errors",
        "//runtime/core:shape_test",
    )
    whole = f"{bazel} --config=linux_cpu_pycpp_test --test_env=TFCI_PYTHON_VERSION=3.11"
    return Workload(ci, "pycpp", "== 25", whole, f"{bazel} {target}", has_a_build_cache=True)


def python(top: Path, engine: RealEngine) -> Workload:
    ci = Project(top / "wordwrap", base_environment(top, top / "cache"))
    ci.env["DOCKER_HOST"] = engine.address
    shutil.copytree(REPOSITORY / "examples/python", ci.root)
    ci.write({"tests/test_sum.py": "def test_sum(): assert 1 + 1 == 3\n"}).commit()
    assert ci.tfci("init").code == 0
    ci.commit()
    steps = ci.run("test", "--dry-run")["steps"]
    whole = "\n".join(["TFCI_OUTPUT_DIR=/tmp", *(each["run"] for each in steps)])
    bare = "python -m pytest tests/test_sum.py"
    return Workload(ci, "test", "(1 + 1) == 3", whole, bare, has_a_build_cache=False)


class Race:
    """Each way to get one workload's failure, on machines that have only a clone."""

    def __init__(self, workload: Workload, engine: RealEngine, top: Path, cache_url: str) -> None:
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self._workload, self._engine, self._top = workload, engine, top
        self._act = install(ACT, top / "act") / "act"
        ci, job = workload.ci, workload.job
        self._image = ci.run(job, code=1)["sandbox"]["image_id"]
        self._tools = ci.tfci("tools", job).out.strip()
        self._bundle = ci.export(top / "red.zip")
        if workload.has_a_build_cache:
            envs = "py311,linux_x86,public_cache_push"
            ci.run(job, "-e", envs, code=1, TFCI_REMOTE_CACHE=cache_url)
            self._cached_bundle = ci.export(top / "red-with-a-cache.zip")

    def one_round(self) -> None:
        with self._machine() as machine:
            self._cold_and_warm("the job again", machine, [*TFCI, "run", self._workload.job])
            own = [*TFCI, "repro", "--failed", machine.tfci("show", "--json").json["id"]]
            self._cold_and_warm("repro --failed of your own run", machine, own)
        for option in ((), ("--failed",)):
            name, repro = " ".join(["repro", *option]), [*TFCI, "repro", *option]
            with self._machine() as machine:
                self._cold_and_warm(name, machine, [*repro, self._bundle, "--yes"])
            for has_tools in (False, True) if self._workload.has_a_build_cache else ():
                with self._machine(has_tools=has_tools) as machine:
                    title = (
                        f"{name}, beside CI's cache, {'with the tools' if has_tools else 'cold'}"
                    )
                    # The cache is on loopback, and so takes the host's network.
                    self._time(title, machine, [*repro, self._cached_bundle, "--allow=privileges"])
        self._with_act()
        self._bare_test()

    def _with_act(self) -> None:
        """act gets the toolchain for nothing, so that it runs the same programs."""
        job = {"runs-on": "tools", "steps": [{"run": self._workload.whole_job}]}
        workflow = json.dumps({"on": "push", "name": self._workload.job, "jobs": {"test": job}})
        words = [self._act, "--pull=false", "--bind", "--reuse", "--no-cache-server"]
        words += [f"--platform=tools={self._image}", "--container-daemon-socket=-"]
        words += [f"--container-options=--init --volume={self._tools}:/opt/tools:ro"]
        words += ["--env=HOME=/tmp", "--env=USER=root"]
        with self._machine() as machine:
            machine.write({".github/workflows/ci.yml": workflow})
            machine.env["ACT_DISABLE_VERSION_CHECK"] = "1"
            self._cold_and_warm("act", machine, words)
            for each in self._engine.api.containers(filters={"ancestor": self._image}):
                if each["Names"][0].startswith("/act-"):
                    self._engine.api.remove_container(each["Id"], force=True)

    def _bare_test(self) -> None:
        with self._machine() as machine:
            start = ["docker", "run", "--detach", "--init", "--network=none", "--env=HOME=/tmp"]
            start += [f"--volume={self._tools}:/opt/tools:ro", f"--volume={machine.root}:/work"]
            start += ["--env=USER=root", "--workdir=/work", self._image, "sleep", "infinity"]
            container = finish(machine.start(program=start)).out.strip()
            try:
                words = ["docker", "exec", container, *self._workload.bare_test.split()]
                self._cold_and_warm("the bare test", machine, words)
            finally:
                self._engine.api.remove_container(container, force=True)

    def _cold_and_warm(self, name: str, machine: Project, words: Sequence[str | Path]) -> None:
        self._time(f"{name}, cold", machine, words)
        for _ in range(WARM_ROUNDS):
            self._time(f"{name}, warm", machine, words)

    def _time(self, title: str, machine: Project, words: Sequence[str | Path]) -> None:
        start = time.perf_counter()
        result = finish(machine.start(program=words))
        self.seconds[title].append(time.perf_counter() - start)
        signs = [self._workload.failure, *(["verdict: same"] if "repro" in words else [])]
        if not result.code or not all(each in result.out for each in signs):
            sys.exit(f"{title} did not end with the failure:\n{result.out}{result.err}")

    @contextmanager
    def _machine(self, *, has_tools: bool = False) -> Iterator[Project]:
        with tempfile.TemporaryDirectory(dir=self._top) as scratch:
            home = Path(scratch)
            machine = Project(home / "clone", base_environment(home, home / "cache"))
            machine.env["DOCKER_HOST"] = self._engine.address
            self._workload.ci.git("clone", "--quiet", ".", str(machine.root))
            if has_tools:
                assert machine.tfci("tools", self._workload.job).code == 0
            try:
                yield machine
            finally:
                remove_sandboxes(machine)


WORKLOADS = {each.__name__: each for each in (runtime, python)}


def measure(name: str, engine: RealEngine) -> dict[str, list[float]]:
    with tempfile.TemporaryDirectory() as scratch, remote_executor(Path(scratch)) as cache_url:
        workload = WORKLOADS[name](Path(scratch), engine)
        try:
            race = Race(workload, engine, Path(scratch), cache_url)
            for _ in range(ROUNDS):
                race.one_round()
        finally:
            remove_sandboxes(workload.ci)
    return race.seconds


if __name__ == "__main__":
    if not {*sys.argv[1:]} <= WORKLOADS.keys():
        sys.exit(f"the names are {', '.join(WORKLOADS)}")
    with any_engine() as running:
        for workload_name in sys.argv[1:] or WORKLOADS:
            for title, times in measure(workload_name, running).items():
                spread = f"{min(times):.2f} to {max(times):.2f}"
                print(f"{workload_name}: {title}: {median(times):.2f} s ({spread})", flush=True)
