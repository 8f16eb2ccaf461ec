"""Locking and installing, with py-rattler against a channel on loopback."""

import json

import pytest
from support.project import finish, wait_until


def lock_text(project):
    return (project.root / "ci/tools.lock").read_text()


def pins(project):
    return [each["conda"] for each in json.loads(lock_text(project))["toolchains"]]


def test_the_lock_has_pins_and_hashes_but_no_url(locked):
    lock = json.loads(lock_text(locked))
    assert {"hello=1=0", "helper=1=0"} < set(lock["toolchains"][0]["conda"])
    assert len(lock["conda"]["helper=1=0"]["sha256"]) == 64
    assert "127.0.0.1" not in lock_text(locked)


def test_a_run_installs_the_pins_and_then_needs_no_network(locked, channel):
    channel.add("hello", "2")
    first = locked.output_of("hello-tool")
    assert first.startswith(f"hello 1 in {locked.env['XDG_CACHE_HOME']}/tfci/toolchains/")
    assert "draft" not in first
    channel.stop()
    assert locked.output_of("hello-tool") == first
    record = locked.tfci("show", "--json").json
    assert "helper" in [package["name"] for package in record["toolchain"]["conda"]]


def test_pins_move_only_on_upgrade_and_go_only_on_prune(locked, channel):
    before = lock_text(locked)
    channel.add("helper", "2")
    channel.add("extra", "1")
    locked.tfci("lock")
    assert lock_text(locked) == before

    locked.env["TFCI_TOOLS"] = "hello extra"
    locked.tfci("lock")
    assert ["helper=1=0" in each for each in pins(locked)] == [True, True]
    locked.tfci("lock", "--upgrade", "--prune")
    (only,) = pins(locked)
    assert {"helper=2=0", "extra=1=0"} < set(only)


def test_pins_give_way_if_a_new_tool_needs_it(locked, channel):
    channel.add("helper", "2")
    channel.add("picky", "1", depends=["helper >=2"])
    assert locked.tfci("lock", "--prune", TFCI_TOOLS="hello picky").code == 0
    assert "helper=2=0" in pins(locked)[0]


def test_each_cell_of_a_matrix_is_locked_with_its_python(locked, channel):
    for version in ("3.9.1", "3.10.2"):
        channel.add("python", version)
    matrix = "matrices: {m: {jobs: [j], axes: {python: [py39, py310]}}}"
    locked.write({"ci/jobs.yaml": "jobs: {j: {steps: [{run: x}]}}\n" + matrix}).tfci("lock")
    assert locked.output_of("python-tool", TFCI="py310").startswith("python 3.10.2")


def test_a_missing_stale_or_damaged_lock_names_tfci_lock(locked):
    stale = locked.tfci("run", "--", "true", TFCI_TOOLS="hello=2")
    assert stale.refused(2, "stale", "lacks hello=2", "`tfci lock`")
    locked.write({"ci/tools.lock": "<<<<<<< HEAD\n" + lock_text(locked)})
    assert locked.tfci("run", "--", "true").refused(2, "line 1", "`tfci lock`")
    (locked.root / "ci/tools.lock").unlink()
    assert locked.tfci("run", "--", "true").refused(2, "missing", "`tfci lock`")


def test_a_lock_saved_on_windows_is_the_same_lock(locked):
    plan = locked.run("--dry-run", "--", "true")
    locked.write({"ci/tools.lock": lock_text(locked).replace("\n", "\r\n").encode("utf-8-sig")})
    assert locked.run("--dry-run", "--", "true")["toolchain"] == plan["toolchain"]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"TFCI_TOOLS": "hello=9"}, "no set of packages satisfies"),
        ({"TFCI_TOOLS": "other::hello"}, "'other::hello' is not a package"),
        ({"TFCI_PYTHON_VERSION": "three"}, "not a Python version"),
    ],
)
def test_a_request_that_cannot_be_met_leaves_the_lock_alone(locked, variables, expected):
    before = lock_text(locked)
    assert locked.tfci("lock", **variables).refused(2, expected)
    assert lock_text(locked) == before


def test_a_package_with_the_wrong_hash_is_refused(locked, channel):
    channel.add("hello", "1", depends=["something else"])
    assert locked.tfci("run", "--", "hello-tool").refused(125, "cannot install", "hash")


def test_no_network_for_a_first_install_exits_125_and_hides_the_mirrors_password(locked, channel):
    channel.stop()
    mirror = channel.url.replace("://", "://user:s3cret-word@")
    result = locked.tfci("run", "--json", "--", "true", TFCI_TOOLS_CHANNEL=mirror)
    assert result.refused(125, "cannot install the toolchain", "network")
    assert result.json["status"] == "error"
    assert "s3cret-word" not in result.out + result.err
    assert locked.tfci("lock", "--upgrade").refused(125, "cannot read the channel")


def test_concurrent_first_runs_download_each_package_once(locked, channel):
    runs = [locked.start("run", "--", "hello-tool") for _ in range(3)]
    assert [finish(run).code for run in runs] == [0, 0, 0]
    assert len(channel.downloads) == len(set(channel.downloads)) == 5


@pytest.mark.parametrize(("stop", "code"), [("terminate", 130), ("kill", -9)])
def test_an_install_that_was_stopped_is_finished_by_the_next_run(locked, channel, stop, code):
    channel.open_for_downloads.clear()
    process = locked.start("run", "--", "true")
    wait_until(lambda: channel.downloads)
    getattr(process, stop)()
    result = finish(process)
    assert result.code == code
    assert "Traceback" not in result.err
    channel.open_for_downloads.set()
    assert locked.output_of("hello-tool").startswith("hello 1")
    assert [run["status"] for run in locked.tfci("runs", "--json").json] == [
        "passed",
        "interrupted",
    ]


def test_clean_keeps_toolchains_and_records_unless_asked(locked, channel):
    locked.run("--", "true")
    assert locked.tfci("clean").code == 0
    assert "would remove" in locked.tfci("clean", "--caches", "--records", "--dry-run").out
    locked.run("--", "true")
    assert (len(channel.downloads), len(locked.tfci("runs", "--json").json)) == (5, 2)

    assert locked.tfci("clean", "--caches", "--records").code == 0
    locked.run("--", "true")
    assert (len(channel.downloads), len(locked.tfci("runs", "--json").json)) == (10, 1)
