"""The manual's commands, typed into one bash as a reader would."""

import re
import shutil
import subprocess

from support.project import REPOSITORY, finish


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (REPOSITORY / page).read_text())


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines()]


def follow(project, lines):
    """Each has to exit with 0, or with what its comment says. Returns all that they printed."""
    script = ["exec 2>&1"]
    for number, line in enumerate(lines):
        code = re.search(r"# exits with (\d+)", line)
        script += [line, f"[[ $? == {code[1] if code else 0} ]] || {{ echo {number}; exit 1; }}"]
    result = finish(project.start(program=["bash", "-c", "\n".join(script)]))
    assert result.code == 0, f"{lines[int(result.out.split()[-1])]}\n{result.out[-4000:]}"
    return result.out


def copy_sources(folder):
    """What a clone would have of the package and the examples, with uncommitted changes."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listing += ["tfci", "examples", "pyproject.toml", "README.md", "LICENSE"]
    names = subprocess.run(listing, cwd=REPOSITORY, capture_output=True, text=True, check=True)
    for name in names.stdout.split("\0"):
        if (REPOSITORY / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
