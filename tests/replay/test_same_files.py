"""A replay's files are in the form that the run had them in."""

import hashlib

import pytest
from support.clones import TRUST, another_user, contents, push, push_to_new_remote
from support.programs import need_program
from support.searches import bisect, causes, job_of, why

LIST = """
    find . \\( -name .git -o -name build_output \\) -prune -o -printf '%m %y %p\\n' | sort
    git ls-files -z --cached --others --exclude-standard | xargs -0 sha256sum 2>&1 || :
    git status --short; git describe --always --dirty
"""
TEXTS = {
    "a.txt": "one\ntwo\n",
    "src/b.txt": "three\n",
    "src/c.txt": "four\n",
    "docs/d.txt": "five\n",
}


@pytest.fixture
def listing(ci):
    """Its job's artifact lists the files, so a replay is the same only if those are."""
    push(ci.jobs(list=[f"({LIST}) >$TFCI_OUTPUT_DIR/files"]), TEXTS | {"e.bin": b"\0\n\1"})
    return ci


def under_umask(user, umask):
    user.launcher = ("bash", "-c", f'umask {umask}; exec "$@"', "-")
    return user


def files_of(user, record):
    return (user.run_folder(record) / "artifacts/files").read_text()


def assert_replays(runner, laptop, *, by_line=False):
    """Returns what the run saw."""
    before = contents(runner.root / ".git")
    result = runner.tfci("run", "--json", "list")
    assert result.code == 0, result.err
    bundle = runner.export(runner.root.with_name("run.zip"))
    for source in [bundle, *[result.word] * by_line]:
        replay = laptop.repro(source, *TRUST, code=0)
        assert files_of(laptop, replay) == files_of(runner, result.json)
        assert (replay["verdict"], replay["unmatched"], replay["differences"]) == ("same", [], [])
    # The step's own `git status` may refresh the index.
    assert contents(runner.root / ".git").keys() == before.keys()
    return files_of(runner, result.json)


def test_modes_are_the_runs_whatever_the_umask_of_the_replay(listing, laptop):
    assert "644 f ./a.txt" in assert_replays(listing, under_umask(laptop, "002"), by_line=True)
    for path in (listing.root, *listing.root.glob("[!.]*"), *listing.root.glob("[!.]*/*")):
        path.chmod(path.stat().st_mode | 0o020)
    (listing.root / "a.txt").chmod(0o600)
    (listing.root / "docs").chmod(0o2750)
    seen = assert_replays(listing, under_umask(laptop, "077"), by_line=True)
    assert all(each in seen for each in ("600 f ./a.txt", "664 f ./src/b.txt", "2750 d ./docs"))


def test_an_executable_bit_that_git_is_told_to_overlook(listing, laptop):
    listing.git("config", "core.fileMode", "false")
    (listing.root / "a.txt").chmod(0o755)
    (listing.root / "check.sh").chmod(0o644)
    assert "755 f ./a.txt" in assert_replays(listing, laptop)


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_line_ends(listing, laptop, tmp_path, scope):
    push(
        listing, {".gitattributes": "*.sh eol=lf\n*.yaml eol=lf\n*.bat eol=crlf\n", "f.bat": "a\n"}
    )
    windows = another_user(listing, tmp_path / "windows", "--no-checkout")
    windows.git("config", scope, "core.autocrlf", "true")
    windows.git("checkout", "--quiet")
    assert (windows.root / "a.txt").read_bytes() == b"one\r\ntwo\r\n"
    if scope == "--global":  # a step lacks those, so its `git status` depends on the files' times
        windows.jobs(list=[f"({LIST.rpartition('git status')[0]}) >$TFCI_OUTPUT_DIR/files"])
    assert_replays(windows, laptop)
    edits = {"a.txt": b"edited\nwith LF\n", "src/b.txt": b"both\r\nof them\n", "new": b"new\r\n"}
    assert_replays(windows.write(edits), laptop)
    laptop.git("config", "--global", "core.autocrlf", "true")
    assert_replays(listing, laptop, by_line=True)


