"""A step in a replay gets the answers from git that the run got."""

import sys
from pathlib import Path

import pytest
from support.clones import TRUST, another_user, push, push_to_new_remote
from support.matrices import with_submodule
from support.searches import bisect, causes, job_of, numbered_commits, why

from tfci.model.repro_line import MAX_WORD_LENGTH

ASK = """
    git describe --dirty --always; git describe --tags --always; git status --short --branch
    git for-each-ref --format='%(refname) %(objectname) %(symref)'
    git rev-list --count --all; git rev-parse --is-shallow-repository; git remote --verbose
    git submodule status | cut -c1-41
    git submodule --quiet foreach 'git for-each-ref; git describe --always; git branch'
"""


def asking(project, questions=ASK):
    """Its job's artifact has git's answers, so a replay is the same only if those are."""
    return project.jobs(ask=[f"({questions}) >$TFCI_OUTPUT_DIR/answers"])


def answers(project, record):
    return (project.run_folder(record) / "artifacts/answers").read_text()


def replayed(laptop, ci, record, source=None):
    source = source or ci.export(ci.root.with_name(f"{record['id']}.zip"), record["id"])
    replay = laptop.repro(source, *TRUST, code=0)
    assert answers(laptop, replay) == answers(ci, record)
    assert replay["verdict"] == "same"
    return replay


def many_tags(project, count):
    """Each is annotated, and of a commit of its own."""
    commits = numbered_commits(project, count)[1:]
    tag = "tag v0.{0}\nfrom {1}\ntagger Test <test@example.com> {0} +0000\ndata 2\nv\n"
    project.git(
        "fast-import", "--quiet", stdin="".join(map(tag.format, range(count), commits)).encode()
    )


def test_tags_that_were_never_pushed_or_were_pushed_later(ci, laptop):
    asking(ci).commit()
    ci.git("tag", "--annotate", "--message=One", "v1.0")
    ci.git("tag", "light", "HEAD~")
    ci.git("tag", "aside", ci.git("commit-tree", "-m", "Aside", "-p", "HEAD~", "HEAD^{tree}"))
    ci.git("push", "--quiet", "origin", "HEAD")
    first = ci.run("ask")
    assert answers(ci, first).startswith("v1.0\n")
    assert replayed(laptop, ci, first)["unmatched"] == []

    ci.git("tag", "--annotate", "--message=Two", "v2.0")
    ci.git("tag", "--delete", "v1.0")
    ci.git("push", "--quiet", "origin", "v2.0")
    laptop.git("fetch", "--quiet", "--tags")
    second = ci.run("ask")
    for record in (second, first):
        assert replayed(laptop, ci, record)["differences"] == []
    assert ci.repro(first["id"], code=0)["verdict"] == "same"


def test_remote_tracking_refs_as_they_were_and_no_others(ci, laptop, tmp_path):
    push(asking(ci, f"git diff --name-only origin/main...HEAD; git rev-parse @{{u}}; {ASK}"), {})
    ci.git("clone", "--quiet", "--bare", ".", str(fork := tmp_path / "fork.git"))
    ci.git("remote", "add", "fork", fork.as_uri())
    ci.git(
        "push", "--quiet", "fork", f"{ci.git('commit-tree', '-m', 'A', 'HEAD^{tree}')}:refs/heads/a"
    )
    ci.git("remote", "set-head", "origin", "main")
    ci.git("checkout", "--quiet", "--track", "-b", "topic", "origin/main")
    ci.write({"new": ""}).commit()
    result = ci.tfci("run", "--json", "ask")
    assert answers(ci, result.json).startswith("new\n")
    ci.git("push", "--quiet", "origin", "topic:main", "topic:later")
    laptop.git("pull", "--quiet")
    for source in (None, result.word):
        replayed(laptop, ci, result.json, source)


@pytest.mark.parametrize("depth", [1, 3])
def test_a_shallow_run_stays_shallow_and_a_whole_one_is_whole(ci, tmp_path, depth):
    first = ci.git("rev-parse", "HEAD")
    numbered_commits(asking(ci, f"git cat-file -t {first} 2>&1 || :; {ASK}"), 5)
    ci.git("tag", "--annotate", "--message=Old", "v0.1", first)
    ci.git("push", "--quiet", "--tags", "origin", "HEAD")
    shallow = another_user(ci, tmp_path / "shallow", f"--depth={depth}")
    whole = another_user(ci, tmp_path / "whole")
    cut, uncut = shallow.run("ask"), whole.run("ask")
    assert "v0.1" in answers(whole, uncut) and "v0.1" not in answers(shallow, cut)
    for laptop in (whole, shallow):
        for runner, record in ((shallow, cut), (whole, uncut), (shallow, cut)):
            assert replayed(laptop, runner, record)["unmatched"] == []


def test_submodules_have_their_own_refs(project, tmp_path):
    with_submodule(asking(project))
    (inner,) = (project.at(path.parent) for path in project.root.glob("*/.git"))
    inner.git("tag", "--annotate", "--message=Inner", "lib-1")
    record = push_to_new_remote(project).run("ask")
    assert "refs/tags/lib-1" in answers(project, record)
    replayed(another_user(project, tmp_path / "laptop"), project, record)


