"""The same proxy for a container, whose own network has only a loopback here."""

import pytest
from support.engine import podman_service
from support.internet import BREAKS, WORKS
from support.project import WAIT_FOR_GO, finish, remove_sandboxes, wait_until
from support.searches import causes, why

from tfci.config.pass_env import PROXIES


def helpers(engine):
    return [each for each in engine.api.containers(all=True) if "/door" in each["Command"]]


@pytest.mark.parametrize("options", ["", "--network=host"])
def test_a_run_is_recorded_replayed_and_explained(contained, internet, nightly, engine, options):
    url = internet.put("a.txt", WORKS)
    contained.env["TFCI_DOCKER_ARGS"] = options
    nightly(f"curl -fsSo ~/got {url}")
    green = contained.run("check")
    assert [each["url"] for each in green["downloads"]] == [url]
    internet.put("a.txt", BREAKS)
    red = contained.run("check", code=1)["id"]
    internet.put("a.txt", WORKS)
    assert contained.repro(red)["verdict"] == "same"
    assert causes(why(contained, green["id"], red)) == [("download", url)]
    assert helpers(engine) == []


def test_a_killed_run_leaves_no_container(contained, engine):
    running = contained.start("run", "--", "bash", "-c", f": >started; {WAIT_FOR_GO}")
    wait_until((contained.root / "started").exists)
    assert len(helpers(engine)) == 1
    running.kill()
    finish(running)
    assert contained.tfci("runs").code == 0
    assert helpers(engine) == []


def test_no_network_stays_no_network(contained, internet):
    command = ("--", "curl", "-fsS", internet.put("a.txt", WORKS))
    contained.run(*command, code=1, TFCI_DOCKER_ARGS="--network=none")
    assert internet.requests == []


def test_a_foreign_run_reaches_only_what_its_container_can(contained, internet, nightly, tmp_path):
    laptop = nightly(f"curl -fsSo ~/got {internet.put('big.bin', bytes(2 << 20))}")
    contained.run("check")
    small, whole = contained.export(tmp_path / "small.zip"), str(tmp_path / "whole.zip")
    assert contained.tfci("export", "--downloads", "-o", whole).code == 0
    internet.requests.clear()
    for options in ([], ["--live"], ["--as-of-run"]):
        assert laptop.repro(small, "--yes", *options)["status"] == "failed"
    assert laptop.repro(whole, "--yes", code=0)["verdict"] == "same"
    assert internet.requests == []


def test_podman_gives_the_proxy_the_containers_own_loopback(with_toolchain):
    start = "python -m http.server --bind 127.0.0.2 8000 2>/dev/null &"
    wait = "until (: </dev/tcp/127.0.0.2/8000) 2>/dev/null; do sleep 0.1; done"
    url = "http://127.0.0.2:8000/ci/jobs.yaml"
    get = f"python -c 'import urllib.request as r; r.urlopen(\"{url}\").read()'"
    project = with_toolchain.jobs(j=[f"{start}\n{wait}\n{get}"])
    with podman_service() as address:
        project.env |= {"DOCKER_HOST": address, "TFCI_DOCKER_ARGS": "--network=none"}
        project.env = {name: value for name, value in project.env.items() if name not in PROXIES}
        record = project.run("j", "-e", "py311,linux_x86,record_downloads")
        remove_sandboxes(project)
    assert [each["url"] for each in record["downloads"]] == [url]
