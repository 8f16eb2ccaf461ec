"""An image that the run rebuilds, and one that the run is already in."""

import os

import pytest
from support.clones import push
from support.engine import push_image, running_registry


@pytest.fixture
def registry(engine, tmp_path):
    with running_registry(tmp_path) as address:
        yield address


@pytest.fixture
def rebuilding(ci_in_docker, image, registry, laptop):
    dockerfile = f"FROM {image} AS devel\nENV STAGE=devel\nFROM devel\nENV STAGE=last\n"
    push(ci_in_docker.jobs(j=["echo $STAGE"]), {"images/Dockerfile": dockerfile})
    for user in (ci_in_docker, laptop):
        # Debian's client has BuildKit built in.
        user.env["PATH"] = f"/usr/bin:{os.environ['PATH']}"
    ci_in_docker.env |= {
        "TFCI_DOCKER_IMAGE": f"{registry}/build:latest",
        "TFCI_DOCKER_REBUILD_ENABLE": "1",
        "TFCI_DOCKER_REBUILD_ARGS": "--target=devel images",
    }
    return ci_in_docker


def test_a_rebuilt_image_is_used_pushed_and_replayed(rebuilding, engine, laptop):
    name = rebuilding.env["TFCI_DOCKER_IMAGE"]
    result = rebuilding.tfci("run", "j", TFCI_DOCKER_REBUILD_UPLOAD_ENABLE="1")
    facts = rebuilding.tfci("show", "--json").json["sandbox"]
    assert (result.code, rebuilding.log()) == (0, "devel\n"), result.err
    assert facts["image_digest"].startswith(name.replace(":latest", "@sha256:"))
    rebuilding.tfci("clean")
    engine.api.remove_image(name)
    assert laptop.repro(result.word, "--yes", code=0)["sandbox"]["image_id"] == facts["image_id"]

    again = (result.word, f"--set=TFCI_DOCKER_IMAGE={name}")
    assert laptop.tfci("repro", *again, "--yes").refused(2, "docker build", "--allow host")
    laptop.repro(*again, "--allow=host", code=0)
    assert engine.api.images(name) == []


def test_a_build_that_fails_is_an_error_with_dockers_words(rebuilding):
    result = rebuilding.tfci("run", "j", TFCI_DOCKER_REBUILD_ARGS="--target=absent images")
    assert result.refused(125, "cannot build", "absent", "TFCI_DOCKER_REBUILD_ARGS")


def test_a_run_in_a_ci_container_is_replayed_in_its_image(ci, laptop, engine, registry, tmp_path):
    digest = push_image(engine, f"{registry}/ci:1", "from-the-image")
    push(ci.jobs(j=['echo "<$IMAGE_NOTE>"']), {})
    result = ci.tfci("run", "j", TFCI_HOST_IMAGE=digest, TFCI_DOCKER_ENABLE="1")
    record = ci.tfci("show", "--json").json
    assert (record["sandbox"]["kind"], record["sandbox"]["image"]) == ("host", digest)
    assert record["warnings"] == []

    laptop.env["DOCKER_HOST"] = engine.address
    for source in (result.word, ci.export(tmp_path / "run.zip")):
        replay = laptop.tfci("repro", source, "--yes")
        assert (replay.code, "<from-the-image>" in replay.out) == (0, True), replay.err
    assert laptop.repro(replay.word, "--yes", code=0)["sandbox"]["image_digest"] == digest
    on_host = (result.word, "--set=TFCI_DOCKER_ENABLE=0")
    assert laptop.tfci("repro", *on_host, "--yes").refused(2, "--allow host")


def test_a_declared_image_without_a_digest_gets_a_warning(project):
    (warning,) = project.run("--", "true", TFCI_HOST_IMAGE="build:latest")["warnings"]
    assert "has no digest" in warning
