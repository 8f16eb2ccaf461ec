"""Measures what a worker adds to a warm no-op job. docs/reference/workers.md has the results.

Usage, as root: PYTHONPATH=tests .venv/bin/python benchmarks/workers.py
"""

import itertools
import time

from support.cluster import Cluster, running_cluster
from support.project import TFCI
from timing import Command, new_project, side_by_side

ROUNDS = 11


def measure(cluster: Cluster, count: int) -> None:
    with new_project() as project:
        project.write({f"src/{n // 100}/{n}.txt": f"{n}\n" for n in range(count)})
        cluster.set_up(project, box={}).jobs(noop=["true"]).commit()
        project.run("noop", "--on", "box")
        time.sleep(2)  # git compares the contents of files that are as new as its index
        project.git("status")
        numbers = itertools.count()
        for title, before in (
            ("unchanged", lambda: None),
            ("one file edited", lambda: project.write({"src/0/0.txt": f"{next(numbers)}!\n"})),
        ):
            ssh, local, remote = side_by_side(
                ROUNDS,
                Command(["ssh", "box", "true"], project.root, project.env),
                Command([*TFCI, "run", "noop"], project.root, project.env, before),
                Command([*TFCI, "run", "noop", "--on", "box"], project.root, project.env, before),
            )
            extra = remote.seconds - ssh.seconds - local.seconds
            print(
                f"{count:,} files, {title}: ssh {ssh.seconds:.2f} s, here {local.seconds:.2f} s, "
                f"on the worker {remote.seconds:.2f} s, which is {extra:+.2f} s"
            )


if __name__ == "__main__":
    with running_cluster() as running:
        for files in (50, 50_000):
            measure(running, files)
