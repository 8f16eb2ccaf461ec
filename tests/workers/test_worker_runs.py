"""Jobs, replays, shells and searches on a worker, which is another user behind a real sshd."""

import os
import re
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from support.clones import TRUST
from support.cluster import USER
from support.engine import import_image, private_engine
from support.manual import assert_shows
from support.project import command_lines, files_containing, finish
from support.searches import bisect, causes, job_of, numbered_commits, why
from support.servers import serving
from support.terminal import Terminal

SECRET = "s3cr3t-for-one-step"
# No /proc, no calls to Linux's scheduler, another system's name, and no socket for an engine.
_AS_ON_A_MAC = """
import os, platform, sys
sys.addaudithook(lambda event, _: event == "socket.connect" and os._exit(99))
del os.sched_getaffinity, os.sched_setaffinity
platform.system, platform.machine = lambda: "Darwin", lambda: "arm64"
from tfci.cli.main import main
main()
"""
_HIDE = 'mount -t tmpfs none /sys && mount -t tmpfs none /proc && exec "$@"'
ON_A_MAC = ["unshare", "--mount", "sh", "-c", _HIDE, "-", sys.executable, "-I", "-c", _AS_ON_A_MAC]


def test_a_job_runs_there_with_the_changes_and_leaves_its_results_here(near, far, on):
    build = 'id -un; cat edited new; echo "$IN_CHECKOUT $IN_HOME" >$TFCI_OUTPUT_DIR/paths'
    use = "cp $TFCI_INPUT_DIR/build/paths $TFCI_OUTPUT_DIR/copy; echo $PWD/x >$TFCI_OUTPUT_DIR/pwd"
    use += "; touch $TFCI_OUTPUT_DIR/$'tool-\\xe9'; chmod +x $TFCI_OUTPUT_DIR/tool*"
    near.write({"ci/envs/own": "IN_CHECKOUT=$TFCI_GIT_DIR/x\nIN_HOME=$HOME/y\n", "edited": "old\n"})
    near.jobs(build={"steps": [build]}, use={"steps": [use], "needs": ["build"]}).commit()
    near.write({"edited": "changed\n", "new": "untracked\n"})
    result = near.tfci("run", "use", "--json", *on, TFCI="own", program=ON_A_MAC)
    record = result.json
    assert (result.code, record["machine"]["worker"]) == (0, on[1]), result.err
    assert f"{USER}\nchanged\nuntracked\n" in result.err
    assert [each["path"] for each in record["source"]["changes"]] == ["edited", "new"]
    in_checkout, in_home = (near.root / "build_output/copy").read_text().split()
    assert in_checkout == (near.root / "build_output/pwd").read_text().strip()
    assert os.access(near.root / "build_output/tool-\udce9", os.X_OK)
    assert in_home == f"{far.parent}/y"
    assert near.tfci("show", record["id"], "--json").json == record
    assert len(near.tfci("runs", "--json").json) == 2
    assert list(far.glob("tfci/tasks/*-*")) == []


def test_a_red_run_replays_there_as_same(ci, laptop, cluster, on, tmp_path):
    """The worker can reach neither the remote nor the checkout."""
    ci.write({"check.sh": "#!/bin/bash\ngit describe --tags\necho 'error: the sum'\nexit 3\n"})
    ci.git("tag", "v1")
    ci.run("check", code=1)
    bundle = ci.export(tmp_path / "red.zip")
    cluster.set_up(laptop, box={}, hpc={"slurm": ""})
    assert laptop.tfci("repro", bundle, *on).refused(2, "needs your consent", "--allow host")
    replay = laptop.repro(bundle, *on, *TRUST, program=ON_A_MAC)
    assert (replay["verdict"], replay["machine"]["worker"]) == ("same", on[1])
    assert laptop.tfci("show", "--log").out.startswith("v1\n")


def test_a_foreign_lines_envs_are_evaluated_there_and_not_here(ci, laptop, cluster):
    trace = cluster.own_folder("trace")
    trace.chmod(0o777)
    ci.write({"ci/envs/own": f"touch {trace}/$(id -un)\nDATA=$TFCI_GIT_DIR/data\n"}).commit()
    ci.git("push", "--quiet", "origin", "HEAD")
    word = ci.tfci("run", "check", TFCI="own,no_upload").word
    (trace / "root").unlink()
    replay = cluster.set_up(laptop, box={}).repro(word, "--on", "box", *TRUST)
    assert (replay["verdict"], os.listdir(trace)) == ("same", [USER])  # noqa: PTH208
    assert replay["variables"]["DATA"] == f"{replay['machine']['checkout']}/data"
    assert replay["origins"]["DATA"][0]["file"] == "ci/envs/own"
    assert [each for each in replay["differences"] if each["kind"] == "variable"] == []


def test_a_foreign_run_gets_a_container_there_with_no_engine_here(ci, laptop, cluster):
    with private_engine() as engine:
        engine.folder.chmod(0o711)
        Path(engine.address.removeprefix("unix://")).chmod(0o666)
        image = import_image(engine, "tfci-test:worker", ["bash", "sleep", "env"])
        docker = {"TFCI_DOCKER_ENABLE": "1", "TFCI_DOCKER_IMAGE": image}
        word = ci.tfci("run", "check", DOCKER_HOST=engine.address, **docker).word
        cluster.set_up(laptop, box={"env": {"DOCKER_HOST": engine.address}})
        assert laptop.tfci("repro", word, "--on", "box").refused(2, "--yes")
        replay = laptop.repro(word, "--on", "box", "--yes", program=ON_A_MAC)
        assert (replay["verdict"], replay["sandbox"]["kind"]) == ("same", "docker")
        bundle = laptop.export(laptop.root.with_name("replay.zip"))
    without_docker = cluster.set_up(ci, box={}).tfci("repro", bundle, "--on", "box", "--yes")
    options = "--allow host --set TFCI_DOCKER_ENABLE=0"
    assert without_docker.refused(125, "on worker box: no Docker engine", options)
    assert ci.repro(bundle, "--on", "box", *options.split())["verdict"] == "same"


