import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from support.browser import launched, watched_page
from support.channel import Channel
from support.checkouts import SMALL_WORKLOAD, copy_build
from support.clones import FAILS, another_user, push_to_new_remote
from support.cluster import running_cluster
from support.dashboards import History
from support.engine import any_engine, import_image
from support.internet import Internet
from support.project import REPOSITORY, TFCI_SCRIPT, Project, base_environment, remove_sandboxes
from support.services import SERVE

from tfci.util import files
from tfci.util.folders import Cache

MARKED_BY_FIXTURE = {"engine": "docker", "toolchain_cache": "toolchain", "cluster": "cluster"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile(
    "long", deadline=None, database=None, derandomize=False, max_examples=3000
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")
    parser.addoption("--update", action="store_true", help="rewrite golden and generated files")
    parser.addoption("--tensorflow", action="store_true", help="also compare with TensorFlow")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(config, items):
    if not config.getoption("--tensorflow"):
        optional = [item for item in items if item.get_closest_marker("tensorflow")]
        config.hook.pytest_deselected(items=optional)
        items[:] = [item for item in items if item not in optional]
    for item in items:
        for fixture, marker in MARKED_BY_FIXTURE.items():
            if fixture in item.fixturenames:
                item.add_marker(marker)
    schedule_for_workers(items)


def schedule_for_workers(items):
    """A file stays on one worker. Slow files go first, so that the workers finish together."""
    runtime = {item.path for item in items if "committed_runtime" in item.fixturenames}
    marks = (*MARKED_BY_FIXTURE.values(), "runners")
    slow = {item.path for item in items if any(map(item.get_closest_marker, marks))}
    items.sort(key=lambda item: (item.path not in runtime, item.path not in slow))
    for item in items:
        # A worker has one Bazel cache, so this compiles the runtime once.
        group = "runtime" if item.path in runtime else item.path.stem
        group = "cluster" if item.get_closest_marker("cluster") else group
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    may_skip = any(map(item.get_closest_marker, ("libtpu", "released")))
    if report.skipped and item.config.getoption("--no-skips") and not may_skip:
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure under --no-skips. {report.longrepr[2]}"
    return report


@pytest.fixture
def assert_matches_file(request):
    def check(path, text):
        if request.config.getoption("--update"):
            path.write_text(text)
        assert path.read_text() == text, "if this is intended, run `ci/test --quick --update`"

    return check


@pytest.fixture(scope="session")
def engine():
    with any_engine() as found:
        yield found


@pytest.fixture(scope="session")
def image(engine):
    programs = ["bash", "cat", "env", "head", "ln", "mkdir", "rm", "setsid", "sleep", "tail"]
    programs += ["touch", "whoami"]
    name = import_image(engine, "tfci-test:small", programs)
    yield name
    engine.api.remove_image(name, force=True)


@pytest.fixture(scope="session")
def toolchain_cache():
    """One cache for all tests of the locked toolchain. Downloads are shared with the developer."""
    folder = Path(tempfile.mkdtemp(prefix="tfci-test"))
    (folder / "tfci").mkdir()
    for downloads in (Cache.of_user().packages, Cache.of_user().repodata):
        downloads.mkdir(parents=True, exist_ok=True)
        (folder / "tfci" / downloads.name).symlink_to(downloads)
    yield folder
    files.remove(folder)


@pytest.fixture
def project(tmp_path):
    """An empty project outside git."""
    (tmp_path / "home").mkdir()
    made = Project(tmp_path / "project", base_environment(tmp_path / "home", tmp_path / "cache"))
    yield made.write({"ci/jobs.yaml": ""})
    remove_sandboxes(made)


@pytest.fixture
def in_docker(engine, image, project):
    project.env |= {"DOCKER_HOST": engine.address, "TFCI_DOCKER_ENABLE": "1"}
    project.env |= {"TFCI_DOCKER_IMAGE": image}
    return project


@pytest.fixture(
    params=["project", pytest.param("in_docker", marks=pytest.mark.docker)], ids=["host", "docker"]
)
def anywhere(request):
    """A project on the host, then one in Docker."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def ci(project):
    """A pushed project whose job `check` fails."""
    return push_to_new_remote(project.jobs(check=["./check.sh"]).write({"check.sh": FAILS}))


@pytest.fixture
def laptop(ci, tmp_path):
    made = another_user(ci, tmp_path / "laptop")
    yield made
    remove_sandboxes(made)


@pytest.fixture
def ci_in_docker(in_docker, ci, laptop):
    laptop.env["DOCKER_HOST"] = in_docker.env["DOCKER_HOST"]
    return ci


@pytest.fixture
def with_toolchain(engine, toolchain_cache, project):
    """A project that runs in the image assembled from this repository's lock."""
    shutil.copy(REPOSITORY / "ci/tools.lock", project.root / "ci")
    project.env |= {"DOCKER_HOST": engine.address, "XDG_CACHE_HOME": str(toolchain_cache)}
    project.env |= {"TFCI": "py311,linux_x86"}
    return project


@pytest.fixture(scope="module")
def repository_copy(toolchain_cache, tmp_path_factory):
    """This repository's jobs and Bazel set-up in a new checkout, with a small workload."""
    made = copy_build(tmp_path_factory.mktemp("copy"), toolchain_cache).write(SMALL_WORKLOAD)
    for folder in (".venv", "tfci"):
        (made.root / folder).symlink_to(REPOSITORY / folder)
    made.commit()
    yield made
    remove_sandboxes(made)


@pytest.fixture(scope="module")
def committed_runtime(engine, toolchain_cache, tmp_path_factory):
    also = ("runtime", "LICENSE", ".clang-format", "pyproject.toml")
    made = copy_build(tmp_path_factory.mktemp("runtime"), toolchain_cache, *also)
    made.commit()
    made.env |= {
        "DOCKER_HOST": engine.address,
        "TFCI_DOCKER_ENABLE": "1",
        "TFCI_DOCKER_ARGS": "--network none",
        "TFCI_IDLE_SECONDS": "0",
        # These toolchains have one compiler, so they can share what it built.
        "TFCI_BAZEL_COMMON_ARGS": f"--disk_cache={toolchain_cache}/tfci/bazel/shared",
    }
    yield made
    remove_sandboxes(made)


@pytest.fixture
def checkout(committed_runtime):
    """This repository's real runtime, in Docker with no network."""
    committed = committed_runtime
    first = committed.git("rev-parse", "HEAD")
    yield committed.at(committed.root)
    committed.git("reset", "--quiet", "--hard", first)
    committed.git("clean", "--quiet", "--force", "-dx")


@pytest.fixture(scope="module")
def downloads_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(request, downloads_folder):
    with launched(getattr(request, "param", "chromium"), downloads_folder) as started:
        yield started


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "records")


@pytest.fixture
def internet(tmp_path):
    made = Internet(tmp_path / "internet")
    yield made
    made.stop()


@pytest.fixture
def recorded(project, internet):
    """A project whose runs record their downloads."""
    project.env["TFCI"] = "record_downloads"
    internet.trusted_by(project)
    return project


@pytest.fixture(scope="module")
def with_curl(engine):
    name = import_image(engine, "tfci-test:curl", ["bash", "curl", "grep", "sleep"])
    yield name
    engine.api.remove_image(name, force=True)


@pytest.fixture
def contained(recorded, engine, with_curl):
    recorded.env |= {"DOCKER_HOST": engine.address, "TFCI_DOCKER_ENABLE": "1"}
    recorded.env |= {"TFCI_DOCKER_IMAGE": with_curl}
    return recorded


@pytest.fixture(scope="module")
def server_image(engine):
    programs = ["bash", "cat", "perl", "sleep", "touch"]
    return import_image(engine, "tfci-test:server", programs, scripts={"serve": SERVE})


@pytest.fixture(scope="session")
def cluster():
    with running_cluster() as running:
        yield running


@pytest.fixture
def far(cluster):
    """The worker's state folder. Its cache, with the installed tfci, serves all tests."""
    return cluster.own_folder("state")


@pytest.fixture
def near(project, cluster, far):
    """A project in git whose user has the workers `box`, over ssh, and `hpc`, through Slurm."""
    env = {"XDG_STATE_HOME": far}
    cluster.set_up(project, box={"env": env}, hpc={"env": env, "slurm": "--time=10"})
    project.write({".gitignore": "build_output\n"}).commit()
    return project


@pytest.fixture
def slurm(cluster):
    cluster.start_slurm()
    yield cluster
    cluster.cancel_all()


@pytest.fixture
def channel(tmp_path):
    made = Channel(tmp_path / "channel")
    made.add("helper", "1")
    made.add("hello", "1", depends=["helper"])
    yield made
    made.stop()


@pytest.fixture
def locked(project, channel):
    project.env |= {"TFCI_TOOLS": "hello", "TFCI_TOOLS_CHANNEL": channel.url}
    result = project.tfci("lock")
    assert result.code == 0, result.err
    return project


@pytest.fixture
def tfci_on_path(project, tmp_path):
    folder = project.at(tmp_path / "installed").write({"tfci": TFCI_SCRIPT}).root
    project.env["PATH"] = f"{folder}:{project.env['PATH']}"
    return folder
