"""Reading TFCI_DOCKER_ARGS."""

import pytest

from tfci.model.plan import Limits
from tfci.sandbox.docker.args import OPTIONS, parse_docker_args


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("--gpus all", {"DeviceRequests": [{"Count": -1, "Capabilities": [["gpu"]]}]}),
        ("--gpus=2", {"DeviceRequests": [{"Count": 2, "Capabilities": [["gpu"]]}]}),
        (
            '--gpus "device=0,2"',
            {"DeviceRequests": [{"Count": 0, "DeviceIDs": ["0", "2"], "Capabilities": [["gpu"]]}]},
        ),
        (
            "--device a.org/b=c:1",
            {"DeviceRequests": [{"Driver": "cdi", "Count": 0, "DeviceIDs": ["a.org/b=c:1"]}]},
        ),
        ("-v /a:/b:ro -v/c:/d --volume=n:/e", {"Binds": ["/a:/b:ro", "/c:/d", "n:/e"]}),
        ("-m 1g --memory=1.5GB --memory-swap -1", {"Memory": 3 << 29, "MemorySwap": -1}),
        ("--rm --init --net=host --privileged", {"NetworkMode": "host", "Privileged": True}),
        ("--add-host a:::1", {"ExtraHosts": ["a:::1"]}),
        (
            "--mount Source=a,dst=/a,readonly=True",
            {"Mounts": [{"Type": "volume", "Source": "a", "Target": "/a", "ReadOnly": True}]},
        ),
    ],
)
def test_options_become_the_engines_settings(text, expected):
    assert parse_docker_args(text.split()).host_config == expected


def test_limits_and_variables_are_set_apart():
    options = parse_docker_args(["--cpus", ".5", "--shm-size", "1m", "-e", "A=b=c", "--env=B"])
    assert options.limits == Limits(cpus=0.5, shm_size=1 << 20)
    assert options.env == {"A": "b=c", "B": None}
    assert "Env" not in options.host_config


@pytest.mark.parametrize(
    ("names", "gpus"),
    [
        ("nvidia.com/gpu=all", "all"),
        ("nvidia.com/gpu=0 nvidia.com/gpu=2", "device=0,2"),
        ("not-nvidia.com/gpu=0", None),
    ],
)
def test_only_nvidias_cdi_devices_count_as_gpus(names, gpus):
    assert parse_docker_args([f"--device={name}" for name in names.split()]).limits.gpus == gpus


@pytest.mark.parametrize("name", OPTIONS)
def test_each_hint_has_an_example_that_works(name):
    options = parse_docker_args([f"{name}={OPTIONS[name].example}"])
    assert options.host_config or options.env


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("--user root", "does not support the Docker option --user"),
        ("-it", "does not support the Docker option -it"),
        ("--memroy=1g", "did you mean '--memory'"),
        ("--memory lots", "--memory cannot take 'lots'"),
        ("--gpus device=0,1", "--gpus cannot take"),
        ("--memory --cpus 1", "--memory needs a value"),
        ("--mount dst=/a,ro=yes", "--mount cannot take"),
        ("-v", "-v needs a value"),
        ('-e A="b c"', "quotes in it are plain characters"),
    ],
)
def test_anything_else_is_refused_by_name_with_its_place(project, text, expected):
    project.write(
        {"ci/envs/a": f"TFCI_DOCKER_ENABLE=1 TFCI_DOCKER_IMAGE=i\nTFCI_DOCKER_ARGS='{text}'"}
    )
    assert project.tfci("run", "--", "true", TFCI="a").refused(2, "ci/envs/a:2", expected)
