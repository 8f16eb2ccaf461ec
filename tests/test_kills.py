"""tfci is killed at seeded moments. What it leaves is true, and the next command finishes."""

import hashlib
import itertools
import json
import os
import random
import shlex
import signal
import time
import zipfile
from pathlib import Path

import pytest
from support.faults import killed_at, statuses
from support.matrices import KINDS, VERSION, matrix, wheel_name, with_release
from support.project import command_lines, finish, wait_until
from support.servers import INDEX_LOGIN, free_port, package_index
from support.services import ASK, SERVE

from tfci.util import files
from tfci.workers.version import own_version

KILLS = 25  # for each kind of command, or shared among the places where it runs


def moments(seed, times, acts):
    """Spread over the whole command. A delay also lands within writes, steps and downloads."""
    dice = random.Random(seed)
    for number in range(times):
        moment, delay = 1 + int((number + dice.random()) / times * acts), dice.uniform(0, 0.05)
        yield moment, delay * (number % 2)


def kills(project, seed, *arguments, before=lambda: None, times=KILLS, since="", late=True):
    """Yields each time after it has killed the command at a seeded moment.

    Only a `late` kill has a delay. It could land while an engine is making a container, which
    would then appear at a time that no test can know.
    """
    counter, litter = project.root.with_name("counter"), project.root.with_name("litter")
    litter.mkdir()

    def exit_code(moment, delay):
        before()
        program = killed_at(counter, moment, delay * late, since)
        return finish(project.start(*arguments, program=program, TMPDIR=str(litter))).code

    assert exit_code(0, 0) in (0, 1)
    for moment, delay in moments(seed, times, counter.stat().st_size):
        while (code := exit_code(moment, delay)) != -signal.SIGKILL:
            assert code in (0, 1)
            moment, delay = min(moment, counter.stat().st_size), 0  # it had finished by then
        yield


def true_records(project):
    """Those of a job that passes only with PASS, which no killed command is given."""
    records = [json.loads(path.read_bytes()) for path in project.state.glob("*/runs/*/record.json")]
    for each in records:
        assert each["status"] != "running"
        assert (each["status"] == "passed") == ("PASS" in each["passed_env"])
    return records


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
    assert {"failed", "interrupted"} <= {each["status"] for each in true_records(project)}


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


def nap_of(project):
    """A process that only this project's steps start, and that only tfci can end."""
    return f"sleep 600.{os.getpid()}{id(project)}"


def containers(engine, project):
    labelled = engine.api.containers(all=True, filters={"label": "tfci.slot"})
    cache = project.env["XDG_CACHE_HOME"]
    return [each for each in labelled if each["Labels"]["tfci.slot"].startswith(f"{cache}/")]


def is_watched(project):
    """Whether the process that cleans up after a run with services is still there."""
    cache = f"{project.env['XDG_CACHE_HOME']}/tfci"
    return any("end_abandoned" in line and line.endswith(cache) for line in command_lines())


def hashes(record):
    return {each["name"]: each["sha256"] for each in record["artifacts"]}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def assert_replays(project, record, *options):
    replay = project.repro(record["id"], *options, code=0)
    assert replay["verdict"] == "same"
    assert hashes(project.tfci("show", "--json").json) == hashes(record)


def in_pieces(bodies, name):
    """A route that is slow enough for a kill to land within its body."""

    def answer(handler):
        body = bodies[name]
        handler.send_response(200)
        handler.send_header("Content-Length", str(len(body)))
        handler.end_headers()
        for start in range(0, len(body), 1 << 18):
            handler.wfile.write(body[start : start + (1 << 18)])
            time.sleep(0.005)

    return answer


