"""Matrices through a real Slurm, and with only some cells on a worker."""

import signal

from support.cluster import USER, through_a_relay
from support.matrices import ONE_CELL, cell_statuses, matrix, ran, with_matrix, with_release
from support.project import finish, wait_until

HPC = ("--on", "hpc")
TWO_CELLS = {"axes": {"python": ["old", "new"], "platform": ["cpu"]}}


def test_needs_are_slurms_dependencies(near, slurm, gate):
    jobs = {
        "build": f"{gate.step}; [[ $PY == old ]]; echo $PY >$TFCI_OUTPUT_DIR/made",
        "test": {"run": "cp $TFCI_INPUT_DIR/build/made $TFCI_OUTPUT_DIR/got", "needs": ["build"]},
    }
    process = with_matrix(near, jobs, **TWO_CELLS).start("matrix", "m", "--json", *HPC)
    wait_until(lambda: len(slurm.jobs()) == 4)
    rows = [each.split("|") for each in slurm.jobs("%j|%i|%E")]
    after = {f"afterok:{job}(unfulfilled)" for name, job, _ in rows if name == "tfci-build"}
    assert {needs for name, _, needs in rows if name == "tfci-test"} == after
    gate.open()
    result = finish(process)
    assert result.code == 1, result.err
    assert cell_statuses(result.json) == {
        "build-old-cpu": "passed",
        "build-new-cpu": "failed",
        "test-old-cpu": "passed",
        "test-new-cpu": "skipped",
    }
    assert (near.root / "build_output/m/test-old-cpu/got").read_text() == "old\n"
    assert len(near.tfci("runs", "--json").json) == 3
    assert ran(matrix(near, "--resume", *HPC, code=1)) == ["build-new-cpu"]


def test_one_command_builds_a_nightly_here_tests_it_there_and_publishes(near):
    test = {"run": "id -un; ls $TFCI_INPUT_DIR/wheel/*.whl", "needs": ["wheel"]}
    with_release(near, jobs={"test": test}, runners={"gpu": [{"job": "test"}]}, **ONE_CELL)
    document = matrix(near, "--on", "gpu=box")
    workers = {run["job"]: run["machine"]["worker"] for run in document["runs"]}
    assert (workers, bool(document["published"])) == ({"wheel": None, "test": "box"}, True)
    assert (near.root / "build_output/m/test-old-cpu/script.log").read_text().startswith(USER)
    assert near.tfci("matrix", "m", "--on", "tpu=box").refused(2, "--on: no chosen cell", "gpu")


def test_a_matrix_goes_on_without_its_connection_and_is_fetched(near, slurm, far, gate):
    test = {"run": "[[ $TOKEN == a-secret* ]]", "needs": ["build"]}
    with_matrix(near, {"build": gate.step, "test": test}, **ONE_CELL)
    text = (
        (near.root / "ci/jobs.yaml")
        .read_text()
        .replace('a-secret* ]]"', 'a-secret* ]]", "secrets": ["TOKEN"]')
    )
    near.write({"ci/jobs.yaml": text}).env["TOKEN"] = "a-secret-value"
    with through_a_relay(slurm, near, far) as cut:
        process = near.start("matrix", "m", "--json", *HPC)
        wait_until(lambda: len(slurm.jobs()) == 2)
        gate.wait()
        cut()
        lost = finish(process)
        assert (lost.code, {*cell_statuses(lost.json).values()}) == (125, {"error"})
        gate.open()
        wait_until(lambda: not slurm.jobs())
        fetched = near.tfci("fetch", "--json")
        assert [each["status"] for each in fetched.json["runs"]] == ["passed", "passed"]
        assert ran(matrix(near, "--resume", *HPC)) == []
    assert list(far.glob("tfci/tasks/*-*")) == []


def test_ctrl_c_cancels_every_job_of_a_matrix(near, slurm, gate):
    with_matrix(near, {"build": gate.step, "test": {"run": "true", "needs": ["build"]}}, **ONE_CELL)
    process = near.start("matrix", "m", "--json", *HPC)
    wait_until(lambda: len(slurm.jobs()) == 2)
    gate.wait()
    process.send_signal(signal.SIGINT)
    result = finish(process)
    assert (result.code, [*cell_statuses(result.json).values()]) == (
        130,
        ["interrupted", "skipped"],
    )
    wait_until(lambda: not slurm.jobs())


def test_a_cluster_without_docker_has_the_locked_toolchain_and_only_its_jobs_gpus(
    locked, near, slurm
):
    slurm.set_up(near, hpc={"slurm": "--gres=gpu:1"}, plain={"slurm": ""})
    near.jobs(job=['hello-tool; echo "[$CUDA_VISIBLE_DEVICES]"'])
    near.env |= {"TFCI_DOCKER_ENABLE": "auto", "TFCI_GPU_ENABLE": "1"}
    with slurm.with_gpus():
        take_two = ("--gres=gpu:2", "--output=/dev/null", "--wrap=sleep 600")
        slurm.slurm("sbatch", *take_two)
        wait_until(lambda: slurm.jobs("%T") == ["RUNNING"])
        record = near.run("job", *HPC)
        assert near.tfci("run", "job", "--on", "plain").refused(125, "no NVIDIA GPU")
    assert (record["sandbox"]["kind"], record["machine"]["gpus"]) == ("host", ["H200"])
    shell = near.tfci("shell", *HPC, text="echo $CUDA_VISIBLE_DEVICES", TFCI_GPU_ENABLE="0")
    assert shell.out == "2\n", shell.err
    printed = near.tfci("show", record["id"], "--log").out
    assert (str(slurm.home) in printed, printed.endswith("[2]\n")) == (True, True), printed


def test_options_that_sbatch_refuses_are_an_error_and_leave_no_run(near, slurm):
    slurm.set_up(near, hpc={"slurm": "--partition=none"})
    assert near.tfci("run", *HPC, "--", "true").refused(125, "sbatch failed", "partition")
    assert near.tfci("runs", "--json").json == []
