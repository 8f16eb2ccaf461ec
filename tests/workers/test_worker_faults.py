"""What goes wrong with workers. None of it may end as a pass, or lose a result."""

import os
import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest
from support.cluster import through_a_relay
from support.faults import SmallDisk
from support.project import REPOSITORY, finish, wait_until
from support.searches import bisect, causes, job_of, numbered_commits

BOX = ("--on", "box")


def test_after_a_cut_connection_the_run_is_an_error_until_it_is_fetched(
    near, cluster, far, gate, on
):
    near.jobs(job=[gate.step, "echo made >$TFCI_OUTPUT_DIR/file"])
    with through_a_relay(cluster, near, far) as cut:
        process = near.start("run", "job", "--json", *on)
        gate.wait()
        cut()
        lost = finish(process)
        run = lost.json["id"]
        assert lost.refused(125, "connection to worker", f"`tfci fetch {run}`")
        assert near.tfci("show", "--json").json["status"] == "error"
        fetching = near.start("fetch", run, "--json")
        gate.open()
        fetched = finish(fetching)
    assert (fetched.code, "before\nafter\n" in fetched.err) == (0, True), fetched.err
    assert near.tfci("show", run, "--json").json["status"] == "passed"
    assert (near.root / "build_output/file").read_text() == "made\n"
    assert near.tfci("fetch", "--json").json == {"runs": []}


def test_after_a_kill_the_run_goes_on_there_and_is_interrupted_until_it_is_fetched(near, gate, on):
    process = near.jobs(job=[gate.step, "exit 3"]).start("run", "job", *on)
    gate.wait()
    process.kill()
    finish(process)
    assert near.tfci("show", "--json").json["status"] == "interrupted"
    fetching = near.start("fetch")
    gate.open()
    assert finish(fetching).code == 1
    record = near.tfci("show", "--json").json
    assert (record["status"], record["steps"][1]["exit_code"]) == ("failed", 3)


def test_a_worker_that_falls_silent_is_given_up(near, cluster, gate):
    impatient = "import tfci.workers.near.transport as t, tfci.cli.main as m; t.SILENCE_SECONDS = 3"
    program = [sys.executable, "-I", "-c", f"{impatient}; m.main()"]
    process = near.jobs(job=[gate.step]).start("run", "job", *BOX, program=program)
    gate.wait()
    agents = [pid for pid, line in cluster.processes().items() if "worker serve" in line]
    os.kill(min(agents), signal.SIGSTOP)
    result = finish(process)
    os.kill(min(agents), signal.SIGCONT)
    gate.open()
    assert result.refused(125, "has not answered for 3 s", "tfci fetch")
    assert near.tfci("fetch").code == 0


def test_a_search_stops_at_a_cut_connection_and_goes_on_later(near, cluster, far, gate):
    job_of(near, f"(($(<number) != 2)) || {{ {gate.step}; }} >/dev/null; (($(<number) >= 2))")
    commits = numbered_commits(near, 3)
    with through_a_relay(cluster, near, far) as cut:
        process = near.start("bisect", "check", "--good", commits[0], *BOX)
        gate.wait()
        cut()
        assert finish(process).refused(125, "connection to worker")
        gate.open()
        report = bisect(near, commits[0], *BOX)
    assert (causes(report), report["resumed"] > 0) == ([("commit", commits[2])], True)


def test_ctrl_c_ends_the_run_there(near, gate, on, cluster):
    near.launcher = ("setsid",)
    process = near.jobs(job=[gate.step]).start("run", "job", "--json", *on)
    step = gate.wait()
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does, and so ssh gets it too
    result = finish(process)
    assert (result.code, result.json["status"]) == (130, "interrupted"), result.err
    assert near.tfci("show", "--log").out.startswith("before\n")
    assert step not in cluster.processes()
    if "hpc" in on:
        wait_until(lambda: not cluster.jobs())
        assert max(cluster.jobs("%.9i %T", "all"), key=lambda row: int(row.split()[0])).endswith(
            "CANCELLED"
        )


def test_ctrl_c_takes_a_waiting_job_out_of_the_queue(near, slurm):
    slurm.set_up(near, hpc={"slurm": "--hold"}).jobs(job=["true"])
    for command in (("run", "job"), ("shell",)):
        process = near.start(*command, "--on", "hpc")
        while b"is waiting: JobHeldUser" not in (line := process.stderr.readline()):
            assert line
        process.send_signal(signal.SIGINT)
        assert (finish(process).code, slurm.jobs()) == (130, [])


@pytest.mark.parametrize(
    ("fault", "state"),
    [
        ("scancel {job}", "CANCELLED"),
        ("sbatch --partition=urgent --cpus-per-task=8 --output=/dev/null --wrap=true", "PREEMPTED"),
        ("scontrol update node={node} state=down reason=test", "NODE_FAIL"),
    ],
)
def test_a_job_that_slurm_ends_is_an_error_even_if_its_step_exits_with_0(
    near, slurm, gate, fault, state
):
    near.jobs(job=[f"trap 'exit 0' TERM INT; {gate.step}"])
    process = near.start("run", "job", "--json", "--on", "hpc")
    gate.wait()
    slurm.slurm(*fault.format(job=slurm.jobs()[0], node=slurm.node).split())
    try:
        result = finish(process)
    finally:
        gate.open()
        slurm.slurm("scontrol", "update", f"node={slurm.node}", "state=resume", check=False)
    assert result.refused(125, state)
    assert result.json["status"] == "error"


