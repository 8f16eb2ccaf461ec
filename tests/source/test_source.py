"""A record holds the exact tree that ran, and the user's repository is never written."""

import os
import shutil

import pytest
from support.clones import contents


@pytest.fixture
def origin(project, tmp_path):
    made = project.at(tmp_path / "origin")
    made.write({"ci/jobs.yaml": "", "a": "a", "b": "b", "c": "c", "d/e": "e", ".gitignore": "*.o"})
    made.commit("First")
    return made


def clone(origin, name, *options):
    origin.git("clone", "--quiet", *options, origin.root.as_uri(), f"../{name}")
    return origin.at(origin.root.parent / name)


def restore(origin, project, record):
    """A new clone that has nothing else but the packs that tfci kept."""
    fresh = clone(origin, f"fresh-{record['id']}")
    for pack in project.run_folder(record).parent.parent.rglob("*.pack"):
        fresh.git("index-pack", "--stdin", stdin=pack.read_bytes())
    return fresh


def test_a_clean_pushed_checkout_needs_no_copy(origin):
    work = clone(origin, "work")
    source = work.run("--", "true")["source"]
    assert [source["commit"], source["tree"]] == work.git("rev-parse", "@", "@^{tree}").split()
    assert (source["branch"], source["subject"], source["changes"]) == ("main", "First", [])
    assert list(work.state.rglob("*.pack")) == []


def test_every_kind_of_change_can_be_restored_elsewhere(origin):
    work = clone(origin, "work")
    work.write({"unpushed": "1"}).commit()
    work.run("--", "true")
    work.write({"unpushed": "2"}).commit()
    work.write({"staged": "staged"}).git("add", "staged")
    work.git("mv", "b", "moved")
    (work.root / "c").unlink()
    shutil.rmtree(work.root / "d")
    work.write({"a": "changed", "c/now-a-folder": "x", "d": "now a file", "ignored.o": "x"})
    work.write({"odd \n\"name' é": b"\0\xff", "-run.sh": "#!/bin/sh"})
    (work.root / "link").symlink_to("nowhere")
    before = contents(work.root / ".git")

    record = work.run("--", "true")
    assert contents(work.root / ".git") == before
    work.git("add", "--all")
    assert record["source"]["tree"] == work.git("write-tree")
    fresh = restore(origin, work, record)
    fresh.git("checkout", "--quiet", record["source"]["commit"])
    fresh.git("read-tree", "--reset", "-u", record["source"]["tree"])
    assert (fresh.root / "staged").read_text() == "staged"
    assert (fresh.root / "unpushed").read_text() == "2"
    assert fresh.git("rev-list", "--count", "HEAD") == "3"


def test_a_pull_requests_merge_in_a_shallow_clone_keeps_its_parents_and_objects(origin):
    base = origin.git("rev-parse", "HEAD")
    origin.git("switch", "--quiet", "--create", "topic")
    head = origin.write({"feature": "new"}).commit()
    origin.git("switch", "--quiet", "--detach", "main")
    origin.git("merge", "--quiet", "--no-ff", "--message=Merge", "topic")
    origin.git("update-ref", "refs/pull/1/merge", "HEAD")
    origin.git("switch", "--quiet", "main")
    work = clone(origin, "work", "--depth=1")
    work.git(
        "fetch", "--quiet", "--depth=1", "origin", "refs/pull/1/merge:refs/remotes/pull/1/merge"
    )
    work.git("switch", "--quiet", "--detach", "pull/1/merge")

    record = work.run("--", "true")
    assert (record["source"]["parents"], record["source"]["branch"]) == ([base, head], None)
    assert (
        restore(origin, work, record).git("show", f"{record['source']['commit']}:feature") == "new"
    )


def test_a_submodule_is_recorded_with_its_own_changes(origin, project):
    project.commit()
    project.git("submodule", "--quiet", "add", origin.root.as_uri(), "third party")
    project.commit()
    record = project.write({"third party/a": "patched"}).run("--", "true")
    (submodule,) = record["source"]["submodules"]
    assert submodule["path"] == "third party"
    assert submodule["source"]["commit"] == origin.git("rev-parse", "HEAD")
    tree = submodule["source"]["tree"]
    assert restore(origin, project, record).git("show", f"{tree}:a") == "patched"


def test_what_cannot_be_kept_is_named_and_the_run_goes_on(origin):
    work = clone(origin, "work").write({"big": "", "small": "kept", ".env": "T=hunter2-hunter2"})
    os.truncate(work.root / "big", 101 << 20)
    work.git("init", "--quiet", "empty-repository")
    record = work.run("--", "test", "-s", "big", API_TOKEN="hunter2-hunter2")
    omitted = {change["path"]: change["omitted"] for change in record["source"]["changes"]}
    assert omitted == {
        ".env": "secret",
        "big": "size",
        "empty-repository": "unreadable",
        "small": None,
    }
    assert "leaves out big: uncommitted changes are limited to 100 MB" in record["warnings"][0]
    names = restore(origin, work, record).git("ls-tree", "--name-only", record["source"]["tree"])
    assert {"small", "big", ".env"} & set(names.split()) == {"small"}


def test_the_remote_is_recorded_without_credentials(origin):
    origin.git("remote", "add", "origin", "https://user:p4ss@git.example/repo.git")
    assert (
        origin.run("--dry-run", "--", "true")["source"]["remote"] == "https://git.example/repo.git"
    )


def test_a_project_below_the_top_of_a_repository_with_no_commit(project):
    project.git("init", "--quiet", "..")
    record = project.run("--", "true")
    assert (record["root"], record["source"]["commit"]) == ("project", None)
    assert record["source"]["tree"]
