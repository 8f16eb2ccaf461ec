"""Measures tfci beside the tools that do the same work. docs/explanation/speed.md has the results.

Usage: PYTHONPATH=tests .venv/bin/python benchmarks/peers.py [NAME...]
"""

import json
import random
import string
import subprocess
import sys
import venv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from support.checkouts import copy_build
from support.engine import any_engine, import_image
from support.programs import install
from support.project import TFCI, Project, remove_sandboxes
from timing import Command, Cost, new_project, side_by_side

from tfci.util.folders import Cache

ACT = {
    "name": "act",
    "version": "0.2.87",
    "build": "ha8f183a_0",
    "size": 14004262,
    "sha256": "32940eb809e17dd348468437ac96943f27384018e619afd0945db3a9b1dfe0a6",
}
NOX = "nox==2026.10.20"
ROUNDS = 11
CELLS = 40
NO_NETWORK = ("unshare", "--net")
WORKFLOW = "on: push\njobs:\n  noop:\n    runs-on: small\n    steps:\n      - run: 'true'\n"


def report(title: str, ours: Cost, theirs: Cost) -> None:
    print(f"{title}: {ours}; beside {theirs}; {ours.seconds / theirs.seconds:.2f}x", flush=True)


def tfci(project: Project, *words: str, **env: str) -> Command:
    return Command([*TFCI, *words], project.root, project.env | env)


@contextmanager
def in_docker() -> Iterator[Project]:
    with any_engine() as engine:
        programs = ["bash", "cat", "chown", "id", "mkdir", "sh", "sleep", "tail"]
        image = import_image(engine, "tfci-benchmark:small", programs)
        try:
            with new_project() as project:
                project.env |= {"DOCKER_HOST": engine.address, "TFCI_DOCKER_ENABLE": "1"}
                project.env |= {"TFCI_DOCKER_IMAGE": image, "TFCI_DOCKER_ARGS": "--network none"}
                yield project
        finally:
            engine.api.remove_image(image, force=True)


def act() -> None:
    with in_docker() as project:
        project.jobs(noop=["true"]).write({".github/workflows/ci.yml": WORKFLOW}).commit()
        words = [*NO_NETWORK, install(ACT, project.root.with_name("act")) / "act", "--pull=false"]
        words += [f"--platform=small={project.env['TFCI_DOCKER_IMAGE']}", "--network=none"]
        words += ["--no-cache-server", "--container-daemon-socket=-"]
        env = project.env | {"ACT_DISABLE_VERSION_CHECK": "1"}
        ours = [*NO_NETWORK, *TFCI, "run", "noop"]
        warm = (Command(each, project.root, env) for each in (ours, [*words, "--reuse"]))
        report("a warm no-op job; act --reuse", *side_by_side(ROUNDS, *warm))
        env |= {"TFCI_IDLE_SECONDS": "0"}  # both then make a container and remove it
        fresh = (Command(each, project.root, env) for each in (ours, words))
        report("with a new container; act", *side_by_side(ROUNDS, *fresh))


def bazel() -> None:
    with any_engine() as engine, new_project() as scratch:
        cache = Path(scratch.env["XDG_CACHE_HOME"])
        (cache / "tfci").mkdir(parents=True)
        Cache.of_user().packages.mkdir(parents=True, exist_ok=True)
        (cache / "tfci/packages").symlink_to(Cache.of_user().packages)
        project = copy_build(cache.parent, cache, "runtime", "LICENSE", "pyproject.toml")
        project.commit()
        project.env |= {"DOCKER_HOST": engine.address, "TFCI_DOCKER_ARGS": "--network none"}
        try:
            project.run("pycpp")
            (slot,) = cache.glob("tfci/slots/*/work")
            label = {"label": f"tfci.slot={slot.parent}"}
            # In the same container, with a server and an output base of its own.
            bare = ["docker", "exec", f"--workdir={project.root}", f"--env=HOME={slot}/bare"]
            bare += [engine.api.containers(filters=label)[0]["Id"], "bazel", "test"]
            bare += ["--config=linux_cpu", "--config=linux_cpu_pycpp_test"]
            commands = tfci(project, "run", "pycpp"), Command(bare, project.root, project.env)
            report("pycpp, unchanged; docker exec bazel test", *side_by_side(3 * ROUNDS, *commands))
        finally:
            remove_sandboxes(project)


