"""A worker's files and git's answers are the user's, and only what has changed is sent."""

import os
import re
import shutil

from support.clones import another_user, push_to_new_remote
from support.matrices import with_submodule
from support.programs import need_program

STATE = """\
git status --short; git describe --tags --always; git log --format=%s; git branch --show-current
list() { find . -path ./.git -prune -o -path ./build_output -prune -o "$@" | LC_ALL=C sort; }
list ! -path ./library/.git -printf '%p %m %y %l\\n'
list -type f ! -name .git -print | xargs cksum
"""
ON = ("--on", "box")


def assert_equal_there(project):
    assert project.output_of(STATE, *ON) == project.output_of(STATE)


def bytes_sent(project, *arguments):
    """As ssh counts them."""
    log = project.root.with_name("ssh.log")
    log.write_text("")
    project.run(*arguments, "--on", "counted")
    return int(re.search(r"Transferred: sent (\d+)", log.read_text())[1])


def test_a_second_run_sends_only_what_changed(near, cluster):
    cluster.set_up(near, counted={"ssh": f"-v -E {near.root.with_name('ssh.log')} box"})
    near.write({"committed": os.urandom(1 << 20)}).jobs(job=["cat small"]).commit()
    near.write({"untracked": os.urandom(1 << 20), "small": "1"})
    assert bytes_sent(near, "job") > 2 << 20
    assert bytes_sent(near, "job") < 50_000
    assert bytes_sent(near.write({"small": "2"}), "job") < 50_000
    assert near.log() == "2"
    near.write({"small": "3"}).commit()
    assert bytes_sent(near, "job") < 50_000
    assert near.log() == "3"


def test_nothing_that_a_step_did_there_reaches_the_next_run(near):
    files = {
        "a/b/kept": "1\n",
        "a/edited": "2\n",
        "removed": "3\n",
        "swapped": "4\n",
        "text": "5\n",
    }
    near.write(files).commit()
    near.git("tag", "v1")
    near.output_of("chmod 600 removed", *ON)
    assert_equal_there(near)
    untouched = near.output_of("stat -c %i.%y text", *ON)
    mess = (
        "echo x >a/edited; rm removed swapped; mkdir -p swapped/in a/.git build_output; touch a/new"
    )
    near.output_of(f"{mess}; git tag v2; chmod 700 a/b/kept; chmod 0 a/b", *ON)
    assert_equal_there(near)
    assert near.output_of("stat -c %i.%y text", *ON) == untouched

    near.git("rm", "--quiet", "-r", "a/b")
    near.write({".gitattributes": "text eol=crlf\n", "a/b": "now a file\n"}).commit()
    (near.root / "text").unlink()
    near.git("checkout", "text")
    (near.root / "link").symlink_to("removed")
    assert_equal_there(near)


def test_submodules_and_lfs_data_get_there(near):
    need_program("git-lfs")
    near.git("lfs", "install")
    near.write({".gitattributes": "*.dat filter=lfs -text\n", "one.dat": "1" * 500})
    with_submodule(near).commit()
    near.write({"library/code": "edited\n", "two.dat": "2" * 500})
    assert_equal_there(near)
    push_to_new_remote(near.write({"one.dat": "3" * 500}))
    shutil.rmtree(near.root / ".git/lfs/objects")
    assert near.tfci("run", *ON, "--", "true").refused(125, "LFS file one.dat")


def test_a_shallow_clone_gets_there_and_so_does_its_history_later(near, cluster, tmp_path):
    near.commit("Second")
    clone = another_user(push_to_new_remote(near), tmp_path / "other", "--depth=1")
    assert_equal_there(cluster.set_up(clone, box={}))
    clone.git("fetch", "--quiet", "--unshallow")
    assert_equal_there(clone)


def test_a_change_that_cannot_be_sent_is_never_passed_over_in_silence(near):
    near.env["API_TOKEN"] = "a-secret-value"
    result = near.write({".env": "a-secret-value"}).tfci("run", "--json", *ON, "--", "ls", ".env")
    assert (result.code, result.json["source"]["changes"]) == (1, [])
    assert "a worker does not get .env" in result.err
    near.write({"ci/jobs.yaml": "# a-secret-value"})
    assert near.tfci("run", *ON, "--", "true").refused(2, "does not get ci/jobs.yaml", "secret")


def test_a_project_outside_git_is_refused(project, cluster):
    assert cluster.set_up(project, box={}).tfci("run", *ON, "--", "true").refused(2, "git init")
    project.git("init", "--quiet")
    assert project.output_of("ls ci", *ON) == "jobs.yaml\n"
