"""Measures `tfci dashboard` on variations of one real run, and on one very long log.

Usage: .venv/bin/python benchmarks/dashboard.py RUN_FOLDER [--runs N] [--red PERCENT] [--bundles]
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from tfci.store import bundle
from tfci.store.runs import RunFolder

CELLS = 100
LOG_MB = 500
SEARCHED_LOG_MB = 100


class Bench:
    def __init__(self, options: argparse.Namespace, top: Path) -> None:
        self.options, self.top = options, top
        self.chance = random.Random(0)
        self.commits: dict[int, list[str]] = {}
        top.mkdir()
        self.git("init", "--quiet")

    def git(self, *arguments: str) -> str:
        identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.top, text=True)

    def commit(self, night: int) -> list[str]:
        """A real one, so that git has something to compare."""
        if night not in self.commits:
            (self.top / "night").write_text(str(night))
            self.git("add", "night")
            self.git("commit", "--quiet", f"--message=Night {night}")
            self.commits[night] = self.git("rev-parse", "HEAD", "HEAD^{tree}").split()
        return self.commits[night]

    def add_run(self, number: int, log_mb: int = 0) -> None:
        record = json.loads((self.options.run / "record.json").read_bytes())
        night, cell = divmod(number, CELLS)
        day, (commit, tree) = date(2026, 1, 1) + timedelta(night), self.commit(night)
        record["source"] |= {"commit": commit, "tree": tree, "commit_time": night, "changes": []}
        record |= {"id": f"{number:012x}", "date": str(day), "started": f"{day}T03:00:00.000Z"}
        record["envs"].append(f"cell{cell}")
        record["seconds"] *= self.chance.uniform(0.8, 1.2)
        if self.chance.uniform(0, 100) < self.options.red:
            tail = (self.options.run / "script.log").read_text(errors="replace")[-2000:]
            record["status"] = "failed"
            record["steps"][0] |= {"status": "failed", "exit_code": 3, "tail": tail}
            for test in self.chance.sample(record["tests"], min(1, len(record["tests"]))):
                test |= {"status": "failed", "log": {"file": "logs/1.log", "tail": tail}}
        run = RunFolder(self.top / "records" / record["id"])
        run.path.mkdir(parents=True)
        run.record_file.write_text(json.dumps(record, indent=2))
        shutil.copy(self.options.run / "script.log", run.log)
        with run.log.open("a") as log:
            while log.tell() < log_mb * 10**6:
                action = self.chance.getrandbits(32)
                log.write(f"\x1b[32m[{action % 9999} / 9,999]\x1b[0m Compiling ops/{action:x}.cc\n")
        if self.options.bundles:
            members = bundle.members_of(run, None, artifacts=False)
            bundle.write_members(
                run.record_file.read_bytes(), members, run.path.with_suffix(".zip")
            )
            shutil.rmtree(run.path)

    def build(self, title: str) -> float:
        command = [sys.executable, "-I", "-m", "tfci", "dashboard", "records", "-o", "site"]
        start, memory = time.monotonic(), 0
        process = subprocess.Popen(
            command, cwd=self.top, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        while process.returncode is None:
            memory = max(memory, sum(resident_bytes(process.pid)))
            with suppress(subprocess.TimeoutExpired):
                said = process.communicate(timeout=0.1)
        seconds = time.monotonic() - start
        if process.returncode or b"skipped" in said[0]:
            sys.exit(said[1].decode())
        site = self.top / "site"
        on_disk = sum(path.stat().st_blocks * 512 for path in site.rglob("*"))
        overview = max((site / name).stat().st_size for name in ("index.html", "commits.html"))
        print(
            f"{title}: {seconds:.2f} s, {memory / 1e6:.0f} MB of memory, "
            f"{on_disk / 1e6:.0f} MB on disk, overview {overview / 1e6:.2f} MB"
        )
        return seconds

    def browse(self, title: str, page_name: str, selector: str) -> None:
        with sync_playwright() as playwright:
            offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
            program = shutil.which("chromium")
            page = playwright.chromium.launch(executable_path=program, args=offline).new_page()
            start = time.monotonic()
            page.goto(f"{self.top.as_uri()}/site/{page_name}")
            page.locator(selector).last.wait_for()
            print(f"{title} in Chromium: {time.monotonic() - start:.1f} s")


def resident_bytes(pid: int) -> Iterator[int]:
    """Of a process, and of each one below it."""
    with suppress(OSError):
        yield int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from resident_bytes(int(child))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the folder of a run that passed")
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--red", type=float, default=10, help="the percentage that fail")
    parser.add_argument("--bundles", action="store_true", help="as bundles, and not as folders")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        many, long = Bench(options, Path(scratch, "many")), Bench(options, Path(scratch, "long"))
        for number in range(options.runs):
            many.add_run(number)
        whole = many.build(f"{options.runs} runs")
        additions = []
        for number in range(options.runs, options.runs + 5):
            many.add_run(number)
            additions.append(many.build("one more"))
        print(
            f"their median: {median(additions):.2f} s, {median(additions) / whole:.1%} of the first"
        )
        many.browse("the overview", "index.html", ".sq")
        long.add_run(0, LOG_MB)
        long.build(f"one run with a log of {LOG_MB} MB")
        long.browse("its line 5,000,000", f"runs/{0:012x}.html#L5000000", ".lines [aria-current]")
        searched = Bench(options, Path(scratch, "searched"))
        searched.add_run(0, SEARCHED_LOG_MB)
        searched.build(f"one run with a log of {SEARCHED_LOG_MB} MB")
        for text, answer in (
            ("absent", "No line"),
            ("Compiling", "Match 1"),
            ("abc.cc", "Match 1"),
        ):
            page_name = f"runs/{0:012x}.html?find={text}"
            searched.browse(f"a search for {text}", page_name, f"output:has-text('{answer}')")


if __name__ == "__main__":
    main()
