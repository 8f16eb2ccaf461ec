"""Following a page of the manual as a reader would, and comparing the output that it shows."""

import re
import shutil
import subprocess

from support.project import REPOSITORY, finish

_NEXT_BLOCK = "-- the next block --"
# What differs from run to run. Shown output may also leave anything out with three dots.
_VARYING = (
    r"\b[0-9a-f]{12}(?:[0-9a-f]{28}(?:[0-9a-f]{24})?)?\b",  # ids, commits and hashes
    r"\b\d+(?:\.\d+)?(?:m ?\d+)?(?:ms|s|m)\b",
    r"\b\d+(?:\.\d+)? (?:B|KiB|MiB|GiB)\b",
    r"\b\d{4}-\d\d-\d\dT[\d:.]+Z",
    r"dev\d{8}",
    r"127\.0\.0\.\d:\d+",
)


def fenced(page):
    """The language and the text of each block."""
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (REPOSITORY / page).read_text())


def blocks(page, language):
    return [text for its_language, text in fenced(page) if its_language == language]


def follow(project, page, changes=()):
    """Types the page's commands into one bash, and returns all that they printed.

    Each command has to exit with 0, or with what its comment says. A `bash` or `yaml` block that
    starts with a file's name is saved there. A `text` block has to be in the output just above it.
    `changes` are pairs of a pattern in the commands and what is typed in its place.
    """
    script, shown = ["exec 2>&1"], [[]]
    for language, text in fenced(page):
        for old, new in dict(changes).items() if language != "text" else ():
            text = re.sub(old, new, text)
        if language == "text":
            shown[-1].append(text)
        elif language in ("bash", "yaml") and (name := re.match(r"# (\S+)\n", text)):
            script += [f"mkdir -p $(dirname {name[1]})", f"cat >{name[1]} <<'END'\n{text}END"]
        elif language == "sh":
            script += [f"echo '{_NEXT_BLOCK}'", *map(_checked, text.splitlines())]
            shown.append([])
    result = finish(project.start(program=["bash", "-c", "\n".join(script)]))
    assert result.code == 0, result.out[-6000:]
    for printed, excerpts in zip(result.out.split(_NEXT_BLOCK), shown, strict=True):
        for excerpt in excerpts:
            assert_is_part(excerpt, printed)
    return result.out


def _checked(line):
    code = re.search(r"# exits with (\d+)", line)
    return f'{line}\n[[ $? == {code[1] if code else 0} ]] || {{ echo "on line $LINENO"; exit 1; }}'


def assert_shows(page, start, printed):
    """For the page's one `text` block that has `start`."""
    (excerpt,) = (text for text in blocks(page, "text") if start in text)
    assert_is_part(excerpt, printed)


def assert_is_part(excerpt, printed):
    lines = (
        "(?:.*\n)*?" if line.strip() == "..." else f"{_pattern(line)}\n"
        for line in _steady(excerpt).splitlines()
    )
    is_there = re.search(f"(?m)^{''.join(lines)}", _steady(printed))
    assert is_there, f"the manual shows\n{excerpt}\nbut this was printed:\n{printed}"


def _pattern(line):
    return ".*".join(map(re.escape, line.split("...")))


def _steady(text):
    text = re.sub("|".join(_VARYING), "#", text)
    return "".join(f"{' '.join(line.split())}\n" for line in text.splitlines())


def copy_sources(folder):
    """What a clone would have of the package and the examples, with uncommitted changes."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listing += ["tfci", "examples", "pyproject.toml", "README.md", "LICENSE"]
    names = subprocess.run(listing, cwd=REPOSITORY, capture_output=True, text=True, check=True)
    for name in names.stdout.split("\0"):
        if (REPOSITORY / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
