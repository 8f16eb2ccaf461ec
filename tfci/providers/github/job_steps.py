"""Turning a job's logged steps into those of a Plan."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tfci.logs.step_failure import StepFailure
from tfci.model.configured import Step, When
from tfci.model.imported import SET_UP
from tfci.model.paths import stays_within
from tfci.providers.commit_files import CommitFiles, Yaml, listed, mapping, text
from tfci.providers.github.actions import ACTIONS, CHECKOUT, Use, name_of
from tfci.providers.github.checkout import Checkout, checkout_of
from tfci.providers.github.log import JobLog, LoggedStep
from tfci.providers.github.runner import Runner
from tfci.providers.github.variables import Variables
from tfci.providers.github.workflow_file import MASK, Definition, expanded, has_expressions, is_step

_BASH = "bash -e {0}"
_DEFAULT_SHELLS = (_BASH, "sh -e {0}")  # a composite action has to name its own
_LONGEST_NAME = 80


def set_up_step(name: str, commands: Iterable[Sequence[str]]) -> Step:
    run = "\n".join(shlex.join([SET_UP, *each]) for each in commands)
    return Step(name=name, run=run, shell=_BASH)


def minutes(written: Yaml) -> int | None:
    given = text(written.get("timeout-minutes"))
    return int(given) * 60 if re.fullmatch(r"[1-9]\d{0,4}", given) else None


class JobSteps(Struct):
    _log: JobLog
    _runner: Runner
    _checkout: Checkout
    _definition: Definition | None
    _files: CommitFiles | None
    _variables: Variables
    unmatched: list[str]
    steps: list[Step] = []
    failures: dict[str, StepFailure] = {}
    tools: dict[str, str] = {}
    failed_action: str = ""
    has_failed: bool = False
    has_doubtful_error: bool = False  # of an action, after which the job went on
    _has_checked_out: bool = False
    _composite: LoggedStep | None = None  # the one that the steps are within

    def read(self) -> None:
        logged, index, follows_a_script = self._log.steps, 0, False
        while index < len(logged):
            step, written = logged[index], self._written(index)
            own, inherited = self._variables.of_step(
                index, written, follows_a_script=follows_a_script
            )
            follows_a_script = step.script is not None
            self._composite = self._composite if written is None else None
            if step.script is not None:
                self._add_script(step, written, own, inherited)
                index += 1
            else:
                index = self._add_action(index, written)

    def _written(self, index: int) -> Yaml | None:
        return self._definition.steps.get(index) if self._definition else None

    def _add(self, step: Step) -> str:
        """Names come from the log alone, so that they are the same with and without a workflow."""
        taken, name = {each.name for each in self.steps}, step.name[:_LONGEST_NAME].strip() or "run"
        names = (name + f" ({n})" * (n > 1) for n in range(1, len(taken) + 2))
        name = next(each for each in names if each not in taken)
        when: When = "always" if self.has_failed else "success"
        self.steps.append(
            replace(step, name=name, when=when if step.when == "success" else step.when)
        )
        return name

    def _add_script(
        self, step: LoggedStep, written: Yaml | None, own: dict[str, str], inherited: dict[str, str]
    ) -> None:
        script, inner = step.script or "", self._inner_definition(step)
        literal = text((written or inner).get("run"))
        if MASK in script and literal and not has_expressions(literal):
            script = literal.rstrip("\n")
        elif MASK in script:
            self.unmatched.append(
                f"what the log masks with {MASK} in the script of '{step.title}', which runs as "
                "it is logged"
            )
        if self._composite and re.search(r"GITHUB_ACTION_PATH|/_actions/", script + str(own)):
            own = own | {"GITHUB_ACTION_PATH": self._files_of(self._composite)}
        keys, condition = written or inner, text((written or inner).get("if"))
        goes_on = self._goes_on(step, keys)
        name = self._add(
            Step(
                name=step.title,
                run=script,
                shell=re.sub(r"^\S*/", "", step.shell),
                env=own,
                inherited=inherited,
                working_directory=self._folder(step, keys, is_own=written is not None),
                continue_on_error=goes_on,
                when="failure" if self.has_failed and _only_after_failure(condition) else "success",
                timeout=minutes(keys),
            )
        )
        if step.failure:
            self.failures[name] = step.failure
            self.has_failed |= not goes_on

    def _goes_on(self, step: LoggedStep, written: Yaml) -> bool:
        """An expression counts as true if an unconditional step followed the failure."""
        given = text(written.get("continue-on-error"))
        if not (has_expressions(given) and self._definition):
            return given == "true"
        index = next(n for n, each in enumerate(self._log.steps) if each is step)
        later = (each for n, each in self._definition.steps.items() if n > index)
        return bool(step.failure) and any("if" not in each for each in later)

    def _inner_definition(self, step: LoggedStep) -> Yaml:
        """That of a step within an action of the project's own."""
        action = self._composite.title if self._composite else ""
        if not (self._files and action.startswith("./")):
            return {}
        folder = posixpath.relpath(action, self._checkout.path)
        for name in ("action.yml", "action.yaml"):
            runs = mapping(self._files.document(posixpath.normpath(f"{folder}/{name}")).get("runs"))
            for written in map(mapping, listed(runs.get("steps"))):
                if is_step(step, written):
                    return written
        return {}

    def _folder(self, step: LoggedStep, written: Yaml, *, is_own: bool) -> str:
        definition, workspace = self._definition, self._runner.workspace
        template = text(written.get("working-directory"))
        template = template or (
            definition.default("working-directory") if definition and is_own else ""
        )
        known = {f"env.{name}": value for name, value in step.env.items()}
        if self._composite:
            known |= {f"inputs.{name}": value for name, value in self._composite.inputs.items()}
        known |= {"github.workspace": workspace, **(definition.known if definition else {})}
        given = expanded(template, known)
        folder = posixpath.relpath(posixpath.join(workspace, given or "."), workspace)
        if given is None or not stays_within(folder):
            self.unmatched.append(f"the working directory of '{step.title}', which is {template}")
            return "."
        return folder

    def _files_of(self, action: LoggedStep) -> str:
        """The folder of a composite action. A step fetches that of another repository."""
        if action.title.startswith("."):
            return posixpath.normpath(f"{self._runner.workspace}/{action.title}")
        path, _, ref = action.title.partition("@")
        repository, *within = re.findall(r"^[^/]+/[^/]+|/.*", path)
        top, name = f"{self._runner.work}/_actions/{repository}/{ref}", f"Fetch {repository}"
        pattern = rf"repository '{re.escape(repository)}@{re.escape(ref)}' \(SHA:(\w+)\)"
        outputs = "\n".join([self._log.preamble, *(each.output for each in self._log.steps)])
        commit = re.search(pattern, outputs)
        if all(each.name != name for each in self.steps):
            server = re.sub(r"/[^/]+/[^/]+/?$", "", self._checkout.source.remote or "")
            url = f"{server or 'https://github.com'}/{repository}"
            self._add(set_up_step(name, [("repository", top, url, commit[1] if commit else ref)]))
        return top + "".join(within)

    def _add_action(self, index: int, written: Yaml | None) -> int:
        """Returns the number of the next step."""
        logged, step = self._log.steps, self._log.steps[index]
        action, end = ACTIONS.get(name_of(step)), index + 1
        while action and end < len(logged) and self._is_within(index, end, action.inner):
            end += 1
        if self._has_failed_in(index, end, written or {}):
            self._add(set_up_step(step.title, [("nothing-for", step.title)]))
            self.failed_action, self.has_failed = step.title, True
        elif name_of(step) == CHECKOUT:
            self._add_checkout(step)
        elif action:
            output = "\n".join(each.output for each in logged[index:end])
            programs = self._log.installed.programs
            stand_in = action.stand_in(Use(step, output, self._runner.tool_cache, programs))
            self.unmatched += (f"of {step.title}, {each}" for each in stand_in.unmatched)
            for name, version in stand_in.tools.items():
                if self.tools.get(name) and version and not self.tools[name].startswith(version):
                    self.unmatched.append(f"{name} {self.tools[name]}, since {version} follows it")
                elif self.tools.get(name):
                    continue
                self.tools[name] = version
            if stand_in.commands:
                self._add(set_up_step(step.title, stand_in.commands))
        elif self._is_composite(index):
            self._composite = step
        else:
            self.unmatched.append(f"the action {step.title}")
        return end

    def _is_within(self, action: int, index: int, pattern: str) -> bool:
        first, step = self._log.steps[action], self._log.steps[index]
        if first.output.strip():
            return False
        if self._written(action) is not None:
            return self._written(index) is None
        return bool(
            pattern and step.script and _names_its_shell(step) and re.search(pattern, step.script)
        )

    def _is_composite(self, index: int) -> bool:
        """It prints nothing itself. Nothing in a log marks where its steps end."""
        step, following = self._log.steps[index], self._log.steps[index + 1 : index + 2]
        if step.output.strip() or not following:
            return False
        if self._written(index) is not None:
            return self._written(index + 1) is None
        return step.title.startswith("./") or _names_its_shell(following[0])

    def _has_failed_in(self, start: int, end: int, written: Yaml) -> bool:
        """An action can also report an error and pass."""
        own, later = self._log.steps[start:end], range(end, len(self._log.steps))
        has_error = any(each.failure or (each.has_error and each.script is None) for each in own)
        if not has_error or self.has_failed or text(written.get("continue-on-error")) == "true":
            return False
        if self._definition:
            return all("if" in (self._written(n) or {"if": ""}) for n in later)
        self.has_doubtful_error = any(self._log.steps[n].script is not None for n in later)
        return not self.has_doubtful_error

    def _add_checkout(self, step: LoggedStep) -> None:
        other = checkout_of(step)
        if other == self._checkout and not self._has_checked_out:
            self._has_checked_out = True
            self.unmatched += other.unmatched
        elif other.source.remote and other.source.commit and stays_within(other.path):
            folder = f"{self._runner.workspace}/{other.path}"
            command = ("repository", folder, other.source.remote, other.source.commit)
            self._add(set_up_step(f"Check out {other.repository}", [command]))
        else:
            self.unmatched.append(f"the checkout of {other.repository or 'another repository'}")


def _names_its_shell(step: LoggedStep) -> bool:
    return bool(step.shell) and not step.shell.endswith(_DEFAULT_SHELLS)


def _only_after_failure(condition: str) -> bool:
    return "failure()" in condition and not re.search(r"\|\||!", condition)
