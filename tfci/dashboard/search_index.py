"""What the filters know of a branch's cells, as a script that its pages load."""

import json
from collections.abc import Sequence

from tfci.dashboard.branches import Branch
from tfci.dashboard.failures import Failure
from tfci.dashboard.result_history import RECENT_RUNS, ResultsOf
from tfci.dashboard.summary import STEP

MAX_BYTES_OF_TESTS = 2_000_000  # of the names of passing tests, for all cells together


def search_index(branch: Branch, failures: Sequence[Failure], results_of: ResultsOf) -> str:
    """Cells share most of their commits and tests, so each has only numbers for them."""
    commits: dict[str, int] = {}
    suites: dict[str, int] = {}
    failed: dict[str, set[str]] = {}
    for failure in failures:
        for each in failure.cells:
            failed.setdefault(each.on.cell.name, set()).add(failure.name)
    cells, room = {}, MAX_BYTES_OF_TESTS
    for on in branch.cells:
        recent = on.runs[-RECENT_RUNS:]
        texts = {f"{run.commit} {run.subject}" for run in recent if run.commit}
        tests = results_of(on.decided[-1]) if on.decided else {}
        suite = "\n".join(sorted(name for name in tests if not name.startswith(STEP)))
        if suite not in suites:
            room -= len(suite)
        named = {name for run in recent for name in run.failures}
        cells[on.cell.name] = {
            "job": on.cell.job,
            "envs": on.cell.envs,
            "status": on.state,
            "failed": "\n".join(sorted(failed.get(on.cell.name, set()) | named)),
            "commits": [commits.setdefault(text, len(commits)) for text in sorted(texts)],
            "suite": suites.setdefault(suite if room >= 0 or suite in suites else "", len(suites)),
        }
    index = {"cells": cells, "commits": [*commits], "suites": [*suites]}
    return (
        f"window.searchIndex=JSON.parse({json.dumps(json.dumps(index, separators=(',', ':')))})\n"
    )
