"""Long histories, as variations of one real record, and sites built from them."""

import html
import json
import re
import signal
from contextlib import contextmanager
from datetime import date, timedelta

from support.project import REPOSITORY, finish

REAL_RECORD = REPOSITORY / "tests/fixtures/record-format-1.json"
RESULTS = {".": "passed", "f": "failed", "r": "flaky", "s": "skipped", "b": "failed_to_build"}


def commit_of(day):
    return f"{day:07x}".ljust(40, "c")


def source_of(day):
    """For a run at the commit of another day."""
    ids = {"commit": commit_of(day), "tree": commit_of(day)}
    return ids | {"subject": f"Change {day}", "commit_time": day}


class History:
    EDITS = ({"path": "a.cc", "kind": "modified", "omitted": None},)

    def __init__(self, folder):
        self.folder = folder
        self._count = 0

    def add(
        self, day, status="passed", *, envs="py311", tests=None, at=(), log=b"done\n", **changes
    ):
        """A run on the `day`-th of January, at that day's commit but for `at`. Returns its id."""
        self._count += 1
        record, night = json.loads(REAL_RECORD.read_text()), date(2026, 1, 1) + timedelta(day - 1)
        started = f"{night}T03:{self._count // 60 % 60:02}:{self._count % 60:02}.000Z"
        record["source"] |= source_of(day) | {"changes": []} | dict(at)
        exit_code = int(status == "failed")
        record["steps"][0] |= {"status": status, "exit_code": exit_code, "started": started}
        record["tests"] = [
            {"label": label, "status": result, "step": "command"}
            for label, result in (tests or {}).items()
        ]
        record |= {"id": f"{self._count:012x}", "job": "unit", "envs": envs.split(",")}
        record |= {"status": status, "date": str(night), "started": started, "build_errors": []}
        folder = self.folder / record["id"]
        folder.mkdir(parents=True)
        (folder / "record.json").write_text(json.dumps(record | changes))
        (folder / "script.log").write_bytes(log)
        return record["id"]

    def tell(self, envs="py311", **stories):
        """A run for each day. A test's story has a letter of RESULTS a day, or a space for none."""
        ids = {}
        for day, letters in enumerate(zip(*stories.values(), strict=True), start=1):
            if " " not in letters:
                tests = {
                    f"//{name}": RESULTS[it] for name, it in zip(stories, letters, strict=True)
                }
                status = "failed" if {*letters} & {*"fb"} else "passed"
                ids[day] = self.add(day, status, envs=envs, tests=tests)
        return ids


def site_of(project):
    return project.root.with_name("site")


def build(project, *arguments, **env):
    """The document of `tfci dashboard -o`."""
    words = [*map(str, arguments), "-o", str(site_of(project))]
    result = project.tfci("dashboard", "--json", *words, **env)
    assert result.code == 0, result.err
    return result.json


def runs_in(project):
    return {path.stem for path in site_of(project).glob("runs/*.zip")}


def text_of(path):
    """What a page says, with single spaces."""
    body = re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", path.read_text())
    return " ".join(html.unescape(body).split())


@contextmanager
def served(project, *arguments):
    """Yields the address of `tfci dashboard --serve`, which must then stop cleanly."""
    server = project.start("dashboard", "--serve", *map(str, arguments))
    try:
        yield server.stdout.readline().decode().split()[-1]
    finally:
        server.send_signal(signal.SIGINT)
        result = finish(server)
    assert (result.code, "Traceback" in result.err) == (130, False), result.err
