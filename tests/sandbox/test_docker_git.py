"""git works in the container, and cannot change the host's repository from there."""

import pytest

HARM = """
git log -1 --format=%s && git status --short || exit
for attempt in 'worktree prune' 'gc --prune=now' 'branch new' 'config a.b c'; do
  git $attempt
done >/dev/null 2>&1
rm -rf .git "$(git rev-parse --git-common-dir)" 2>/dev/null
true
"""


def linked_worktree(main):
    main.git("worktree", "add", "--quiet", "../linked")
    return main.at(main.root.with_name("linked"))


def submodule(main):
    outer = main.at(main.root.with_name("outer")).write({"file": ""})
    outer.commit()
    outer.git("submodule", "--quiet", "add", main.root.as_uri(), "inner")
    return main.at(outer.root / "inner")


def shared_clone(main):
    main.git("clone", "--quiet", "--shared", ".", "../shared")
    return main.at(main.root.with_name("shared"))


def git_files(top):
    paths = (path for path in top.rglob("*") if ".git" in path.parts and path.is_file())
    return {path: path.read_bytes() for path in paths}


@pytest.mark.parametrize(
    "checkout",
    [lambda main: main, linked_worktree, submodule, shared_clone],
    ids=lambda f: f.__name__,
)
def test_git_reads_the_repository_and_cannot_harm_it(with_toolchain, tmp_path, checkout):
    with_toolchain.commit("The subject")
    # The container cannot see this one, so a prune that could write would drop it.
    with_toolchain.git("worktree", "add", "--quiet", "../unseen")
    project = checkout(with_toolchain).write({"new": ""})
    before = git_files(tmp_path)
    assert project.output_of(HARM) == "The subject\n?? new\n"
    assert project.tfci("show", "--json").json["sandbox"]["kind"] == "docker"
    assert git_files(tmp_path) == before
