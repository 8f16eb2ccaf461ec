"""An image's identity and digest on Docker's containerd store, for which there is a stand-in."""

import hashlib
import io
import json

import pytest
from support.containerd_store import containerd_store
from support.engine import import_image, push_image, running_registry

from tfci.sandbox.docker import images
from tfci.sandbox.docker.engine import connect
from tfci.sandbox.docker.exported import configuration_hash
from tfci.sandbox.docker.tar import archive


@pytest.fixture(scope="module")
def registry(engine, tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as address:
        yield address


def test_an_unpushed_image_is_the_same_on_both_stores_and_after_a_cached_build(
    engine, registry, ci_in_docker
):
    ci, name = ci_in_docker, import_image(engine, f"{registry}/unpushed:1", ["bash", "sleep"])
    service = {"image": name, "run": "sleep 60", "ready": "true"}
    ci.jobs(j={"services": {"s": service}, "steps": ["true"]}).env["TFCI_DOCKER_IMAGE"] = name
    classic = ci.run("j")
    with containerd_store(engine, has_origins=False) as store:
        replay = ci.repro(classic["id"], code=0, DOCKER_HOST=store.address)
        assert (replay["verdict"], replay["differences"], store.exports) == ("same", [], 1)
        store.attestation = "second"
        record = ci.run("j", DOCKER_HOST=store.address)
        assert ci.tfci("clean").code == 0
    identity = engine.api.inspect_image(name)["Id"]
    assert (record["sandbox"]["image_id"], record["sandbox"]["image_digest"]) == (identity, None)
    assert record["services"][0]["pins"] == [identity]
    engine.api.remove_image(name)


def test_a_build_is_found_by_either_id_that_buildx_reports(engine, registry, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    name = import_image(engine, f"{registry}/built:1", ["bash"])
    identity = engine.api.inspect_image(name)["Id"]
    with containerd_store(engine, has_origins=True) as store:
        first = images.built_image(connect(store.address), name, identity)
        store.attestation = "second"
        second = images.built_image(connect(store.address), name, store.inspect(name)["Id"])
    assert first.id != second.id
    assert [(each.identity, each.digest) for each in (first, second)] == [(identity, None)] * 2
    engine.api.remove_image(name)


@pytest.mark.parametrize("has_origins", [False, True])
def test_only_a_name_that_a_registry_serves_has_a_digest(
    engine, registry, has_origins, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    pulled, renamed, local = (f"{registry}/{each}:1" for each in ("pulled", "renamed", "local"))
    digest = push_image(engine, pulled, f"served-{has_origins}")
    engine.api.pull(pulled)
    engine.api.tag(pulled, renamed)
    import_image(engine, local, ["bash"])
    with containerd_store(engine, has_origins=has_origins) as store:
        found = [
            images.named_image(connect(store.address), name, False, None, reporter=None)
            for name in (pulled, renamed, local)
        ]
    assert [each.digest for each in found] == [digest, digest, None]
    assert found[0].identity == engine.api.inspect_image(pulled)["Id"] != found[0].id
    for name in (pulled, renamed, local):
        engine.api.remove_image(name)


def test_an_export_with_only_manifests_gives_the_identity_of_each_platform():
    blobs = {}

    def add(document):
        content = json.dumps(document).encode()
        blobs[name := f"sha256:{hashlib.sha256(content).hexdigest()}"] = content
        return name

    configurations = {"amd64": "sha256:a", "arm64": "sha256:b", "unknown": "sha256:attestation"}
    manifests = [
        {"digest": add({"config": {"digest": digest}}), "platform": {"architecture": architecture}}
        for architecture, digest in configurations.items()
    ]
    details = {"Id": add({"manifests": manifests}), "RootFS": {}}
    found = [
        configuration_hash(io.BytesIO(archive(blobs)), details | {"Architecture": each})
        for each in ("amd64", "arm64", "s390x")
    ]
    assert found == ["sha256:a", "sha256:b", None]