def test_ten_thousand_tags_fit_a_small_bundle_and_a_line(project, tmp_path):
    many_tags(asking(project, "git describe; git for-each-ref refs/tags | sha256sum"), 10_000)
    push_to_new_remote(project)
    laptop = another_user(project, tmp_path / "laptop", "--no-tags")
    result = project.tfci("run", "--json", "ask")
    project.git("tag", "--annotate", "--message=Later", "v1")
    project.git("push", "--quiet", "origin", "v1")
    bundle = project.export(tmp_path / "run.zip")
    assert Path(bundle).stat().st_size < 150_000 and len(result.word) < MAX_WORD_LENGTH / 2
    for source in (result.word, bundle):
        assert replayed(laptop, project, result.json, source)["unmatched"] == []


def test_a_line_has_many_remote_branches_only_while_they_stay_as_they_were(ci, laptop):
    push(asking(ci, "git for-each-ref refs/remotes"), {})
    ci.git("push", "--quiet", "origin", *(f"HEAD:refs/heads/b{n}" for n in range(40)))
    result = ci.tfci("run", "--json", "ask")
    assert replayed(laptop, ci, result.json, result.word)["unmatched"] == []
    ci.git("push", "--quiet", "origin", "HEAD:refs/heads/later")
    (lack,) = laptop.repro(result.word, *TRUST, code=0)["unmatched"]
    assert "only some of the run's remote-tracking refs" in lack


def test_a_line_says_what_it_cannot_give_of_the_tags(ci, laptop):
    push(asking(ci, "git describe"), {})
    ci.git("tag", "--annotate", "--message=One", "v1.0")
    result = ci.tfci("run", "--json", "ask")
    (lack,) = replayed(laptop, ci, result.json, result.word)["unmatched"]
    assert "v1.0 was never pushed" in lack


def test_setuptools_scm_gives_one_version_in_the_run_a_replay_and_verify(ci, laptop):
    version = f"{sys.executable} -B -m setuptools_scm"
    push(asking(ci, version), {"pyproject.toml": "[tool.setuptools_scm]\n"})
    ci.git("tag", "--annotate", "--message=A release", "v1.2.0")
    for _ in range(2):
        ci.commit()
    record = ci.run("ask")
    assert answers(ci, record).startswith("1.2.1.dev2+g")
    replayed(laptop, ci, record)
    for user, target in ((ci, "ask"), (laptop, ci.export(ci.root.with_name("run.zip")))):
        document = user.tfci("verify", "--json", target, *TRUST).json
        assert document["reproducible"]
        assert answers(user, document["runs"][-1]) == answers(ci, record)


@pytest.mark.parametrize(
    ("condition", "change", "name"),
    [
        ("git describe 2>/dev/null", ["tag", "--annotate", "--message=One", "v1"], "v1"),
        (
            "! git diff --quiet origin/main",
            ["push", "--force", "origin", "HEAD~:main"],
            "origin/main",
        ),
        ("[[ $(git branch --show-current) != main ]]", ["checkout", "-b", "topic"], "the branch"),
    ],
)
def test_why_names_a_ref(ci, condition, change, name):
    push(job_of(ci, condition), {})
    good = ci.run("check")["id"]
    ci.git(*change)
    ci.git("tag", "unrelated", "HEAD~")
    bad = ci.run("check", code=1)["id"]
    report = why(ci, good, bad)
    assert causes(report) == [("ref", name)]
    assert ci.repro(report["failing_run"])["verdict"] == "same"
    found = ci.tfci("diff", "--json", good, bad).json["differences"]
    assert any(each["name"].endswith(name) for each in found)


def test_why_names_the_depth_and_gives_each_commit_the_runs_depth(ci, tmp_path):
    job_of(ci, "(($(git rev-list --count HEAD) == 2 && $(cat number) >= 3))")
    numbered_commits(ci, 2)
    ci.git("push", "--quiet", "origin", "HEAD")
    early = another_user(ci, tmp_path / "early", "--depth=2")
    good = early.export(tmp_path / "good.zip", early.run("check")["id"])
    commits = [push(ci, {"number": str(n)}) for n in range(3, 7)]
    late = another_user(ci, tmp_path / "late", "--depth=2")
    bad = late.export(tmp_path / "bad.zip", late.run("check", code=1)["id"])
    assert causes(why(ci, good, bad, *TRUST)) == [("commit", commits[0])]

    whole = another_user(ci, tmp_path / "whole")
    assert causes(why(whole, whole.run("check")["id"], bad, *TRUST)) == [
        ("ref", "the depth of history")
    ]


def test_bisect_has_the_checkouts_refs(ci):
    job_of(ci, "(($(cat number) >= 3)) && git describe && git rev-parse origin/main")
    commits = numbered_commits(ci, 4)
    ci.git("tag", "--annotate", "--message=One", "v1", commits[0])
    assert causes(bisect(ci, commits[0], "--any-message")) == [("commit", commits[3])]


def test_what_a_step_does_to_its_repository_does_not_reach_the_next_replay(ci):
    record = asking(ci, f"{ASK}\ngit tag made; git config user.name Someone").run("ask")
    for _ in range(2):
        assert ci.repro(record["id"], code=0)["verdict"] == "same"
