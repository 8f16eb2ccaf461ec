"""The variables of a logged job: GitHub's own, the job's, and those of each step."""

import re
from collections.abc import Iterator

from msgspec import Struct

from tfci.model.imported import Role, unknown_value
from tfci.providers.commit_files import Yaml, listed, mapping, text
from tfci.providers.github.checkout import Checkout
from tfci.providers.github.log import LoggedStep
from tfci.providers.github.runner import Runner
from tfci.providers.github.workflow_file import MASK, Definition, has_expressions
from tfci.providers.logged_job import can_pass

ROLES: dict[str, Role] = {
    "GITHUB_SHA": "commit",
    "GITHUB_ENV": "env_file",
    "GITHUB_PATH": "path_file",
    "GITHUB_EVENT_PATH": "event_file",
    **dict.fromkeys(("GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"), "file"),
}
# No log has these, so a job that reads one is told of.
STAND_INS = {
    **dict.fromkeys(("GITHUB_RUN_ID", "GITHUB_RUN_NUMBER", "GITHUB_RUN_ATTEMPT"), "1"),
    **dict.fromkeys(("GITHUB_HEAD_REF", "GITHUB_BASE_REF"), ""),
    **{"GITHUB_ACTOR": "tfci", "GITHUB_EVENT_NAME": "push", "GITHUB_JOB": "job"},
    "GITHUB_WORKFLOW": "workflow",
}


def known_variables(
    runner: Runner, checkout: Checkout, definition: Definition | None
) -> dict[str, str]:
    server = re.match(r"https?://[^/]+", checkout.source.remote or "")
    known = {
        **dict.fromkeys(("CI", "GITHUB_ACTIONS"), "true"),
        "GITHUB_SERVER_URL": server[0] if server else "https://github.com",
        "GITHUB_REPOSITORY": checkout.repository,
        "GITHUB_REPOSITORY_OWNER": checkout.repository.partition("/")[0],
        "GITHUB_WORKSPACE": runner.workspace,
        "GITHUB_REF": checkout.ref,
        "GITHUB_REF_NAME": re.sub(r"^refs/\w+/", "", checkout.ref),
        "GITHUB_REF_TYPE": "tag" if checkout.ref.startswith("refs/tags/") else "branch",
        "RUNNER_OS": "Linux",
        "RUNNER_ARCH": "X64",
        "RUNNER_TEMP": f"{runner.work}/_temp",
        "RUNNER_TOOL_CACHE": runner.tool_cache,
    }
    events = ["pull_request"] if checkout.ref.startswith("refs/pull/") else []
    if definition:
        workflow, on = definition.workflow, definition.workflow.get("on")
        known["GITHUB_JOB"] = definition.job_id
        known["GITHUB_WORKFLOW"] = text(workflow.get("name")) or definition.path
        events = events or [e for e in map(text, mapping(on) or listed(on)) if e != "pull_request"]
    if len(events) == 1:
        known["GITHUB_EVENT_NAME"] = events[0]
    known = {name: value for name, value in known.items() if value}
    if checkout.ref and events != ["pull_request"]:
        known |= dict.fromkeys(("GITHUB_HEAD_REF", "GITHUB_BASE_REF"), "")
    return known


def unknown_in(code: str, known: dict[str, str]) -> list[str]:
    named = dict.fromkeys(re.findall(r"\$\{?((?:GITHUB|RUNNER)_\w+)", code))
    files = {name for name, role in ROLES.items() if role != "event_file"}
    return [name for name in named if name not in {*known, *files, "GITHUB_ACTION_PATH"}]


class Variables(Struct):
    """The log lists a step's variables in one table, wherever each was set."""

    steps: list[LoggedStep]
    definition: Definition | None
    unmatched: list[str]
    _from_scripts: dict[str, str] = {}  # what replayed steps had put into GITHUB_ENV

    def of_the_job(self) -> dict[str, str]:
        first, *others = self.steps
        shared = {n: v for n, v in first.env.items() if all(s.env.get(n) == v for s in others)}
        return dict(self._usable(shared, {}))

    def of_step(
        self, index: int, written: Yaml | None, *, follows_a_script: bool
    ) -> tuple[dict[str, str], dict[str, str]]:
        """Its own, and those that it inherited. It is called for each step in turn."""
        step = self.steps[index]
        before = self.steps[index - 1].env if index else {}
        after = self.steps[index + 1].env if index + 1 < len(self.steps) else step.env
        own, inherited = {}, {}
        for name, value in step.env.items():
            if written is not None:
                is_own = name in mapping(written.get("env"))
            else:
                is_own = before.get(name) == after.get(name) != value
            if is_own:
                own[name] = value
            elif all(each.env.get(name) == value for each in self.steps):
                continue
            elif self._is_from_a_script(name, value, before, written, follows_a_script):
                self._from_scripts[name] = value
            else:
                inherited[name] = value
        if step.script is None:
            return {}, {}
        return dict(self._usable(own, written or {})), dict(self._usable(inherited, {}))

    def _is_from_a_script(
        self, name: str, value: str, before: dict[str, str], written: Yaml | None, follows: bool
    ) -> bool:
        if self._from_scripts.get(name) == value:
            return True
        is_declared = self.definition is None or name in self.definition.env({})
        is_new = before.get(name) != value
        return follows and written is not None and is_new and not is_declared

    def _usable(self, logged: dict[str, str], written: Yaml) -> Iterator[tuple[str, str]]:
        declared = self.definition.env(written) if self.definition else {}
        for name, value in logged.items():
            literal = text(declared.get(name))
            if not can_pass(name):
                self.unmatched.append(f"the variable {name}, which tfci does not pass on")
            elif MASK not in value:
                yield name, value
            elif literal and not has_expressions(literal):
                yield name, literal
            else:
                self.unmatched.append(
                    unknown_value(name, f"which the log masks with {MASK}, so it is unset")
                )
