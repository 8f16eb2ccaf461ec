"""A replay gets the recorded tree from wherever it still is, and leaves the checkout alone."""

import http.server
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.clones import FAILS, PASSES, TRUST, another_user, contents, push
from support.project import REPOSITORY, finish
from support.servers import serving

LISTING = "git status --short; git rev-parse @; find . -name .git -prune -o -printf '%p %m %l\\n'"


def log_of(project):
    return project.tfci("show", "--log").out


def test_uncommitted_work_replays_as_it_was_and_no_checkout_changes(ci, laptop, tmp_path):
    push(ci, {"gone": "", "changed": "old", ".gitignore": "*.o\n"})
    ci.write({"unpushed": ""}).commit()
    (ci.root / "gone").unlink()
    (ci.root / "link").symlink_to("nowhere")
    ci.write({"changed": "new\n", "staged": "", "odd é": "#!/bin/sh"}).git("add", "staged")
    ci.run("--", "bash", "-c", f"({LISTING}; cat changed) | grep -v build_output | sort")
    laptop.write({"check.sh": "stashed"}).git("stash", "--quiet")
    laptop.write({"check.sh": "dirty", "mine": ""})
    Path(laptop.env["HOME"], ".gitconfig").write_text("[core]\nautocrlf = true\n")
    before = contents(laptop.root)

    replay = laptop.repro(ci.export(tmp_path / "b.zip"), *TRUST, code=0)
    assert log_of(laptop) == ci.log()
    assert replay["source"] == ci.tfci("show", "--json").json["source"]
    assert contents(laptop.root) == before


def test_a_replay_finds_nothing_of_the_one_before_and_no_ignored_file(ci):
    ci.write({".gitignore": "*.o\n", "stale.o": ""})
    ci.run("--", "bash", "-c", "ls -A ~ .; touch left.o ~/left; echo x >> check.sh")
    for _ in range(2):
        ci.repro("last", code=0)
        assert not {"stale.o", "left.o", "left"} & set(log_of(ci).split())


def test_a_run_outlives_its_commit(ci):
    ci.write({"check.sh": FAILS + "# amended"}).commit()
    ci.run("check", code=1)
    ci.git("reset", "--quiet", "--hard", "@^")
    ci.git("reflog", "expire", "--expire=now", "--all")
    ci.git("gc", "--quiet", "--prune=now")
    assert ci.repro("last")["verdict"] == "same"


def test_a_line_uses_that_commits_own_jobs_and_envs(ci, laptop):
    ci.jobs(added=["test $FLAVOUR = new; git describe --tags; exit 4"])
    ci.write({"ci/envs/new": "FLAVOUR=old"}).commit()
    ci.git("tag", "v1")
    push(ci, {"ci/envs/new": "FLAVOUR=new"})
    ci.git("push", "--quiet", "--tags")
    word = ci.tfci("run", "added", "--timeout=9m", TFCI="new").word
    push(ci.jobs(), {"ci/envs/new": "FLAVOUR=newer"})
    replay = laptop.repro(word, *TRUST)
    assert (replay["verdict"], replay["steps"][0]["timeout"]) == ("same", 540)
    assert log_of(laptop) == ci.log()


@pytest.fixture
def merged(ci, tmp_path):
    """A depth-1 clone of a pull request's merge, which fails although both parents pass."""
    push(ci, {"check.sh": "#!/bin/bash\n[[ ! -e a || ! -e b ]] || ! echo a and b clash\n"})
    ci.git("checkout", "--quiet", "-b", "topic")
    push(ci, {"a": ""})
    ci.git("checkout", "--quiet", "main")
    push(ci, {"b": ""})
    ci.git("checkout", "--quiet", "--detach")
    ci.git("merge", "--quiet", "--no-edit", "topic")
    ci.git("push", "--quiet", "origin", "HEAD:refs/pull/1/merge")
    worker = another_user(ci, tmp_path / "worker", "--depth=1")
    worker.git("fetch", "--quiet", "--depth=1", "origin", "pull/1/merge:refs/remotes/pull/1/merge")
    worker.git("checkout", "--quiet", "pull/1/merge")

    ci.git("push", "--quiet", "origin", ":refs/pull/1/merge")
    ci.git("checkout", "--quiet", "topic")
    push(ci, {"check.sh": PASSES}, "The branch moves on")
    ci.git("-C", "../remote.git", "gc", "--quiet", "--prune=now")
    return worker


