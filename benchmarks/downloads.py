"""Measures what recording downloads costs. It installs from the default package index.

Usage: PYTHONPATH=tests .venv/bin/python benchmarks/downloads.py [REVISION]
A run without the env is compared with the same run by the tfci of REVISION.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

from support.internet import PYTHON, UV, Internet
from support.project import REPOSITORY, TFCI, Project
from timing import Command, cost_of, new_project, side_by_side

from tfci.util import files

PACKAGES = """
aiohttp anyio attrs babel beautifulsoup4 cachetools certifi cffi charset-normalizer click colorama
coverage cryptography docutils filelock flask fsspec h11 httpx idna iniconfig itsdangerous jinja2
jsonschema lxml markupsafe more-itertools numpy packaging pandas pillow platformdirs pluggy protobuf
psutil pydantic pygments pyparsing pytest python-dateutil pytz pyyaml requests rich six sqlalchemy
tqdm typing-extensions urllib3 werkzeug
"""
INSTALLS = {
    "pip": f"{PYTHON} -m pip --isolated install --disable-pip-version-check",
    "uv": f"{UV} pip install --no-config --python={PYTHON}",
}
ROUNDS = 3
BIG_MB = 2048


def tfci(project: Project, *arguments: str, **more: Any) -> Command:
    return Command([*TFCI, *arguments], project.root, project.env, **more)


def install(client: str) -> None:
    with new_project() as project:
        names = PACKAGES.split()
        command = f"{INSTALLS[client]} --quiet --no-deps --target=$HOME/got {' '.join(names)}"
        project.write({".gitignore": "build_output\n"}).jobs(install=[command]).commit()
        record = project.run("install", "-e", "record_downloads")
        assert len(record["packages"]) == len(names)
        cache = Path(project.env["XDG_CACHE_HOME"], "tfci/downloads")
        costs = side_by_side(
            ROUNDS,
            tfci(project, "run", "--fresh", "install"),
            tfci(
                project,
                "run",
                "-e",
                "record_downloads",
                "install",
                before=lambda: files.remove(cache),
            ),
            tfci(project, "repro", record["id"], before=lambda: files.remove(cache)),
            tfci(project, "repro", record["id"]),
        )
        assert project.repro(record["id"], code=0)["verdict"] == "same"
        bundle = Path(project.export(project.root.parent / "run.zip", record["id"]))
        total = sum(each["size"] for each in record["downloads"])
        print(f"{client}, {len(names)} packages, {total / 1e6:.0f} MB:")
        ways = ("without", "recording", "replay, empty cache", "replay, full cache")
        for way, cost in zip(ways, costs, strict=True):
            print(f"  {way}: {cost.seconds:.1f} s, {cost.seconds / costs[0].seconds:.2f}")
        print(f"  bundle: {bundle.stat().st_size / 1e6:.1f} MB")


def big_download() -> None:
    def send(handler: Any) -> None:
        handler.answer(b"", **{"Content-Length": BIG_MB << 20})
        for _ in range(BIG_MB):
            handler.wfile.write(bytes(1 << 20))

    with new_project() as project:
        internet = Internet(project.root.parent / "internet")
        try:
            internet.routes["/big"] = send
            internet.trusted_by(project)
            project.jobs(get=[f"curl -fsSo /dev/null {internet.url}/big"]).commit()
            print(
                "2 GB, recording:", cost_of(tfci(project, "run", "-e", "record_downloads", "get"))
            )
            assert project.tfci("show", "--json").json["downloads"][0]["size"] == BIG_MB << 20
            print("2 GB, replay:", cost_of(tfci(project, "repro", "--offline", "last")))
        finally:
            internet.stop()


def without_the_env(revision: str) -> None:
    with new_project() as project:
        project.write({".gitignore": "build_output\n"}).jobs(nothing=["true"]).commit()
        earlier = project.root.with_name("earlier")
        for words in (
            ["clone", "-q", REPOSITORY, earlier],
            ["-C", earlier, "checkout", "-q", revision],
        ):
            subprocess.run(["git", *map(str, words)], check=True)
        start = "import sys; sys.path.insert(0, sys.argv.pop(1)); import tfci.__main__"
        commands = (
            Command([PYTHON, "-I", "-c", start, each, "run", "nothing"], project.root, project.env)
            for each in (earlier, REPOSITORY)
        )
        then, now = side_by_side(41, *commands)
        print(f"a no-op job without the env: {now}; at {revision}: {then}")


if __name__ == "__main__":
    for name in INSTALLS:
        install(name)
    big_download()
    without_the_env(sys.argv[1] if sys.argv[1:] else "HEAD")
