"""What the project's rc files define, such as each --config that a cell passes to Bazel."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfci.config.compose import Config
from tfci.config.shell_code import shell_code, with_known_values
from tfci.model.configured import Step
from tfci.util.errors import did_you_mean
from tfci.util.files import text_if_any

_USED = re.compile(r"""--config[= ]["']?([\w.-]+)["']?(?=$|[\s;)}])""")
_NAMED_FILE = re.compile(r"""--bazelrc[= ]["']?([^\s"']+)""")
_IMPORT = re.compile(r"""(?m)^\s*(?:try-)?import\s+["']?([^\s"']+)""")
_DEFINITION = re.compile(r"(?m)^\s*[\w-]+(?::(\S+))?(.*)")


def config_faults(steps: Sequence[Step], config: Config, root: Path) -> Iterator[tuple[str, str]]:
    """A message and a hint for each."""
    code = shell_code(steps, root)
    texts = [(config.place(n), value) for n, value in config.values.items() if "BAZEL" in n]
    for place, text in with_known_values(code, config.values).items():
        lines = text.replace("\\\n", " ").splitlines()
        texts += [(place, line) for line in lines if "bazel" in line.lower()]
    named = [name for _, text in texts for name in _NAMED_FILE.findall(text)]
    # An rc file that is not in the project, or not there yet, may define anything.
    if not all((root / name).is_file() for name in named):
        return
    expansions = _expansions([".bazelrc", "tools/bazel.rc", *named], root)
    if any(re.search(r">\s*\S*bazelrc", text) for text in code.values()):
        return
    used = [(place, name) for place, text in texts for name in _USED.findall(text)]
    used += [(".bazelrc", name) for name in expansions.get("", []) if used]
    seen = set()
    for place, name in used:
        if name in seen:
            continue
        seen.add(name)
        used += [(f"the config '{name}'", inner) for inner in expansions.get(name, [])]
        if name not in expansions:
            yield (
                f"{place} uses --config={name}, which .bazelrc does not define",
                f"{did_you_mean(name, expansions)}A line such as `build:{name} ...` defines it.",
            )


def sets_a_policy(root: Path) -> bool:
    return any("--invocation_policy" in text for text in _texts([".bazelrc"], root))


def _texts(names: list[str], root: Path) -> Iterator[str]:
    """Those of some rc files and of all that they import, without comments."""
    paths = [root / name for name in names]
    for path in paths:
        text = re.sub(r"(?m)(^|\s)#.*", "", text_if_any(path).replace("\\\n", " "))
        imported = (root / name.replace("%workspace%/", "") for name in _IMPORT.findall(text))
        paths += [each.resolve() for each in imported if each.resolve() not in paths]
        yield text


def _expansions(names: list[str], root: Path) -> dict[str, list[str]]:
    """Each defined config, with those that it uses. Lines for all builds are under ""."""
    expansions: dict[str, list[str]] = {}
    for text in _texts(names, root):
        for name, options in _DEFINITION.findall(text):
            expansions.setdefault(name, []).extend(_USED.findall(options))
    return expansions