def test_a_workers_run_is_the_users_own_only_on_that_worker(near):
    red = job_of(near, "true").run("check", "--on", "box", code=1)["id"]
    assert near.repro(red, "--on", "box")["verdict"] == "same"
    assert near.tfci("repro", red).refused(2, "made elsewhere")
    assert near.repro(red, *TRUST)["verdict"] == "same"


def test_a_shell_opens_there_with_its_steps_secret(near, on):
    near.jobs(red=[{"run": 'echo "error: ${#TOKEN}"; false', "secrets": ["TOKEN"]}])
    near.env["TOKEN"] = SECRET
    near.run("red", code=1)
    terminal = Terminal(near, "shell", "last", *on)
    terminal.expect("$ ")
    terminal.type('echo "as $(id -un), $(test -t 0 && echo typed)"; again; exit 7')
    terminal.expect(f"as {USER}, typed")
    terminal.expect(f"error: {len(SECRET)}")
    assert terminal.exit_code() == 7
    piped = near.tfci("shell", *on, text="id -un; ls ci\n")
    assert (piped.code, piped.out) == (0, f"{USER}\njobs.yaml\n"), piped.err


def test_a_shell_on_failure_leaves_the_record_too(near):
    near.jobs(red=["echo kept >left; false"])
    terminal = Terminal(near, "run", "red", "--shell-on-failure", "--on", "box")
    terminal.expect("$ ")
    terminal.type("cat left; exit")
    terminal.expect("kept")
    assert terminal.exit_code() == 1
    assert near.tfci("show", "--json").json["status"] == "failed"


def test_bisect_finds_what_fails_only_there_in_one_slurm_job(near, slurm):
    job_of(near, f"[[ $(id -un) == {USER} && $(<number) -ge 3 ]]")
    commits = numbered_commits(near, 4)
    before = len(slurm.jobs(states="all"))
    report = bisect(near, commits[0], "--on", "hpc")
    assert causes(report) == [("commit", commits[3])]
    assert report["command"] == f"tfci repro {report['failing_run']} --on hpc"
    assert len(slurm.jobs(states="all")) == before + 1


def test_why_names_a_download_that_broke_between_two_runs_there(near, tmp_path):
    (tmp_path / "data").write_text("right")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with serving(HTTPServer(("127.0.0.2", 0), handler)) as server:
        url = f"http://127.0.0.2:{server.server_port}/data"
        job_of(near, f"[[ $(curl -fsS {url}) != right ]]").env["TFCI"] = "record_downloads"
        good = near.run("check", "--on", "box")["id"]
        (tmp_path / "data").write_text("wrong")
        bad = near.run("check", "--on", "box", code=1)["id"]
    assert near.tfci("clean", "--caches", "--on", "box").code == 0
    assert causes(why(near, good, bad, "--on", "box")) == [("download", url)]


def test_secrets_reach_only_their_steps_and_no_file_or_command_line(near, cluster, gate, on):
    listing = {"run": f'echo "$TOKEN ${{#TOKEN}}"; {gate.step}', "secrets": ["TOKEN"]}
    other = [{"run": "true", "secrets": ["OTHER"]}]
    near.jobs(job=['echo "[$TOKEN$OTHER$API_KEY]"', listing], other=other)
    unused = {"OTHER": "of-another-job", "API_KEY": "listed-nowhere"}
    process = near.start("run", "job", *on, TOKEN=SECRET, **unused)
    step = gate.wait()
    for value in (SECRET, *unused.values()):
        assert files_containing(value, cluster.folder) == []
        assert [line for line in command_lines() if value in line] == []
    holders = [
        p for p in cluster.processes() if SECRET.encode() in Path(f"/proc/{p}/environ").read_bytes()
    ]
    assert holders == [] and SECRET.encode() in Path(f"/proc/{step}/environ").read_bytes()
    gate.open()
    result = finish(process)
    assert result.code == 0, result.err
    assert near.log().startswith(f"[]\n<secret:TOKEN> {len(SECRET)}\n")
    assert files_containing(SECRET, near.state) == []


def test_a_replay_that_lacks_a_gpu_names_the_worker_that_has_one(near, cluster):
    job_of(near, "true")
    cluster.set_up(near, gpu={}, cpu={"ssh": "other-name"})
    near.run("--on", "cpu", "--", "true")
    with cluster.with_gpus():
        red = near.run("check", "--on", "gpu", code=1, TFCI_GPU_ENABLE="1")
        assert len(red["machine"]["gpus"]) == 3
        here = near.tfci("repro", red["id"], *TRUST, "--json")
        assert here.json["verdict"] == "unknown"
        before, after = here.err.split("tfci: running")
        (command,) = re.findall(r"worker gpu has a GPU: `tfci (.*)`", before)
        assert command in after
        assert_shows("docs/reference/workers.md", "has a GPU", before)
        assert [each["worker"] for each in here.json["workers"]] == ["gpu"]
        assert near.tfci(*command.split()).json["verdict"] == "same"
    there = near.repro(red["id"], "--on", "gpu")
    assert there["verdict"] == "unknown"
    assert "worker gpu has none" in there["verdict_reasons"][0]
