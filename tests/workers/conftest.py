import pytest
from support.cluster import running_cluster
from support.project import wait_until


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


@pytest.fixture(params=["box", "hpc"])
def on(request):
    """The options for each of the two workers."""
    if request.param == "hpc":
        request.getfixturevalue("slurm")
    return "--on", request.param


@pytest.fixture
def gate(cluster):
    return Gate(cluster.own_folder("gate"))


class Gate:
    """Holds a step on the worker until the test opens it."""

    def __init__(self, folder):
        self.reached, self._open = folder / "reached", folder / "open"
        self.step = f"echo before; echo $$ >{self.reached}"
        self.step += f"; until [[ -e {self._open} ]]; do sleep 0.05; done; echo after"

    def wait(self):
        wait_until(lambda: self.reached.exists() and self.reached.read_text())
        return int(self.reached.read_text())

    def open(self):
        self._open.touch()
