"""`pypi:` packages and a job's own tools, with pip against an index on loopback."""

import http.server
import json
import shutil
import zipfile

import pytest
from support.channel import Channel
from support.clones import push_to_new_remote
from support.servers import serving, web_folder

SHOW = 'cat "$TFCI_TOOLS_DIR/pypi/plugin/version.txt"'


def publish(index, version, tags="py3-none-any", content=None):
    (index / "my-plugin").mkdir(parents=True, exist_ok=True)
    info = f"my_plugin-{version}.dist-info"
    metadata = (
        f"Metadata-Version: 2.1\nName: my-plugin\nVersion: {version}\nRequires-Dist: absent\n"
    )
    with zipfile.ZipFile(index / f"my-plugin/my_plugin-{version}-{tags}.whl", "w") as wheel:
        wheel.writestr("plugin/version.txt", content or version)
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tags}\n")


@pytest.fixture
def index(tmp_path):
    publish(tmp_path / "index", "1", "cp312-cp312-manylinux_2_31_x86_64")
    return tmp_path / "index"


@pytest.fixture
def locked(project, index, tmp_path):
    channel = Channel(tmp_path / "channel")
    for name, version in (("hello", "1"), ("extra", "1"), ("extra", "2")):
        channel.add(name, version)
    with web_folder(index) as (url, _):
        project.env |= {"TFCI_TOOLS": "hello pypi:my-plugin", "TFCI_TOOLS_CHANNEL": channel.url}
        project.env |= {"PIP_INDEX_URL": url, "PIP_CONFIG_FILE": "/dev/null", "PIP_RETRIES": "0"}
        result = project.tfci("lock")
        assert result.code == 0, result.err
        yield project
    channel.stop()


def forget_downloads(project):
    assert project.tfci("clean", "--caches").code == 0


def test_a_wheel_is_pinned_by_hash_and_unpacked_without_its_dependencies(locked, index):
    text = (locked.root / "ci/tools.lock").read_text()
    assert len(json.loads(text)["pypi"]["my-plugin=1"]["sha256"]) == 64
    assert "127.0.0.1" not in text
    publish(index, "2")
    forget_downloads(locked)
    assert locked.output_of(SHOW) == "1"

    shutil.rmtree(index)
    assert locked.tfci("lock", TFCI_TOOLS="extra pypi:my-plugin").code == 0
    assert locked.output_of(SHOW, TFCI_TOOLS="extra pypi:my-plugin") == "1"


def test_an_upgrade_moves_the_pin_and_diff_names_it(locked, index):
    before = locked.run("--", "true")
    publish(index, "2")
    assert locked.tfci("lock", "--upgrade").code == 0
    assert locked.output_of(SHOW) == "2"
    assert "pypi:my-plugin" in locked.tfci("diff", before["id"], "last").out


def test_a_wheel_with_the_wrong_hash_is_refused(locked, index):
    publish(index, "1", "cp312-cp312-manylinux_2_31_x86_64", content="changed")
    forget_downloads(locked)
    assert locked.tfci("run", "--", "true").refused(125, "my_plugin-1", "the pinned one is")


def test_a_wheel_that_would_fill_the_disk_is_refused(locked, index):
    publish(index, "2")
    with zipfile.ZipFile(index / "my-plugin/my_plugin-2-py3-none-any.whl", "a") as wheel:
        wheel.writestr("plugin/huge", "")
        wheel.getinfo("plugin/huge").file_size = 5 << 30
    assert locked.tfci("lock", "--upgrade").refused(2, "holds over 4 GB")
    assert locked.output_of(SHOW) == "1"


def test_a_missing_wheel_is_bad_input_and_a_missing_index_is_not(locked):
    assert locked.tfci("lock", TFCI_TOOLS="pypi:my-plugin==9").refused(2, "no wheel", "==9")
    assert locked.tfci("lock", TFCI_TOOLS="pypi:unknown").refused(2, "no wheel", "unknown")
    assert locked.tfci("lock", TFCI_TOOLS="pypi:--pre").refused(2, "is not a package")
    forget_downloads(locked)
    locked.env["PIP_INDEX_URL"] = "http://127.0.0.1:9"
    assert locked.tfci("lock", "--upgrade").refused(125, "does not answer", "PIP_INDEX_URL")
    assert locked.tfci("run", "--", "true").refused(125, "cannot download my-plugin==1")


@pytest.mark.parametrize(("status", "denied"), [(403, "/"), (401, "/"), (403, ".whl")])
def test_an_index_that_refuses_a_wheel_is_not_called_down(locked, index, status, denied):
    class Refusing(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            self.directory = index
            self.send_error(status) if self.path.endswith(denied) else super().do_GET()

    forget_downloads(locked)
    with serving(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refusing)) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        result = locked.tfci("run", "--", "true", PIP_INDEX_URL=url)
    assert result.refused(125, "my-plugin==1", f"refuses it (HTTP {status})")


def test_a_jobs_tools_are_locked_and_reach_only_that_job_and_its_replays(locked):
    locked.jobs(own={"steps": ["extra-tool"], "tools": ["extra=1"]}, other=["extra-tool"])
    assert locked.tfci("run", "own").refused(2, "lacks extra=1", "`tfci lock`")
    locked.tfci("lock")
    locked.tfci("lock", TFCI_TOOLS="hello")
    push_to_new_remote(locked)
    locked.run("other", code=1)
    result = locked.tfci("run", "own")
    assert "extra 1" in locked.log()
    assert locked.repro(result.word, "--yes", "--allow", "host", code=0)["verdict"] == "same"
    changed = locked.repro("last", "--yes", "--allow", "host", "--set", "TFCI_TOOLS=hello", code=0)
    assert (changed["toolchain"]["pypi"], "extra=1" in changed["toolchain"]["specs"]) == ([], True)


def test_the_configurations_version_wins_over_the_jobs(locked):
    locked.jobs(own={"steps": ["extra-tool"], "tools": ["extra=1"]})
    locked.env["TFCI_TOOLS"] = "extra=2"
    locked.tfci("lock")
    locked.run("own")
    assert "extra 2" in locked.log()


def test_a_jobs_tools_need_a_toolchain_and_valid_names(project):
    project.jobs(own={"steps": ["true"], "tools": ["cmake"]})
    assert "does not install the tools of job 'own'" in project.run("own")["warnings"][0]
    project.jobs(own={"steps": ["true"], "tools": ["cmake ninja"]})
    assert project.tfci("run", "own").refused(2, "jobs.yaml:1", "'cmake ninja' is not a package")


def test_a_wheel_moves_by_its_name_and_not_with_its_spec(locked, index):
    publish(index, "2")
    locked.env["TFCI_TOOLS"] = "hello pypi:my-plugin>=1"
    assert (locked.tfci("lock", "--prune").code, locked.output_of(SHOW)) == (0, "1")
    assert "pypi:my-plugin  1 -> 2" in locked.tfci("lock", "--upgrade", "My_Plugin").out
