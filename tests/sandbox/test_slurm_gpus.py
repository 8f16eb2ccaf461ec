"""A run inside a Slurm job, of which these tests have only the variables."""

import pytest
from support.gpus import slurm_job, tfci_with

from tfci.sandbox import machine
from tfci.sandbox.docker.args import parse_docker_args
from tfci.sandbox.docker.devices import fit_devices
from tfci.sandbox.slurm_gpus import keep_to_assigned_gpus
from tfci.util.errors import InfrastructureError

MODELS = ("T4", "A100", "H100", "H200")
SHOW = 'echo "[${CUDA_VISIBLE_DEVICES-unset}]"'


@pytest.fixture
def enter(monkeypatch):
    monkeypatch.setattr(machine, "gpu_models", lambda: MODELS)
    for name in (*slurm_job("0"), "SLURM_STEP_GPUS"):
        monkeypatch.delenv(name, raising=False)
    return lambda variables: [monkeypatch.setenv(*each) for each in variables.items()]


def for_the_engine(options, image_env=None):
    config = {"HostConfig": dict(parse_docker_args(options.split()).host_config), "Env": []}
    fit_devices(config, image_env or {}, is_podman=False)
    requests = config["HostConfig"].get("DeviceRequests", [])
    assert not any(each["Count"] for each in requests)
    return [name for each in requests for name in each["DeviceIDs"]] + config["Env"]


@pytest.mark.parametrize(
    ("variables", "models"),
    [
        ({"CUDA_VISIBLE_DEVICES": "1"}, MODELS),  # outside a job
        (slurm_job(""), ()),
        (slurm_job("1,3"), ("A100", "H200")),
        (slurm_job("1,3", visible="0,1"), ("A100", "H200")),
        (slurm_job("1,2,3") | {"SLURM_STEP_GPUS": "2", "CUDA_VISIBLE_DEVICES": "0"}, ("H100",)),
        (slurm_job("2,3", visible="3"), ("H200",)),
        (slurm_job("2,3", visible="1"), ("H200",)),
        (slurm_job("2,3", visible="7"), ("H100", "H200")),
        (slurm_job("2", visible="NoDevFiles"), ()),
        (slurm_job("") | {"CUDA_VISIBLE_DEVICES": "2"}, ("H100",)),
        (slurm_job("") | {"SLURM_JOB_GPUS": "2"}, ("H100",)),
        (slurm_job("9", visible="MIG-5c89852c"), ("an NVIDIA GPU",)),
    ],
)
def test_only_the_assigned_gpus_can_be_used(enter, variables, models):
    enter(variables)
    assert machine.usable_gpus() == models


@pytest.mark.parametrize(
    ("own", "on_the_host", "in_a_container"),
    [
        (None, "2,3", None),
        ("2,3", "2,3", "0,1"),
        ("1", "3", "1"),
        ("3", "3", "1"),
        ("1,0", "3,2", "1,0"),
        ("0,1,2,3,4,5,6,7", "2,3", "0,1"),
        ("", "", ""),
        ("-1", "", ""),
    ],
)
def test_a_job_chooses_among_the_assigned_gpus(enter, own, on_the_host, in_a_container):
    enter(slurm_job("2,3"))
    for in_container, expected in ((False, on_the_host), (True, in_a_container)):
        variables = {} if own is None else {"CUDA_VISIBLE_DEVICES": own}
        keep_to_assigned_gpus(variables, in_container=in_container)
        assert variables.get("CUDA_VISIBLE_DEVICES") == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--gpus=all", ["2", "3"]),
        ("--gpus=1", ["2"]),
        ("--gpus=device=1", ["3"]),
        ("--device=nvidia.com/gpu=all", ["nvidia.com/gpu=2", "nvidia.com/gpu=3"]),
        ("--device=nvidia.com/gpu=0 --device=a.org/b=all", ["nvidia.com/gpu=2", "a.org/b=all"]),
    ],
)
def test_the_engine_is_asked_only_for_assigned_gpus(enter, options, expected):
    enter(slurm_job("2,3", visible="0,1"))
    assert for_the_engine(options) == expected


@pytest.mark.parametrize(("numbers", "expected"), [("2,3", "2,3"), ("", "void")])
def test_so_is_nvidias_runtime_when_the_image_asks_for_all(enter, numbers, expected):
    enter(slurm_job(numbers))
    given = for_the_engine("", {"NVIDIA_VISIBLE_DEVICES": "all"})
    assert given == [f"NVIDIA_VISIBLE_DEVICES={expected}"]


@pytest.mark.parametrize(
    ("numbers", "options"),
    [
        ("", "--gpus=all"),
        ("2", "--gpus=2"),
        ("2", "--gpus=device=1"),
        ("2", "--device=nvidia.com/gpu=3"),
        ("2", "--device=/dev/nvidia0"),
        ("2", "--privileged"),
    ],
)
def test_a_container_that_would_get_another_gpu_is_refused(enter, numbers, options):
    enter(slurm_job(numbers))
    with pytest.raises(InfrastructureError, match="Slurm did not assign"):
        for_the_engine(options)


def test_steps_on_the_host_get_the_assigned_gpus(project):
    project.jobs(j=[SHOW, {"run": SHOW, "env": {"CUDA_VISIBLE_DEVICES": "1"}}])
    options = {"program": tfci_with(*MODELS)}
    record = project.run("j", **options, **slurm_job("1,3"))
    assert (record["machine"]["gpus"], project.log()) == (["A100", "H200"], "[1,3]\n[3]\n")
    record = project.run("j", **options, **slurm_job(""))
    assert (record["machine"]["gpus"], project.log()) == ([], "[]\n[]\n")
    result = project.tfci("run", "j", **options, **slurm_job("3"))
    assert result.refused(125, "CUDA_VISIBLE_DEVICES=1", "job 17 has 1 GPU")
    result = project.tfci("run", "j", **options, **slurm_job(""), TFCI_GPU_ENABLE="1")
    assert result.refused(125, "TFCI_GPU_ENABLE is 1")
