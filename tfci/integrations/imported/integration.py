"""Running an imported job: the service's folders, variables and shells."""

import shlex
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from tfci.inputs.checks import TEXT, check_variables, match
from tfci.inputs.difference import unequal
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import Values
from tfci.integrations.base import Integration, StepWatcher
from tfci.model.configured import SERVICE_NAME, VARIABLE_NAME, Step
from tfci.model.imported import SERVICE_FOLDER, SET_UP, Imported
from tfci.model.plan import Plan
from tfci.model.recipe import Recipe
from tfci.model.record import Record, StepResult
from tfci.sandbox.base import Sandbox
from tfci.sandbox.kinds import uses_image
from tfci.sandbox.service_folders import relocated, stand_in
from tfci.session import Session
from tfci.util import files

_ADDED_PATH = "TFCI_ADDED_PATH"
_ROOT_ONLY = ("sudo", "apt", "apt-get")
_SCRIPT = "{0}"  # in a shell's command line
_MOST_PATH_BYTES = 1 << 16


def _file_for(name: str, sandbox: Sandbox) -> Path:
    return sandbox.slot.scratch / f"{name}.txt"


class _PathWatcher(StepWatcher):
    def step_ended(self, step: StepResult) -> None:
        imported, carried = self.recorder.record.imported, self.sandbox.carried
        for name, role in imported.roles.items() if imported else ():
            file = _file_for(name, self.sandbox)
            if role == "path_file":
                added = files.read_untrusted(file, _MOST_PATH_BYTES).replace("\0", "").splitlines()
                folders = [*reversed(added), *carried.get(_ADDED_PATH, "").split(":")]
                carried[_ADDED_PATH] = ":".join(dict.fromkeys(filter(None, folders)))
            if role in ("path_file", "file") and not file.parent.is_symlink():
                files.write_atomically(file, "")


class ImportedKind(Integration):
    fields = ("imported",)
    watcher = _PathWatcher

    def values(self, plan: Plan) -> Values:
        parts = asdict(plan.imported) if plan.imported else {}
        return {f"the service's {n}": str(v) for n, v in parts.items() if n != "unmatched"}

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        """Its parts work only together."""
        if changed := [*unequal(self.values(good), self.values(bad))]:
            details = tuple(f"{name}: {a} -> {b}" for name, a, b in changed)
            yield Factor(Cause(kind="input", name="the service's machine", details=details))

    def take(self, plan: Plan, good: Plan, bad: Plan, taken: Sequence[Factor]) -> Plan:
        return replace(plan, imported=bad.imported) if taken else plan

    def to_recipe(self, plan: Plan) -> dict[str, Any]:
        return {"imported_from": plan.imported and plan.imported.service}

    def check(self, recipe: Recipe, record: Record | None) -> None:
        if record and (imported := record.imported):
            places = (imported.workspace, imported.checkout, imported.home, *imported.folders)
            match(SERVICE_FOLDER, "folder", *places)
            match(VARIABLE_NAME, "variable's name", *imported.roles)
            match(SERVICE_NAME, "service's name", *imported.aliases)
            match(r"[\w.:/@-]+", "image", imported.apt_image)
        for step in (record or recipe).steps:
            match(TEXT, "shell", step.shell)
            check_variables(step.inherited)

    def rows(self, plan: Plan) -> Iterator[tuple[str, str]]:
        if imported := plan.imported:
            yield "ran on", imported.service + ", as root in the container" * imported.as_root

    @contextmanager
    def prepare(
        self, plan: Plan, sandbox: Sandbox, session: Session, repro_line: str | None
    ) -> Iterator[None]:
        if imported := plan.imported:
            _make_folders(imported, sandbox)
            _make_programs(imported, sandbox)
            for name, role in imported.roles.items():
                _file_for(name, sandbox).write_text("{}" if role == "event_file" else "")
        yield

    def edit_variables(
        self, variables: dict[str, str], plan: Plan, step: Step, sandbox: Sandbox
    ) -> None:
        if (imported := plan.imported) is None:
            return
        variables.pop("SOURCE_DATE_EPOCH", None)
        given = plan.passed_env | step.inherited | sandbox.carried | step.env
        variables |= {name: value for name, value in step.inherited.items() if given[name] == value}
        variables |= {n: relocated(variables[n], sandbox) for n in given if n in variables}
        if "HOME" not in given and (imported.home or _is_root(imported, sandbox)):
            variables["HOME"] = relocated(imported.home or "/root", sandbox)
        for name, role in imported.roles.items():
            file = sandbox.slot.env_file if role == "env_file" else _file_for(name, sandbox)
            variables[name] = (plan.source.commit or "") if role == "commit" else str(file)
        # A PATH from the log lacks the toolchain.
        parts = [variables.pop(_ADDED_PATH, ""), variables["PATH"], sandbox.variables["PATH"]]
        parts.insert(1, f"{variables['HOME']}/.local/bin" if imported.home else "")
        variables["PATH"] = ":".join(dict.fromkeys(filter(None, ":".join(parts).split(":"))))
        variables["GIT_CONFIG_SYSTEM"] = str(sandbox.slot.system_gitconfig)
        if names := [*(each.name for each in plan.services), *imported.aliases]:
            variables["NO_PROXY"] = ",".join(filter(None, (variables.get("NO_PROXY"), *names)))

    def command(self, plan: Plan, step: Step, sandbox: Sandbox) -> str | None:
        """The services put a step's script into a file, and give that to its shell."""
        if not (plan.imported and step.shell):
            return None
        folder = relocated(f"{plan.imported.workspace}/{step.working_directory}", sandbox)
        script = shlex.quote(str(sandbox.slot.temporary / f"{uuid.uuid4()}.sh"))
        text = shlex.quote(relocated(step.run, sandbox))
        return (
            f"cd {shlex.quote(folder)}; unset OLDPWD; printf '%s\\n' {text} >{script}; "
            f"exec {step.shell.replace(_SCRIPT, script)}"
        )


def _is_root(imported: Imported, sandbox: Sandbox) -> bool:
    return imported.as_root and uses_image(sandbox.facts.kind)


def _make_folders(imported: Imported, sandbox: Sandbox) -> None:
    checkout = stand_in(imported.checkout, sandbox.slot)
    for folder in (*(stand_in(each, sandbox.slot) for each in imported.folders), checkout.parent):
        folder.mkdir(parents=True, exist_ok=True)
    if not checkout.exists():  # or else the engine has mounted the clone there
        checkout.symlink_to(sandbox.root)
    with sandbox.slot.system_gitconfig.open("a") as file:
        file.write("[safe]\n\tdirectory = *\n")


def _make_programs(imported: Imported, sandbox: Sandbox) -> None:
    """On the host, a job must not install packages on the user's own machine."""
    text = Path(__file__).with_name("set_up.bash").read_text(encoding="utf-8")
    may_install = _is_root(imported, sandbox) and bool(sandbox.facts.image)
    facts = f"apt_image={shlex.quote(imported.apt_image or '')} may_install={may_install:d}\n"
    is_a_machine = imported.apt_image is not None
    for name in (SET_UP, *(["sudo"] * is_a_machine if may_install else _ROOT_ONLY)):
        program = sandbox.slot.shims / name
        program.write_text(f"#!/usr/bin/env bash\n{facts}{text}", encoding="utf-8")
        program.chmod(0o755)
