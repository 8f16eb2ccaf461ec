"""Seeded histories of a nightly whose regressions and flakes are known, to judge the dashboard."""

import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta

from support.dashboards import commit_of, source_of
from tfci.dashboard.branches import branches_of, newest_date
from tfci.dashboard.cells import cells_of
from tfci.dashboard.failures import FailureFinder
from tfci.dashboard.health import Health, listed
from tfci.dashboard.summary import Summary

TESTS = [f"//t:{number}" for number in range(100)]
FLAKY_TESTS = 3
FLAKE_RATES = (0.05, 0.3)


@dataclass
class Regression:
    test: str
    cells: list
    commit: int
    fixed_at: float  # a commit


@dataclass
class Run:
    id: str
    night: int
    cell: str
    commit: int
    failing: set = field(default_factory=set)
    branch: str = "main"
    has_edits: bool = False
    is_interrupted: bool = False

    @property
    def counts(self):
        return self.branch == "main" and not self.has_edits and not self.is_interrupted


class Nightly:
    def __init__(self, seed):
        self._chance = chance = random.Random(seed)
        self.cells = [f"cell{number}" for number in range(chance.randint(1, 8))]
        self.flakes = {t: chance.uniform(*FLAKE_RATES) for t in chance.sample(TESTS, FLAKY_TESTS)}
        self.regressions, self.runs, self._commit = [], [], 1
        for night in range(1, chance.randint(21, 60) + 1):
            if chance.random() < 0.85:
                self._push()
            if chance.random() < 0.9:
                self._run_the_night(night)

    def _broken(self, commit):
        return [each for each in self.regressions if each.commit <= commit < each.fixed_at]

    def _push(self):
        chance = self._chance
        self._commit += 1
        if chance.random() < 0.25:
            some = chance.sample(self.cells, chance.randint(1, len(self.cells)))
            cells, fixed_at = (
                chance.choice([self.cells, some]),
                self._commit + chance.randint(1, 15),
            )
            # No result can show a break of what is broken already.
            broken = {each.test for each in self._broken(self._commit - 1)}
            for test in sorted({*chance.sample(TESTS, chance.choice([1, 1, 3]))} - broken):
                self.regressions.append(Regression(test, cells, self._commit, fixed_at))

    def _run_the_night(self, night):
        chance = self._chance
        for cell in (each for each in self.cells if chance.random() < 0.95):
            run = self._run(night, cell, self._commit)
            run.is_interrupted = chance.random() < 0.02
            if run.failing and chance.random() < 0.1:
                self._run(night, cell, self._commit)
        if chance.random() < 0.5:
            has_edits = chance.random() < 0.3
            commit = self._commit + (0 if has_edits else 1000 * night)
            run = self._run(night, chance.choice(self.cells), commit)
            run.branch, run.has_edits = "main" if has_edits else f"topic{night % 5}", has_edits
            run.failing = set(chance.sample(TESTS, chance.choice([0, 0, 1, 5])))

    def _run(self, night, cell, commit):
        failing = {each.test for each in self._broken(commit) if cell in each.cells}
        failing |= {test for test, rate in self.flakes.items() if self._chance.random() < rate}
        self.runs.append(Run(f"{len(self.runs) + 1:012x}", night, cell, commit, failing))
        return self.runs[-1]

    def failures(self):
        """As `tfci dashboard --json` lists them, with no files in between."""
        passing = dict.fromkeys(TESTS, "passed")
        results = {run.id: passing | dict.fromkeys(run.failing, "failed") for run in self.runs}
        cells = cells_of(map(_summary, self.runs))
        as_of = newest_date(cells, "9999")
        finder = FailureFinder(lambda run: results[run.id], {}, as_of)
        main = branches_of(cells, as_of, None, ())[0]
        return listed(Health(as_of, [(main, finder.on(main))], finder.results_of)).failures

    def write_to(self, history):
        for run in self.runs:
            status = "interrupted" if run.is_interrupted else "failed" if run.failing else "passed"
            tests = dict.fromkeys(TESTS, "passed") | dict.fromkeys(run.failing, "failed")
            source = source_of(run.commit) | {"branch": run.branch}
            if run.has_edits:
                source |= {"tree": run.id.ljust(40, "e"), "changes": history.EDITS}
            history.add(run.night, status, envs=run.cell, tests=tests, at=source)

    def judged(self):
        """How many of each kind there are to report on the last night, and how each was."""
        counted = [run for run in self.runs if run.counts]
        last = {run.cell: run for run in counted}.values()
        breaks = [each for each in self.failures() if each.state != "flaky"]
        seen, regressed = Counter(), set()
        for each in self.regressions:
            shown_by = [
                run
                for run in counted
                if run.cell in each.cells and each.commit <= run.commit < each.fixed_at
            ]
            if not any(run in shown_by for run in last):
                continue
            regressed.add(each.test)
            first = _day(shown_by[0].night), commit_of(shown_by[0].commit)
            dates = {(it.first_date, it.first_commit) for it in breaks if it.test == each.test}
            answer = "right" if dates == {first} else "wrong" if dates else "called flaky"
            seen[
                "regression in a flaky test" if each.test in self.flakes else "regression", answer
            ] += 1
        for test in self.flakes.keys() - regressed:
            if any(test in run.failing for run in last):
                is_headlined = any(each.test == test for each in breaks)
                seen["failing flake", "wrong" if is_headlined else "right"] += 1
        for each in breaks:
            seen["passing test", "wrong"] += each.test not in {*regressed, *self.flakes}
        return seen


def judge(seeds):
    return sum((Nightly(seed).judged() for seed in seeds), Counter())


def _day(night):
    return str(date(2026, 1, 1) + timedelta(night - 1))


def _summary(run):
    return Summary(
        **dict.fromkeys(Summary._fields, "")
        | {"id": run.id, "job": "unit", "envs": run.cell, "branch": run.branch, "results": run.id}
        | {"date": _day(run.night), "started": f"{_day(run.night)} {run.id}"}
        | {"commit": commit_of(run.commit), "commit_time": run.commit}
        | {"status": "interrupted" if run.is_interrupted else "failed" if run.failing else "passed"}
        | {"kind": "uncommitted" if run.has_edits else "committed"}
        | {"inputs": run.id if run.has_edits else f"{run.cell} {run.commit}"}
        | {"has_troubled_tests": bool(run.failing)}
    )
