"""The `workflows` of ci/jobs.yaml: when a CI service runs each matrix, and on what."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from tfci.config.yaml_nodes import Node
from tfci.model.errors import did_you_mean
from tfci.model.plan import VARIABLE_NAME

EVENTS = ("pull_request", "push")
_CRON = r"[\w*,/-]+( [\w*,/-]+){4}"


@dataclass(frozen=True, kw_only=True)
class Workflows:
    command: str = "tfci"
    setup: str = ""  # a command that installs it
    branch: str = "main"
    runs_on: str = "ubuntu-24.04"  # for cells that name no runner
    secrets: tuple[str, ...] = ()  # for the job that publishes
    triggers: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by matrix


def read_workflows(node: Node, matrices: Collection[str]) -> Workflows:
    texts = ["command", "setup", "branch", "runs_on"]
    keys = node.mapping([*texts, "secrets", "triggers"])
    for item in keys["secrets"].items() if "secrets" in keys else ():
        if not re.fullmatch(VARIABLE_NAME, item.text()):
            raise item.error("an item of 'secrets' is not a variable's name", "list names only.")
    triggers = keys["triggers"].mapping() if "triggers" in keys else {}
    for name, events in triggers.items():
        if name not in matrices:
            raise events.error(
                f"unknown matrix '{name}'",
                did_you_mean(name, matrices) + "`triggers` names matrices of this file.",
            )
        for event in events.items():
            if event.text() not in EVENTS and not re.fullmatch(_CRON, event.text()):
                raise event.error(
                    f"'{event.text()}' is not a trigger",
                    f'give {" or ".join(EVENTS)}, or a UTC schedule such as "17 3 * * *".',
                )
    return Workflows(
        **{name: keys[name].text() for name in texts if name in keys},
        secrets=keys["secrets"].texts() if "secrets" in keys else (),
        triggers={name: events.texts() for name, events in triggers.items()},
    )
