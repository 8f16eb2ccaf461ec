"""The kinds of value that several keys of ci/jobs.yaml have."""

import posixpath
import re
from collections.abc import Mapping

from tfci.config import settings
from tfci.config.bash import BASH_OWN
from tfci.config.yaml_nodes import Keys, Node
from tfci.model.configured import VARIABLE_NAME
from tfci.model.paths import stays_within

DURATION_HINT = "give a time with its unit, such as 90s, 30m or 1h30m."
MAX_VALUE_KB = 100  # Linux limits a variable to 128 KiB

_GIVEN = BASH_OWN | settings.SET_FOR_STEPS | {"TFCI", settings.INPUT_VARIABLE}


def parse_duration(text: str) -> int | None:
    """Seconds, or None if the text is not a positive time with units."""
    match = re.fullmatch(r"(?:(\d{1,6})h)?(?:(\d{1,6})m)?(?:(\d{1,9})s)?", text.replace(" ", ""))
    if not match:
        return None
    hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return hours * 3600 + minutes * 60 + seconds or None


def timeout_in(keys: Keys) -> int | None:
    if (node := keys.get("timeout")) is None:
        return None
    if (seconds := parse_duration(node.text())) is None:
        raise node.error(f"'{node.text()}' is not a time", DURATION_HINT)
    return seconds


def working_directory_in(keys: Keys, default: str) -> str:
    if (node := keys.get("working_directory")) is None:
        return default
    if not stays_within(node.text()) or re.search(r"^~|\$[{A-Z]", node.text()):
        raise node.error(
            f"'{node.text()}' is not a folder within the project",
            "give a plain path from its root. For any other folder, use `cd` in the step.",
        )
    return posixpath.normpath(node.text())


def check_variable_name(name: str, node: Node) -> None:
    if not re.fullmatch(VARIABLE_NAME, name):
        raise node.error(f"'{name}' is not a variable's name", "use letters, digits and _.")
    if name in _GIVEN:
        hint = "list envs under `envs`." if name == "TFCI" else "use another name."
        raise node.error(f"tfci or bash sets {name} itself", hint)


def variables_in(nodes: Mapping[str, Node]) -> dict[str, str]:
    """Their values are text, which nothing expands."""
    found = {}
    for name, node in nodes.items():
        check_variable_name(name, node)
        value = found[name] = node.text(may_be_empty=True)
        if len(value.encode()) > MAX_VALUE_KB * 1000:
            raise node.error(f"{name} has more than {MAX_VALUE_KB} kB", "put it into a file.")
        if name == "PATH" and "$" in value:
            raise node.error(
                "nothing expands the $ in this PATH, so no program would be found",
                f'in a step, write: echo "PATH=$PWD/bin:$PATH" >>"${settings.ENV_FILE_VARIABLE}"',
            )
    return found