@pytest.mark.parametrize("depth", ["--depth=1", "--no-local"])
def test_a_merge_that_is_gone_is_made_again_from_its_parents(ci, merged, tmp_path, depth):
    word, original = merged.tfci("run", "check").word, merged.tfci("show", "--json").json
    result = another_user(ci, tmp_path / "user", depth).tfci("repro", "--json", word, *TRUST)
    assert "is gone, so" in result.err and result.json["unmatched"] == []
    assert (result.json["verdict"], result.json["source"]["tree"]) == (
        "same",
        original["source"]["tree"],
    )


def test_a_merge_that_is_gone_comes_from_the_bundle_even_with_no_remote(laptop, merged, tmp_path):
    merged.run("--", "bash", "-c", "git log -1 --format=%H; ./check.sh", code=1)
    shutil.rmtree(tmp_path / "remote.git")
    assert laptop.repro(merged.export(tmp_path / "b.zip"), *TRUST)["verdict"] == "same"
    assert log_of(laptop) == merged.log()


def test_a_merge_whose_tree_the_parents_do_not_give_is_refused(laptop, merged):
    merged.git("fetch", "--quiet", "--unshallow", "origin", "main", "topic")
    merged.write({"resolved": "by hand"}).git("add", "resolved")
    parents = [f"-p{line[7:]}" for line in merged.git("cat-file", "-p", "@").splitlines()[1:3]]
    merged.git(
        "checkout", "-q", merged.git("commit-tree", *parents, "-mM", merged.git("write-tree"))
    )
    word = merged.tfci("run", "check").word
    assert laptop.tfci("repro", word, *TRUST).refused(2, "gives another tree", "bundle")


def test_a_commit_that_cannot_be_had_is_named(ci, laptop):
    commit = ci.write({"never": "pushed"}).commit()
    word = ci.tfci("run", "check").word
    assert laptop.tfci("repro", word, *TRUST).refused(2, f"{commit} is not available", "remote.git")
    other = laptop.repro(word, "--commit", "HEAD", *TRUST)
    assert other["source"]["commit"] == laptop.git("rev-parse", "HEAD")
    assert other["differences"][0]["name"] == "commit"
    assert laptop.tfci("repro", word, "--commit", "nope").refused(2, "no commit 'nope'")


