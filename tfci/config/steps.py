"""A job's steps and services in ci/jobs.yaml."""

import re
from typing import cast

from tfci.config import keys as sections
from tfci.config.fields import timeout_in, variables_in, working_directory_in
from tfci.config.yaml_nodes import Keys, Node
from tfci.model.configured import (
    MAX_SERVICES,
    READY_SECONDS,
    SERVICE_NAME,
    VARIABLE_NAME,
    Service,
    Step,
    When,
)


def read_steps(job: str, node: Node, keys: Keys) -> tuple[Step, ...]:
    steps: dict[str, Step] = {}
    folder = working_directory_in(keys, ".")
    for number, item in enumerate(keys["steps"].items(), start=1):
        step = _step(item, number, folder)
        if steps.setdefault(step.name, step) is not step:
            raise item.error(f"job '{job}' has two steps named '{step.name}'", "rename one.")
        if number == 1 and step.when == "failure":
            raise item.error("no step can fail before the first", "move it after the others.")
    if not steps:
        raise node.error(f"job '{job}' has no steps", "add one, such as `- run: make test`.")
    return tuple(steps.values())


def _step(node: Node, number: int, folder: str) -> Step:
    keys = node.section(sections.STEP)
    for item in keys["secrets"].items():
        if not re.fullmatch(VARIABLE_NAME, item.text()):
            raise item.error(
                "an item of 'secrets' is not a variable's name",
                "list names only; the values come from the caller's environment.",
            )
    if (when := keys.text("when", "success")) not in sections.WHEN:
        ours = when.removeprefix("on_").removesuffix("()")
        guess = f"tfci calls that `{ours}`. " if ours in sections.WHEN else ""
        raise keys["when"].error(
            f"'when' is '{when}'", f"{guess}It takes {', '.join(sections.WHEN)}."
        )
    if (retries := keys.text("retries", "0")) not in map(str, range(sections.MAX_RETRIES + 1)):
        raise keys["retries"].error(
            f"'retries' is '{retries}'", f"give a number from 0 to {sections.MAX_RETRIES}."
        )
    return Step(
        name=keys.text("name", f"step {number}"),
        run=keys["run"].text(),
        timeout=timeout_in(keys),
        secrets=keys["secrets"].texts(),
        env=variables_in(keys["env"].mapping()),
        working_directory=working_directory_in(keys, folder),
        when=cast(When, when),
        continue_on_error=keys.flag("continue_on_error", False),
        retries=int(retries),
    )


def read_services(node: Node) -> tuple[Service, ...]:
    if node.is_list:
        raise node.error("'services' is a list", "name each one, as in `db: {image: postgres}`.")
    if len(nodes := node.mapping()) > MAX_SERVICES:
        raise node.error(f"a job has more than {MAX_SERVICES} services", "split the job.")
    return tuple(_service(name, each) for name, each in nodes.items())


def _service(name: str, node: Node) -> Service:
    keys = node.section(sections.SERVICE)
    if not re.fullmatch(SERVICE_NAME, name):
        raise node.error(f"'{name}' is not a service's name", "use a word such as db.")
    if "image" not in keys and "run" not in keys:
        raise node.error(f"service '{name}' has no 'image' and no 'run'", "add one of the two.")
    return Service(
        name=name,
        image=keys.text("image", "") or None,
        run=keys.text("run", ""),
        env=variables_in(keys["env"].mapping()),
        ready=keys.text("ready", ""),
        timeout=timeout_in(keys) or READY_SECONDS,
    )
