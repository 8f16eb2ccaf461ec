"""What a job's shell code says without being run. Where that is unclear, nothing is reported."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tfci.config.scripts import scripts_of
from tfci.model.configured import Step

_INTERPRETERS = r"(ba|da|z)?sh|source|\.|python[\d.]*"
_BEFORE_A_COMMAND = r"\w+=.*|if|then|else|elif|do|while|until|time|exec|env|!|\{"
_SOURCED = re.compile(r"""(?m)^\s*(?:source|\.)\s.*?([\w./+-]+)["']?\s*(?:#.*)?$""")
_ASSIGNMENT = re.compile(r'(?m)^\s*(?:export |local |readonly )?(\w+)=("?)([^\s"\'`()]*)\2\s*$')
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?-([\w-]*))?\}")


def shell_code(steps: Sequence[Step], root: Path) -> dict[str, str]:
    """By place: each step's command, the scripts that it names, and those that these source."""
    code = {f"step '{step.name}'": step.run for step in steps}
    waiting = [item for step in steps for item in scripts_of(step, root).items()]
    for name, text in waiting:
        if name in code:
            continue
        code[name] = text
        for tail in _SOURCED.findall(text):
            near = os.path.normpath(f"{Path(name).parent}/{tail}")
            for candidate in (near, tail.lstrip("/")):
                waiting += scripts_of(Step(name="", run=f"'{candidate}'"), root).items()
    return {place: re.sub(r"(?m)(^|\s)#.*", "", text) for place, text in code.items()}


def with_known_values(code: Mapping[str, str], variables: Mapping[str, str]) -> dict[str, str]:
    """Fills in the composed variables, and those that the code sets once, to a plain value."""
    everything = "\n".join(code.values())
    assigned = re.findall(r"\b(\w+)\+?=", everything)
    values = {name: value for name, value in variables.items() if name not in assigned}

    def fill(text: str) -> str:
        def value(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            return (values[name] or match[3] or "") if name in values else match[0]

        return _VARIABLE.sub(value, text)

    for name, _, text in _ASSIGNMENT.findall(everything):
        if assigned.count(name) == 1 and "$" not in fill(text):
            values[name] = fill(text)
    return {place: fill(text) for place, text in code.items()}


def script_faults(steps: Sequence[Step], root: Path) -> Iterator[tuple[str, str]]:
    """A message and a hint for each script of the project that a step cannot start."""
    earlier = ""
    for step in steps:
        for words in _commands(step.run):
            if words[0] in ("cd", "pushd"):
                break
            is_read = re.fullmatch(_INTERPRETERS, words[0]) is not None
            name = next(iter(words[is_read:]), "")
            is_path = "/" in name or (is_read and re.search(r"\.(sh|bash|py)$", name))
            is_fixed = not re.search(r"^(/|~|-|(\./)?bazel-)|[$*?`]", name)
            # An earlier command that names it, or its folder, may make it.
            names = _names_of(os.path.normpath(Path(step.working_directory, name)))
            is_made = any(part in earlier.split("\0") for part in (*_names_of(name), *names))
            if is_path and is_fixed and not is_made:
                if not (path := root / step.working_directory / name).is_file():
                    yield (
                        f"step '{step.name}' runs {name}, which is missing",
                        "add it, or fix the path.",
                    )
                elif not is_read and not os.access(path, os.X_OK):
                    yield (
                        f"step '{step.name}' runs {name}, which is not executable",
                        f"chmod +x {shlex.quote(name)}",
                    )
            earlier += "".join(f"{os.path.normpath(word)}\0" for word in words[1 + is_read :])


def _names_of(path: str) -> list[str]:
    return [str(each) for each in (Path(path), *Path(path).parents[:-1])]


def _commands(text: str) -> Iterator[list[str]]:
    """The words of each simple command, up to any here-document."""
    lexer = shlex.shlex(text.replace("\\\n", " ").partition("<<")[0], None, True, "();|&<>\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    words: list[str] = []
    try:
        for word in [*lexer, ";"]:
            if re.fullmatch(r"[();|&\n]+", word):
                yield from [words] if words else []
                words = []
            elif words or not re.fullmatch(_BEFORE_A_COMMAND, word):
                words.append(word)
    except ValueError:  # bash's quoting goes further than shlex's
        return