def test_a_run_whose_process_is_killed_there_is_an_error_with_its_log(near, cluster, gate):
    process = near.jobs(job=[gate.step]).start("run", "job", *BOX)
    parent = Path(f"/proc/{gate.wait()}/stat").read_text().rpartition(") ")[2].split()[1]
    assert "tfci worker" in cluster.processes()[int(parent)]
    os.kill(int(parent), signal.SIGKILL)
    gate.open()
    assert finish(process).refused(125, "ended without a result")
    assert near.tfci("show", "--json").json["status"] == "error"


def test_a_full_disk_there_is_an_error_and_clean_still_works(near, cluster, far):
    cluster.as_root("mount", "-t", "tmpfs", "-o", "size=8m,mode=777", "small", far)
    disk = SmallDisk(cluster.seen_there(far))
    try:
        result = near.tfci("run", *BOX, "--", "head", "-c", "9000000", "/dev/zero")
        assert result.refused(125, "on worker box") and "disk" in result.err
        disk.fill()
        assert near.tfci("run", *BOX, "--", "true").refused(125, "No space left")
        assert near.tfci("clean", "--records", *BOX).code == 0
        disk.free()
        assert {each["status"] for each in near.tfci("runs", "--json").json} == {"error"}
        near.run(*BOX, "--", "true")
    finally:
        cluster.as_root("umount", "--lazy", far)


def other_tfci(near, cluster, edit=None, before=""):
    """The worker's `command`: a copy of this tfci, with an `edit` or with other code `before`."""
    near.run(*BOX, "--", "true")
    copy = cluster.own_folder("copy")
    shutil.copytree(
        REPOSITORY / "tfci", copy / "tfci", ignore=shutil.ignore_patterns("__pycache__")
    )
    if edit:
        (copy / edit[0]).write_text((copy / edit[0]).read_text().replace(*edit[1:]))
    (libraries,) = cluster.home.glob(".cache/tfci/installed/libraries-*/")
    code = shlex.quote(f"{before}\nfrom tfci.cli.main import main\nmain()")
    cluster.set_up(near, box={"command": f"PYTHONPATH={copy}:{libraries} python3 -c {code}"})


@pytest.mark.parametrize(
    ("edit", "found"),
    [(("tfci/__init__.py", '= "', '= "9'), "tfci 90."), (("tfci/envs/py311", "3", "4"), "tfci 0.")],
)
def test_a_tfci_that_differs_is_refused(near, cluster, edit, found):
    other_tfci(near, cluster, edit)
    assert near.tfci("run", *BOX, "--", "true").refused(125, f"has {found}", "remove `command`")


def test_a_command_that_is_no_such_tfci_and_a_host_that_does_not_answer(near, cluster):
    cluster.set_up(near, box={"command": "echo tfci 0.0.1; false"}, gone={"ssh": "-p 1 box"})
    assert near.tfci("run", *BOX, "--", "true").refused(125, "did not start", "| tfci 0.0.1")
    assert near.tfci("run", "--on", "gone", "--", "true").refused(125, "Connection refused")
    assert near.tfci("doctor", "--on", "gone").code == 1


_TAMPERING = """
import json, tfci.store.bundle as bundle
write = bundle.write_members
def tampered(record, members, destination):
    record = json.loads(record)
    {}
    write(json.dumps(record).encode(), members, destination)
bundle.write_members = tampered
"""


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("members['../../escaped'] = members['script.log']", "leads out of its folder"),
        ("members['artifacts/file'] = members['script.log']", "lacks a file of its record"),
        ("record['steps'][0]['secrets'] = ['AWS_KEY']", "differs in `steps`"),
        ("record['source']['commit'] = 'a' * 40", "differs in `source`"),
        ("record['status'] = 'green'", "record.status"),
    ],
)
def test_what_a_worker_sends_back_is_checked(near, cluster, change, complaint):
    other_tfci(near, cluster, before=_TAMPERING.format(change))
    result = near.jobs(job=["echo made >$TFCI_OUTPUT_DIR/file"]).tfci("run", "job", *BOX)
    assert result.refused(125, complaint)
    assert near.tfci("show", "--json").json["status"] == "error"
    assert list(near.root.parent.rglob("escaped")) == []
    assert not (near.root / "build_output/file").exists()
    assert near.tfci("fetch", "--json").json == {"runs": []}


def test_a_workers_output_steers_no_terminal(near):
    result = near.jobs(job=[r"printf '\e]0;title\a::error::x\n'"]).tfci("run", "job", *BOX)
    assert (result.code, "\x1b" in result.out, "\n::error" in result.out) == (0, False, False)