def test_a_remote_that_is_down_is_a_failure_of_infrastructure(ci, laptop):
    class Down(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(503)

    with serving(http.server.HTTPServer(("127.0.0.1", 0), Down)) as server:
        push(ci, {"new": ""})
        ci.git("remote", "set-url", "origin", f"http://127.0.0.1:{server.server_port}/a.git")
        laptop.git("remote", "remove", "origin")
        assert laptop.tfci("repro", ci.tfci("run", "check").word, *TRUST).refused(125, "503")


def test_a_line_does_not_pass_a_commit_off_as_uncommitted_work(ci, laptop):
    untracked = laptop.tfci("repro", ci.write({"junk": ""}).tfci("run", "check").word, *TRUST)
    assert "without the run's uncommitted, untracked files, such as junk" in untracked.err
    assert "verdict: same" in untracked.out

    word = ci.write({"check.sh": FAILS + "# edited"}).tfci("run", "check").word
    assert laptop.tfci("repro", word, *TRUST).refused(2, "uncommitted changes", "check.sh")
    assert (
        laptop.repro(word, "--commit", ci.git("rev-parse", "@"), *TRUST)["source"]["changes"] == []
    )


def test_submodules_replay_with_their_own_changes(ci, laptop, tmp_path):
    library = ci.at(tmp_path / "library")
    library.write({"value": "one\n"}).commit()
    ci.git("submodule", "--quiet", "add", "../library", "third party/library")
    commit = push(ci.jobs(j=["cat third*/library/value; git status --short"]), {})
    word = ci.tfci("run", "j").word
    for options in ((), ("--commit", commit)):
        laptop.repro(word, *options, *TRUST, code=0)
        assert log_of(laptop) == "one\n"
    later = push(ci, {"later": ""})
    laptop.repro(word, "--commit", later, *TRUST, code=0)
    assert log_of(laptop) == "one\n"

    inner = ci.at(ci.root / "third party/library")
    inner.write({"value": "two\n"}).commit()
    inner.write({"value": "three\n"})
    ci.run("j")
    laptop.repro(ci.export(tmp_path / "b.zip"), *TRUST, code=0)
    assert log_of(laptop) == ci.log() == 'three\n M "third party/library"\n'


def test_a_project_in_a_subfolder_and_before_its_first_commit_replays(project, tmp_path):
    project.git("init", "--quiet")
    inner = project.at(project.root / "inner").jobs(j=["cat here"]).write({"here": "inner\n"})
    inner.run("j")
    assert inner.repro("last", code=0)["root"] == "inner"
    assert log_of(inner) == "inner\n"


def test_here_tries_a_fix_with_the_recorded_configuration(ci, laptop, tmp_path):
    push(ci, {"ci/envs/e": "LEVEL=recorded", ".gitignore": "*.rc\n"})
    ci.run("check", code=1, TFCI="e")
    laptop.git("pull", "--quiet")
    fix = "#!/bin/bash\necho $LEVEL; ls *.rc; touch made\n"
    laptop.write({"check.sh": fix, "ci/envs/e": "LEVEL=local", "user.rc": ""})
    before = contents(laptop.root)
    replay = laptop.repro(ci.export(tmp_path / "b.zip"), "--here", *TRUST, code=0)
    assert replay["verdict"] == "different"
    planned = laptop.repro(tmp_path / "b.zip", "--here", "--dry-run", code=0)["source"]
    assert planned["changes"] == replay["source"]["changes"] != []
    assert replay["differences"][0]["details"] == ["changed: check.sh", "changed: ci/envs/e"]
    assert log_of(laptop).startswith("recorded\nls: cannot access")
    assert contents(laptop.root) == before


def test_a_run_outside_git_replays_only_here(project):
    project.run("--", "ls", "nothing", code=1)
    assert project.tfci("repro", "last").refused(2, "no git commit", "--here")
    assert project.repro("last", "--here")["verdict"] == "same"


def test_a_fetch_reaches_ones_own_remote_as_the_checkout_does(ci, tmp_path):
    word = ci.tfci("run", "check").word
    push(ci, {"later": ""})
    shallow = another_user(ci, tmp_path / "shallow", "--depth=1")
    remote = Path(shallow.git("remote", "get-url", "origin").removeprefix("file://"))
    moved = remote.rename(tmp_path / "moved.git")
    shallow.git("config", f"url.{moved.as_uri()}.insteadOf", remote.as_uri())
    shallow.git("remote", "set-url", "--add", "origin", "file:///a-mirror")
    assert shallow.repro(word, *TRUST)["verdict"] == "same"


def test_the_manuals_recipe_for_a_ci_container_lets_tfci_and_its_steps_use_git(project):
    if os.geteuid() != 0:
        pytest.skip("only root can give a checkout away")
    project.jobs(test=["git status"]).commit()
    subprocess.run(["chown", "-R", "4321", project.root], check=True)
    assert project.tfci("run", "test").refused(125, "another user owns it")
    recipe = (REPOSITORY / "docs/how-to/own-workflow.md").read_text().partition("container: ")[2]
    trust = re.findall(r"- run: (.*)", recipe)[0]
    finish(project.start(trust, program=["bash", "-c"], GITHUB_WORKSPACE=str(project.root)))
    assert project.run("test", TFCI_HOST_IMAGE="build:1")["status"] == "passed"


def test_a_checkout_of_another_owner_that_git_trusts_replays(ci):
    if os.geteuid() != 0:
        pytest.skip("only root can give a checkout away")
    ci.write({"unpushed": ""}).commit()
    ci.git("config", "--global", "safe.directory", str(ci.root))
    ci.git("remote", "remove", "origin")
    word = ci.tfci("run", "check").word
    ci.tfci("clean", "--records")
    subprocess.run(["chown", "-R", "4321", ci.root], check=True)
    assert ci.repro(word, *TRUST)["verdict"] == "same"
