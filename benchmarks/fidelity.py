"""Records seeded runs, replays each from its bundle as another user, and checks the verdicts.

Each step prints all that it sees of git, its files and its process, and ends in a way that depends
on that. So the two logs say what is true, whatever tfci makes of them. It needs root.
"""

import os
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from msgspec import Struct
from support.clones import another_user, push, push_to_new_remote
from support.engine import any_engine, import_image
from support.matrices import with_submodule
from support.project import Project, base_environment, remove_sandboxes
from variations import ALL_VARIATIONS, UNRECORDED, Variation

RUNS = 100
OTHER_USER = 4321
PROGRAMS = ["bash", "cat", "find", "git", "mktemp", "nproc", "sha256sum", "sleep", "sort", "touch"]
SEE = """\
#!/bin/bash
git describe --tags --always 2>&1; git branch --show-current; git rev-list --count HEAD
git for-each-ref refs/tags refs/remotes; git diff --name-only origin/main...HEAD 2>&1
[[ ! -e library/.git ]] || git -C library for-each-ref refs/tags refs/remotes
find src data -not -name 'extra*' -printf '%m %y %p\\n' 2>&1 | sort
find src data -type f -not -name 'extra*' -exec sha256sum {} + 2>&1 | sort
nproc; ulimit -Sn; ulimit -Hn; ulimit -s; umask
"""
# Each ends a step that has put a hash of what it saw into $seen.
ENDINGS = [
    'echo "$seen" >"$TFCI_OUTPUT_DIR/seen"',
    'echo "error: the sum is $seen in $(mktemp -d)/a.txt, pid $$"; exit 3',
    'echo "AssertionError: $seen"; printf "\tat org.junit.A.b(A.java:%s)\\n" {1..60}; exit 1',
    'echo "checksum $seen is off"; echo "make: *** [Makefile:2: all] Error 1"; exit 2',
]
FILES = {
    "see": SEE,
    ".gitignore": "extra-ignored\n",
    ".gitattributes": "see eol=lf\n*.yaml eol=lf\n*.dat filter=lfs -text\n",
    **{
        f"{folder}/{name}.txt": f"{name}\nand more\n"
        for folder in ("src", "data")
        for name in "abc"
    },
}


class Finding(Struct):
    verdict: str
    is_false: bool
    is_explained: bool
    variations: list[str]


def recorded(
    folder: Path, dice: random.Random, seed: int, docker: dict[str, str]
) -> tuple[Project, list[Variation], str]:
    """The user who made the run, what was special about it, and what a replay has to name."""
    (folder / "home").mkdir()
    author = Project(folder / "author", base_environment(folder / "home", folder / "cache"))
    chosen = [each for each in ALL_VARIATIONS if dice.random() < each.share]
    # One run in 25 depends on something that no record can hold.
    needs = UNRECORDED[seed // 25 % len(UNRECORDED)] if seed % 25 == 24 else None
    chosen += [needs] if needs and needs not in chosen else []
    probe = needs.probe if needs else ":"
    step = f'seen=$( (./see; {probe}) | sha256sum); seen=${{seen::16}}; echo "INFO: $seen"'
    author.write(FILES).jobs(j=[f"{step}\n{dice.choice(ENDINGS)}"], warm=["touch ~/extra-state"])
    if dice.random() < 0.3:
        with_submodule(author)
    push_to_new_remote(author).git("lfs", "install")
    for number in range(dice.randint(1, 5)):
        author.git(
            "tag", *["--annotate", "--message=A release"] * dice.randint(0, 1), f"v0.{number}"
        )
        push(author, {"data/big.dat": str(dice.random()) * 50})
    author.git("push", "--quiet", "--tags")
    options = [word for each in chosen for word in each.clone_options(dice)]
    runner = another_user(author, folder / "runner", "--recurse-submodules", *options)
    runner.env |= docker
    runner.git("lfs", "install")
    for each in chosen:
        each.apply(runner, dice)
    return runner, chosen, needs.named_as if needs else ""


def colleague(runner: Project, folder: Path, umask: str) -> Project:
    user = another_user(runner, folder)
    user.git("config", "--global", "safe.directory", "*")  # the remotes are root's folders
    for path in (folder, *folder.rglob("*")):
        os.chown(path, OTHER_USER, OTHER_USER, follow_symlinks=False)
    socket = Path(runner.env["DOCKER_HOST"].removeprefix("unix://"))
    groups = f"--groups={socket.stat().st_gid}" if socket.exists() else "--clear-groups"
    # It may read all files, since Python may be in root's HOME.
    reads = ("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search")
    become = ("setpriv", f"--reuid={OTHER_USER}", f"--regid={OTHER_USER}", groups, *reads)
    user.launcher = (*become, "bash", "-c", f'umask {umask}; exec "$@"', "-")
    return user


def try_seed(seed: int, engine: dict[str, str]) -> Finding:
    dice = random.Random(seed)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        folder.chmod(0o755)
        in_docker = dice.random() < 0.3
        runner, chosen, wanted = recorded(folder, dice, seed, engine if in_docker else {})
        user = colleague(runner, folder / "a colleague's", dice.choice(["002", "027", "077"]))
        try:
            run = runner.tfci("run", "--json", "j").json
            result = user.tfci("repro", "--json", runner.export(folder / "run.zip"), "--allow=host")
            assert result.code in (0, 1), result.err
            replay = result.json
            logs = (it.run_folder(r) / "script.log" for it, r in ((runner, run), (user, replay)))
            then, now = (re.findall(r"INFO: (\w+)", each.read_text())[0] for each in logs)
        finally:
            remove_sandboxes(runner)
            remove_sandboxes(user)
    verdict = replay["verdict"]
    return Finding(
        verdict=verdict,
        is_false=verdict == ("different" if then == now else "same"),
        is_explained=bool(wanted) and any(wanted in each for each in replay["likely_reasons"]),
        variations=[each.name for each in chosen] + ["Docker"] * in_docker,
    )


def main(seeds: list[int]) -> int:
    with any_engine() as engine:
        image = import_image(engine, "tfci-test:fidelity", PROGRAMS)
        docker = {"DOCKER_HOST": engine.address, "TFCI_DOCKER_ENABLE": "1"}
        findings = []
        for seed in seeds:
            findings.append(found := try_seed(seed, docker | {"TFCI_DOCKER_IMAGE": image}))
            if found.verdict != "same" or found.is_false:
                print(f"seed {seed}: {found}", flush=True)
    false = sum(each.is_false for each in findings)
    unexplained = sum(each.verdict != "same" and not each.is_explained for each in findings)
    print("runs with each variation:", dict(Counter(v for f in findings for v in f.variations)))
    print("verdicts:", dict(Counter(each.verdict for each in findings)))
    print(f"false: {false}; not the same and without the reason: {unexplained}")
    return int(bool(false or unexplained))


if __name__ == "__main__":
    sys.exit(main([*map(int, sys.argv[1:])] or [*range(RUNS)]))