@pytest.mark.parametrize(
    ("place", "times"),
    [("recorded", KILLS - 5), pytest.param("contained", 5, marks=pytest.mark.docker)],
    ids=["host", "docker"],
)
def test_a_kill_while_downloads_are_recorded_keeps_only_whole_bodies(
    request, internet, place, times
):
    project, bodies = request.getfixturevalue(place), {}
    engine = request.getfixturevalue("engine") if place == "contained" else None
    # The run keeps its own copy of the small ones, and the big one is only in the cache.
    sizes = {"small": 1 << 10, "medium": 1 << 19, "big": 2 << 20}
    internet.routes |= {f"/{name}": in_pieces(bodies, name) for name in sizes}
    get = " ".join(f"-o $TFCI_OUTPUT_DIR/{name} {internet.url}/{name}" for name in sizes)
    steps = [f"{nap_of(project)} &>/dev/null & curl -fsS {get}", "[[ $PASS ]]"]
    project.jobs(j={"steps": steps, "pass_env": ["PASS"]}).commit()
    project.env["TFCI_IDLE_SECONDS"] = "0"
    served = set()

    def release():
        bodies.update({name: os.urandom(size) for name, size in sizes.items()})
        served.update(map(sha256, bodies.values()))

    cache = Path(project.env["XDG_CACHE_HOME"], "tfci/downloads")
    since = "/slots/" if engine else "roots.pem"  # the containers' start, or the proxy's
    for _ in kills(
        project, 5, "run", "j", before=release, times=times, since=since, late=not engine
    ):
        assert statuses(project)[0] != "running"
        assert nap_of(project) not in command_lines()
        assert not engine or containers(engine, project) == []
        for path in (*cache.glob("[!.]*"), *project.state.glob("*/runs/*/downloads/[!.]*")):
            assert path.name in served and files.sha256(path) == path.name
        record = project.run("j", PASS="1")
        assert hashes(record) == {name: sha256(body) for name, body in bodies.items()}
        assert {each["sha256"] for each in record["downloads"]} == {*hashes(record).values()}
        release()
        assert_replays(project, record, "--offline")
    records = true_records(project)
    assert "interrupted" in {each["status"] for each in records}
    for download in (each for record in records for each in record["downloads"]):
        assert (cache / download["sha256"]).stat().st_size == download["size"]


@pytest.mark.parametrize(
    ("place", "times"),
    [
        ("tools on the host", KILLS - 7),
        pytest.param("image on the host", 3, marks=pytest.mark.docker),
        pytest.param("image in Docker", 4, marks=pytest.mark.docker),
    ],
)
def test_a_kill_beside_a_service_ends_it_and_frees_its_port(request, project, place, times):
    name, port, engine = f"served-{os.getpid()}", free_port(), None
    env = {"PORT": port, "WORD": "one", "CALLED": name, "PAUSE": 0}
    service = {"run": "./serve", "ready": ASK, "env": env}
    if "image" in place:
        engine, image = map(request.getfixturevalue, ("engine", "server_image"))
        service |= {"image": image, "run": "serve"}
        project.env |= {"DOCKER_HOST": engine.address, "TFCI_IDLE_SECONDS": "0"}
    if "Docker" in place:
        project.env |= {"TFCI_DOCKER_ENABLE": "1", "TFCI_DOCKER_IMAGE": image}
    steps = [f"{nap_of(project)} &>/dev/null & {ASK} >$TFCI_OUTPUT_DIR/word", "[[ $PASS ]]"]
    job = {"steps": steps, "pass_env": ["PASS"], "env": {"PORT": port}, "services": {"db": service}}
    project.jobs(j=job).write({"serve": SERVE}).commit()

    def is_running(start):
        return any(line.startswith(start) for line in command_lines())

    for _ in kills(project, 6, "run", "j", times=times, since="/slots/", late=not engine):
        wait_until(lambda: not is_running(name))  # even without a next command
        assert statuses(project)[0] != "running"
        # That command leaves the rest to the watchdog if this is still at it.
        wait_until(lambda: not is_running((name, nap_of(project))))
        wait_until(lambda: not engine or not containers(engine, project))
        record = project.run("j", PASS="1")
        assert (hashes(record), record["warnings"]) == ({"word": sha256(b"one\n")}, [])
        assert_replays(project, record)
    assert "interrupted" in {each["status"] for each in true_records(project)}


@pytest.mark.parametrize("command", [("clean",), ("run", "--", "true")], ids=["clean", "run"])
def test_a_service_container_that_appears_after_the_clean_up_is_removed_later(
    project, engine, server_image, command
):
    service = {"image": server_image, "run": "sleep 600"}
    project.jobs(j={"services": {"db": service}, "steps": ["touch up; sleep 600"]})
    project.env["DOCKER_HOST"] = engine.address
    process = project.start("run", "j")
    wait_until((project.root / "up").exists)
    (first,) = containers(engine, project)
    process.kill()
    finish(process)
    wait_until(lambda: not containers(engine, project) and not is_watched(project))
    # As a slow engine does with a request that tfci sent just before the kill.
    engine.api.create_container(server_image, "sleep 600", labels=first["Labels"])
    assert project.tfci(*command).code == 0
    assert containers(engine, project) == []


