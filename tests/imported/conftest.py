import pytest
from support.engine import import_image

PROGRAMS = "bash cat chown cp curl env find git grep id ln ls mkdir rm setsid sh sleep tail touch"


@pytest.fixture
def plain(project):
    """A checkout that never used tfci."""
    (project.root / "ci/jobs.yaml").unlink()
    project.write({"README": "A toy\n"}).commit("First")
    return project


@pytest.fixture(scope="module")
def job_image(engine):
    yield import_image(engine, "tfci-test:job", PROGRAMS.split())
    engine.api.remove_image("tfci-test:job", force=True)


@pytest.fixture
def with_engine(plain, engine):
    plain.env["DOCKER_HOST"] = engine.address
    return plain