def cells() -> None:
    with new_project() as project:
        names = [f"a{n}" for n in range(CELLS)]
        matrix = {"jobs": ["noop"], "axes": {"a": names}}
        jobs = {"jobs": {"noop": {"steps": [{"run": "true"}]}}, "matrices": {"m": matrix}}
        project.write({f"ci/envs/{name}": f"A={name}\n" for name in names})
        project.write({"ci/jobs.yaml": json.dumps(jobs)}).commit()
        whole, one = side_by_side(5, tfci(project, "matrix", "m"), tfci(project, "run", "noop"))
        print(f"CPU for a no-op cell: {whole.cpu / CELLS:.3f} s; for `tfci run`: {one.cpu:.3f} s")


def nox() -> None:
    with new_project() as project:
        tools = project.root.with_name("nox")
        venv.create(tools, with_pip=True)
        subprocess.run([tools / "bin/pip", "install", NOX], check=True, capture_output=True)
        project.write({"noxfile.py": "import nox\n@nox.session\ndef test(session): pass\n"})
        project.jobs(test=["true"]).commit()
        ours = tfci(project, "env", TFCI="py311,linux_x86,disk_cache,no_upload")  # and ci_default
        theirs = Command([tools / "bin/nox", "--list"], project.root, project.env)
        report("tfci env, five files; nox --list", *side_by_side(3 * ROUNDS, ours, theirs))


def git() -> None:
    with new_project() as small, new_project() as big:
        for project, count in ((small, 50), (big, 50_000)):
            project.write({f"src/{n // 100}/{n}.txt": f"{n}\n" for n in range(count)})
            project.jobs(noop=["true"]).commit()
        status = Command(["git", "status"], big.root, big.env)
        costs = side_by_side(ROUNDS, tfci(big, "run", "noop"), tfci(small, "run", "noop"), status)
        both = Cost(costs[1].seconds + costs[2].seconds, max(costs[1].memory, costs[2].memory))
        report("a no-op job in 50,000 files; in 50, plus git status", costs[0], both)


def tee() -> None:
    dice, letters = random.Random(0), string.ascii_letters + string.digits
    secrets = {f"KEY{n}_TOKEN": "".join(dice.choices(letters, k=12 + 2 * n)) for n in range(20)}
    # Python's own sources: real text, with every letter in it.
    sources = sorted(Path(random.__file__).parent.glob("*.py")) * 3
    lines = b"".join(map(Path.read_bytes, sources))[: 10**7].splitlines(keepends=True)
    for value in secrets.values():
        lines.insert(dice.randrange(len(lines) // 2), f"Key: {value}\n".encode())
    prints = "for _ in {1..100}; do cat ../ten-megabytes; done"
    with new_project() as on_the_host, in_docker() as docker:
        for where, project in (("on the host", on_the_host), ("in Docker", docker)):
            project.root.with_name("ten-megabytes").write_bytes(b"".join(lines)[: 10**7])
            env = project.jobs(loud=[prints]).env | secrets
            env["TFCI_DOCKER_ARGS"] = (
                f"--network none -v {project.root.parent}:{project.root.parent}"
            )

            def free_the_disk(project: Project = project) -> None:
                for log in project.root.parent.rglob("*.log"):
                    log.unlink()

            ours, theirs = [*TFCI, "run", "loud"], ["bash", "-c", f"{prints} | tee tee.log"]
            commands = (Command(each, project.root, env, free_the_disk) for each in (ours, theirs))
            report(f"1 GB with 20 secrets, {where}; tee", *side_by_side(3, *commands))
            free_the_disk()


PEERS: dict[str, Callable[[], None]] = {
    each.__name__: each for each in (act, bazel, cells, nox, git, tee)
}

if __name__ == "__main__":
    if not {*sys.argv[1:]} <= PEERS.keys():
        sys.exit(f"the names are {', '.join(PEERS)}")
    for name in sys.argv[1:] or PEERS:
        PEERS[name]()
