"""The ways in which the runs of fidelity.py differ from one in a plain clone."""

from collections.abc import Callable
from random import Random

from msgspec import Struct
from support.project import Project


class Variation(Struct, frozen=True):
    name: str
    share: float  # of the runs that have it
    apply: Callable[[Project, Random], object] = lambda project, dice: None
    clone_options: Callable[[Random], list[str]] = lambda dice: []
    # For what no record holds: a command that shows it, and the words that name it.
    probe: str = ""
    named_as: str = ""


def _commit(project: Project, dice: Random) -> None:
    project.write({"src/a.txt": f"{dice.random()}\n"}).commit()


def _tag(project: Project, dice: Random) -> None:
    inner = project.root / "library"
    for each in (project, *[project.at(inner)] * (inner / ".git").exists()):
        each.git("tag", *["--annotate", "--message=Local"] * dice.randint(0, 1), "v9.0")


def _lose_a_tag(project: Project, dice: Random) -> None:
    for name in project.git("tag").split()[:1]:
        project.git("tag", "--delete", name)


def _move_the_remote(project: Project, dice: Random) -> None:
    remote = project.at(project.root.parents[1] / "author")
    remote.git("tag", "v0.9")
    remote.write({"src/later.txt": "later\n"}).commit()
    remote.git("push", "--quiet", "--tags", "origin", "HEAD", "HEAD:refs/heads/later")


def _to_pointers(project: Project, dice: Random) -> None:
    project.write({"data/big.dat": project.git("cat-file", "blob", "HEAD:data/big.dat") + "\n"})
    project.git("add", "data/big.dat")


def _edit_lfs(project: Project, dice: Random) -> None:
    project.write({"data/big.dat": f"{dice.random()}" * 70})
    if dice.random() < 0.5:
        project.git("add", "--sparse", "data/big.dat")
        project.commit()


def _edit(project: Project, dice: Random) -> None:
    ends = [dice.choice([b"\n", b"\r\n"]) for _ in range(2)]
    project.write({dice.choice(["src/b.txt", "src/new.txt"]): b"one%btwo%b" % (*ends,)})


def _chmod(project: Project, dice: Random) -> None:
    for path in (project.root, *project.root.glob("[!.]*"), *project.root.glob("[!.]*/[!.]*")):
        path.chmod(path.stat().st_mode | 0o020)
    (project.root / "src/c.txt").chmod(dice.choice([0o600, 0o444, 0o755]))


def _under(*words: str) -> Callable[[Project, Random], None]:
    def apply(project: Project, dice: Random) -> None:
        project.launcher += words

    return apply


UNRECORDED = [
    Variation(
        "ignored file",
        0.3,
        lambda project, _: project.write({"src/extra-ignored": ""}),
        probe="cat src/extra-ignored 2>&1 || :",
        named_as="src/extra-ignored",
    ),
    Variation(
        "empty folder",
        0.3,
        lambda project, _: (project.root / "src/extra-empty").mkdir(),
        probe="find src -name extra-empty",
        named_as="src/extra-empty",
    ),
    Variation(
        "warm HOME",
        0.3,
        lambda project, _: project.run("warm"),
        probe="cat ~/extra-state 2>/dev/null || echo none",
        named_as="warm HOME",
    ),
    Variation("root", 1, probe="echo $EUID", named_as="ran as root"),
]
ALL_VARIATIONS = [
    Variation("shallow", 0.3, clone_options=lambda dice: [f"--depth={dice.randint(1, 3)}"]),
    Variation("no tags", 0.15, clone_options=lambda _: ["--no-tags"]),
    Variation("CRLF", 0.25, clone_options=lambda _: ["--config=core.autocrlf=true"]),
    Variation("LFS pointers", 0.25, _to_pointers),
    Variation("branch", 0.3, lambda project, _: project.git("checkout", "--quiet", "-b", "a/b")),
    Variation("detached", 0.2, lambda project, _: project.git("checkout", "--quiet", "--detach")),
    Variation("unpushed commit", 0.4, _commit),
    Variation("unpushed tag", 0.4, _tag),
    Variation("missing tag", 0.2, _lose_a_tag),
    Variation("remote moves on", 0.4, _move_the_remote),
    Variation("sparse", 0.2, lambda it, _: it.git("sparse-checkout", "set", "src", "ci")),
    Variation("LFS edit", 0.3, _edit_lfs),
    Variation("uncommitted edit", 0.4, _edit),
    Variation("modes", 0.3, _chmod),
    Variation("one CPU", 0.3, _under("taskset", "--cpu-list", "0")),
    Variation("limits", 0.3, _under("prlimit", "--nofile=256:512", "--stack=4194304:")),
    Variation("caller's umask", 0.3, _under("bash", "-c", 'umask 002; exec "$@"', "-")),
    *UNRECORDED,
]