class WorkerJob:
    """It notes on the worker each time that it gets to its end, so the true result is known."""

    def __init__(self, project, cluster, worker):
        self.project, self.cluster, self.on = project, cluster, ("--on", worker)
        self.others = cluster.processes()
        self.ends = cluster.own_folder("witness") / "ends"
        steps = [f"{nap_of(project)} &>/dev/null & cat untracked >$TFCI_OUTPUT_DIR/a"]
        steps += [f"echo >>{self.ends}; [[ $PASS ]]"]
        project.jobs(j={"steps": steps, "pass_env": ["PASS"]}).commit()
        self.change()
        project.run("j", *self.on, PASS="1")  # which installs tfci there

    def change(self):
        """So that there is something to send, and an older run's file is a wrong one."""
        self.text = os.urandom(8).hex().encode()
        self.project.write({"untracked": self.text})

    def lines(self):
        """Those of the worker's processes, but for any that other tests have left."""
        return [line for pid, line in self.cluster.processes().items() if pid not in self.others]

    def fetch(self):
        """Returns the run that it brought, if any."""
        # What was on its way at the kill has then arrived.
        wait_until(lambda: not any("worker serve" in line for line in self.lines()))
        result = self.project.tfci("fetch", "--json")
        (record,) = result.json["runs"] or [None]
        assert result.code == {None: 0, "failed": 1, "error": 125}[record and record["status"]]
        assert list(self.project.state.glob("*/runs/*/unfetched.json")) == []
        if record and record["status"] == "failed":
            assert hashes(record) == {"a": sha256(self.text)}
            assert (self.project.root / "build_output/a").read_bytes() == self.text
        return record

    def assert_runs_again(self, *, replay):
        record = self.project.run("j", *self.on, PASS="1")
        assert hashes(record) == {"a": sha256(self.text)}
        assert nap_of(self.project) not in command_lines()
        if replay:
            assert_replays(self.project, record, *self.on)
        wait_until(lambda: not self.lines())


@pytest.mark.parametrize(("worker", "times"), [("box", KILLS - 11), ("hpc", 3)])
def test_a_run_on_a_worker_outlives_a_kill_and_is_fetched(request, near, cluster, worker, times):
    slurm = request.getfixturevalue("slurm") if worker == "hpc" else None
    job = WorkerJob(near, cluster, worker)
    fetched = set()
    # From the run's first file on. With so few in Slurm, a delay could make all miss the result.
    when = {"times": times, "since": "/running/", "late": not slurm}
    for _ in kills(near, 7, "run", "j", *job.on, before=job.change, **when):
        assert statuses(near)[0] != "running"
        record = job.fetch()
        fetched.add(record and record["status"])
        if record and record["status"] == "error":
            assert "no such run" in record["error"]["message"]
        wait_until(lambda: not job.lines() and not (slurm and slurm.jobs()))
        ended = [each for each in true_records(near) if each["status"] in ("passed", "failed")]
        assert len(ended) == len(job.ends.read_bytes())
        job.assert_runs_again(replay=not slurm)
    assert "failed" in fetched


def test_a_kill_on_the_worker_is_an_error_or_the_true_result(near, cluster, far):
    job, counter = WorkerJob(near, cluster, "box"), cluster.own_folder("killer") / "counter"
    counter.touch()
    counter.chmod(0o666)
    pythons = cluster.home.glob(
        f".cache/tfci/installed/{own_version().partition('+')[2]}/bin/python"
    )
    (python,) = map(str, pythons)
    box = {"env": {"XDG_STATE_HOME": far}}

    def run_killed_at(moment):
        command = shlex.join(killed_at(counter, moment, python=python))
        cluster.set_up(near, box=box | {"command": command})
        job.change()
        return near.tfci("run", "j", *job.on)

    assert run_killed_at(0).code == 1
    # Without a delay, so that a counter which got that far proves the kill.
    for moment, _ in moments(8, 8, counter.stat().st_size):
        result = run_killed_at(moment)
        while (acts := counter.stat().st_size) < moment:
            result = run_killed_at(moment := acts)
        assert result.code == 1 or result.refused(125)
        job.fetch()  # through the same command, which is past its moment
        cluster.set_up(near, box=box)
        job.assert_runs_again(replay=True)
    records = true_records(near)
    ended = [each for each in records if each["status"] in ("passed", "failed")]
    assert len(ended) <= len(job.ends.read_bytes()) and len(ended) < len(records)
