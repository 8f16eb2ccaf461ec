import pytest
from support.project import wait_until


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
