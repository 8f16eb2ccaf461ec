"""tfci is killed at seeded moments. What it leaves is true, and the next command finishes."""

import itertools
import json
import random
import signal
import zipfile
from pathlib import Path

from support.faults import killed_at, statuses
from support.matrices import KINDS, VERSION, matrix, wheel_name, with_release
from support.project import command_lines, finish
from support.servers import INDEX_LOGIN, package_index

from tfci.util import files

KILLS = 25  # for each of install, run, export and publish


def kills(project, seed, *arguments, before=lambda: None):
    """Yields each time after it has killed the command at a seeded moment."""
    dice, counter = random.Random(seed), project.root.with_name("counter")
    before()
    assert finish(project.start(*arguments, program=killed_at(counter, 0))).code in (0, 1)
    acts = int(counter.read_text())
    for number in range(KILLS):
        # Spread over the whole command. A delay also lands within writes, steps and downloads.
        moment, delay = 1 + int((number + dice.random()) / KILLS * acts), dice.uniform(0, 0.05)
        while True:
            before()
            program = killed_at(counter, moment, delay * (number % 2))
            if finish(project.start(*arguments, program=program)).code == -signal.SIGKILL:
                break
            moment, delay = min(moment, int(counter.read_text())), 0  # it had finished by then
        yield


def test_a_kill_during_an_install_leaves_nothing_half_done(locked):
    cache = Path(locked.env["XDG_CACHE_HOME"], "tfci")

    def uninstall():
        for name in ("toolchains", "packages"):
            files.remove(cache / name)

    def installed():
        folder = Path(locked.tfci("tools").out.strip())
        assert list(cache.glob("toolchains/*draft*")) == []
        return {path.name: path.read_bytes() for path in folder.glob("bin/*")}

    whole = installed()
    assert whole["hello-tool"].endswith(b"hello 1 in /opt/tools\n")
    for _ in kills(locked, 1, "tools", before=uninstall):
        assert installed() == whole


def test_a_kill_during_a_run_leaves_true_records_and_no_process(in_docker):
    nap = f"sleep 600.{id(in_docker)}"
    steps = [f"{nap} &>/dev/null & echo made >$TFCI_OUTPUT_DIR/a; sleep 0.02", "[[ $PASS ]]"]
    project = in_docker.jobs(j={"steps": steps, "pass_env": ["PASS"]})
    project.commit()
    project.write({"untracked": "a change"})
    places = itertools.cycle("0001")  # Docker takes longer
    project.env["TFCI_DOCKER_ENABLE"] = "0"
    for _ in kills(project, 2, "run", "j"):
        assert statuses(project)[0] != "running"
        assert nap not in command_lines()
        (artifact,) = project.run("j", PASS="1")["artifacts"]
        assert (artifact["name"], artifact["size"]) == ("a", 5)
        project.env["TFCI_DOCKER_ENABLE"] = next(places)
    records = [json.loads(path.read_bytes()) for path in project.state.glob("*/runs/*/record.json")]
    assert all((each["status"] == "passed") == ("PASS" in each["passed_env"]) for each in records)
    assert {"failed", "interrupted"} <= {each["status"] for each in records}


def test_a_kill_during_an_export_leaves_no_bundle_or_a_whole_one(project, tmp_path):
    project.commit()
    project.write({"untracked": "a change"})
    record = project.run("--", "bash", "-c", "head -c 1M /dev/urandom >$TFCI_OUTPUT_DIR/a")
    bundle = tmp_path / "run.zip"
    export = ("export", "--artifacts", "-o", str(bundle))

    def is_whole():
        with zipfile.ZipFile(bundle) as opened:
            assert opened.testzip() is None and "source.pack" in opened.namelist()
            return json.loads(opened.read("record.json")) == record

    for _ in kills(project, 3, *export, before=lambda: bundle.unlink(missing_ok=True)):
        assert not bundle.exists() or is_whole()
        assert project.tfci(*export).code == 0 and is_whole()


def test_a_kill_during_publishing_never_moves_latest_to_a_part_of_a_release(project, tmp_path):
    shelf, packages = tmp_path / "shelf", tmp_path / "index/packages"
    with package_index(tmp_path / "index") as index:
        project.env |= INDEX_LOGIN | {"TWINE_REPOSITORY_URL": index}
        project.env["TFCI_ARTIFACT_FINAL_GCS_URI"] = str(shelf)
        matrix(with_release(project), "--date=2026-01-31", "--no-publish", "-j2")
        staged = {
            p.name: p.read_bytes() for p in project.root.glob("build_output/staging/**/*.whl")
        }
        assert staged.keys() == set(map(wheel_name, KINDS))

        def unpublish():
            for path in (shelf, *packages.iterdir()):
                files.remove(path)

        def wheels(folder):
            return {path.name: path.read_bytes() for path in folder.glob("*.whl")}

        for _ in kills(project, 4, "publish", before=unpublish):
            assert wheels(shelf / VERSION).items() <= staged.items()
            if (shelf / "latest").exists():
                assert wheels(shelf / VERSION) == wheels(packages) == staged
            assert project.tfci("publish").code == 0
            assert wheels(shelf / VERSION) == wheels(packages) == staged
            assert (shelf / "latest").read_text() == f"{VERSION}\n"
            assert all(json.loads(path.read_bytes()) for path in shelf.rglob("*.json"))
