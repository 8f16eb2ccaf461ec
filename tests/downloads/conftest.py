import pytest
from support.clones import another_user, push_to_new_remote
from support.internet import CHECK
from support.project import remove_sandboxes


@pytest.fixture
def nightly(recorded, internet, tmp_path):
    """Takes the command of a job `check` that downloads. Returns a colleague's clone."""
    clones = []

    def make(command):
        recorded.write({".gitignore": "build_output\n"}).jobs(check=[command, CHECK])
        clones.append(another_user(push_to_new_remote(recorded), tmp_path / "laptop"))
        internet.trusted_by(clones[-1])
        return clones[-1]

    yield make
    for each in clones:
        remove_sandboxes(each)