@pytest.mark.parametrize("patterns", [["src", "ci"], ["--no-cone", "/*", "!/docs/", "!b.txt"]])
def test_a_sparse_checkout(listing, laptop, patterns):
    listing.git("sparse-checkout", "set", *patterns)
    assert "f ./docs/d.txt" not in assert_replays(listing, laptop, by_line=True)
    listing.write({"docs/d.txt": TEXTS["docs/d.txt"]})
    assert "f ./docs/d.txt" in assert_replays(listing, laptop)
    assert "f ./docs/new" in assert_replays(listing.write({"docs/new": "", "a.txt": "1"}), laptop)


def test_a_missing_file_that_git_is_told_to_skip(listing, laptop):
    listing.git("update-index", "--skip-worktree", "a.txt")
    (listing.root / "a.txt").unlink()
    assert "f ./a.txt" not in assert_replays(listing, laptop, by_line=True)


@pytest.fixture
def with_lfs(listing):
    need_program("git-lfs")
    listing.git("lfs", "install")
    files = {
        ".gitattributes": "*.dat filter=lfs -text\n",
        "one.dat": "1" * 500,
        "two.dat": "2" * 500,
    }
    listing.jobs(list=["(cat *.dat; git describe --always --dirty) >$TFCI_OUTPUT_DIR/files"])
    push(listing, files)
    return listing


def test_lfs_data_that_is_pushed_unpushed_or_uncommitted(with_lfs, laptop, tmp_path):
    with_lfs.jobs(list=["cat *.dat >$TFCI_OUTPUT_DIR/files"])
    push(with_lfs, {})
    assert assert_replays(with_lfs, laptop, by_line=True) == "1" * 500 + "2" * 500
    with_lfs.write({"one.dat": "3" * 500}).commit()
    with_lfs.write({"two.dat": "4" * 500, "z.dat": "5"})
    assert assert_replays(with_lfs, laptop) == "3" * 500 + "4" * 500 + "5"


def test_lfs_pointers_stay_pointers_and_data_does_not_look_edited(with_lfs, laptop, tmp_path):
    laptop.git("lfs", "install")
    with_lfs.env["GIT_LFS_SKIP_SMUDGE"] = "1"
    plain = another_user(with_lfs, tmp_path / "plain")
    replay = laptop.repro(plain.tfci("run", "list").word, *TRUST, code=0)
    assert (replay["verdict"], files_of(laptop, replay).count("oid sha256:")) == ("same", 2)
    with_lfs.run("list")
    replay = laptop.repro(with_lfs.export(tmp_path / "data.zip"), *TRUST, code=0)
    assert (
        files_of(laptop, replay)
        == "1" * 500 + "2" * 500 + with_lfs.git("describe", "--always") + "\n"
    )


def test_without_the_lfs_data_there_is_no_verdict(with_lfs, laptop):
    with_lfs.write({"one.dat": "3" * 500}).commit()
    with_lfs.git("push", "--quiet", "--no-verify", "origin", "HEAD")
    replay = laptop.repro(with_lfs.tfci("run", "list").word, *TRUST, code=0)
    assert replay["verdict"] == "unknown" and "LFS file one.dat" in replay["verdict_reasons"][0]


def test_a_commit_whose_lfs_data_is_lost_is_not_blamed(with_lfs):
    good = job_of(with_lfs, "[[ $(head -c1 one.dat) != [13] ]]").commit()
    lost = with_lfs.write({"one.dat": "3" * 500}).commit()
    culprit = with_lfs.write({"one.dat": "4" * 500}).commit()
    digest = hashlib.sha256(b"3" * 500).hexdigest()
    next(with_lfs.root.glob(f".git/lfs/objects/*/*/{digest}")).unlink()
    assert bisect(with_lfs, good)["causes"][0]["commits"] == [lost, culprit]


@pytest.mark.parametrize(
    ("condition", "options", "name"),
    [
        ("grep -q $'\\r' number", ["--config=core.autocrlf=true"], "line ends"),
        ("[[ ! -e docs/d.txt ]]", ["--sparse"], "sparse checkout"),
    ],
)
def test_why_names_the_form_of_the_files(project, tmp_path, condition, options, name):
    job_of(project, condition).write(TEXTS | {".gitattributes": "*.sh eol=lf\n"})
    good = push_to_new_remote(project).run("check")["id"]
    other = another_user(project, tmp_path / "other", *options)
    if "--sparse" in options:
        other.git("sparse-checkout", "add", "ci")
    bad = other.export(tmp_path / "bad.zip", other.run("check", code=1)["id"])
    assert causes(why(project, good, bad, *TRUST)) == [("checkout", name)]
