"""Measures how time and memory grow with ten times the work.

docs/explanation/speed.md has the results.

Usage: PYTHONPATH=tests .venv/bin/python benchmarks/growth.py [NAME...]
"""

import json
import shutil
import sys
from collections.abc import Callable

from support.project import REPOSITORY, TFCI, Project
from timing import Command, new_project, side_by_side

ROUNDS = 3


def cells(project: Project, count: int) -> list[str]:
    """Each has a selection of its own, and this repository's toolchain."""
    axes = {"a": [f"a{n}" for n in range(10)], "b": [f"b{n}" for n in range(count // 10)]}
    matrix = {"jobs": ["noop"], "axes": axes, "envs": ["py311", "linux_x86"]}
    jobs = {"jobs": {"noop": {"steps": [{"run": "true"}]}}, "matrices": {"m": matrix}}
    project.write({f"ci/envs/{env}": f"{axis}={env}\n" for axis in axes for env in axes[axis]})
    shutil.copy(REPOSITORY / "ci/tools.lock", project.root / "ci")
    project.write({"ci/jobs.yaml": json.dumps(jobs)}).commit()
    return ["matrix", "m", "--dry-run"]


def records(project: Project, count: int) -> list[str]:
    runs = project.run_folder(project.run("--", "true")).parent
    record = json.loads((REPOSITORY / "tests/fixtures/record-format-1.json").read_bytes())
    for number in range(count - 1):
        record["id"] = f"{number:012x}"
        (folder := runs / f"20260101T000000.{number:06}-{record['id']}").mkdir()
        (folder / "record.json").write_text(json.dumps(record, indent=2))
    return ["runs"]


def reports(project: Project, count: int) -> list[str]:
    """One in a hundred fails."""
    cases = (
        f'<testcase classname="suite{n // 100}" name="test{n}" time="0.1">'
        f"{'' if n % 100 else '<failure>assert 1 == 2</failure>'}</testcase>"
        for n in range(count)
    )
    project.root.with_name("cases.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
    project.jobs(test={"steps": ["cp ../cases.xml $TFCI_OUTPUT_DIR"], "reports": ["*.xml"]})
    return ["run", "test"]


def events(project: Project, count: int) -> list[str]:
    """A `bazel` that only hands over its events, since a real one would take all of the time."""
    lines = [{"id": {"started": {}}, "started": {"command": "test", "buildToolVersion": "7.7.1"}}]
    for label in ({"label": f"//suite{n // 100}:test{n}"} for n in range(count)):
        lines += [
            {"id": {"testResult": label}, "testResult": {"status": "PASSED"}},
            {"id": {"testSummary": label}, "testSummary": {"overallStatus": "PASSED"}},
        ]
    project.root.with_name("events").write_text("".join(f"{json.dumps(e)}\n" for e in lines))
    hand_over = 'for word; do [[ $word != --build_event_json_file=* ]] || cp ../events "${word#*=}"'
    project.write({"bin/bazel": f"#!/bin/bash\n{hand_over}; done\n"})
    project.env["PATH"] = f"{project.root}/bin:{project.env['PATH']}"
    return ["run", "--", "bazel", "test"]


SIZES: dict[Callable[[Project, int], list[str]], int] = {
    cells: 1000,
    records: 10_000,
    reports: 100_000,
    events: 100_000,
}

if __name__ == "__main__":
    for set_up, size in SIZES.items():
        if set_up.__name__ in (sys.argv[1:] or [set_up.__name__]):
            with new_project() as tenth, new_project() as whole:
                commands = [
                    Command([*TFCI, *set_up(project, count)], project.root, project.env)
                    for project, count in ((tenth, size // 10), (whole, size))
                ]
                small, big = side_by_side(ROUNDS, *commands)
            print(
                f"{size:,} {set_up.__name__}: {big}; a tenth: {small}; "
                f"{big.seconds / small.seconds:.1f}x the time, {big.memory / small.memory:.1f}x "
                "the memory",
                flush=True,
            )
