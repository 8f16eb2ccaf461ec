"""A job of GitHub Actions that never used tfci, and the Plan that replays it."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from tfci.model.configured import Step
from tfci.model.imported import SET_UP, Imported, unknown_value
from tfci.model.plan import Source
from tfci.providers.commit_files import CommitFiles, text
from tfci.providers.github import log as actions_log
from tfci.providers.github import runner as machine
from tfci.providers.github import variables as names
from tfci.providers.github.actions import CHECKOUT, name_of
from tfci.providers.github.checkout import Checkout, checkout_of
from tfci.providers.github.containers import containers_in
from tfci.providers.github.job_steps import JobSteps, minutes, set_up_step
from tfci.providers.github.log import JobLog
from tfci.providers.github.runner import Runner
from tfci.providers.github.workflow_file import FOLDER, Definition, definitions_of
from tfci.providers.logged_job import Container, Ending, ImportedJob, is_folder, plan_of
from tfci.util.errors import UsageError

_MOST_SCRIPTS = 30
_MOST_DEFINITIONS = 10


class ActionsJob(Struct, frozen=True):
    log: JobLog

    @property
    def name(self) -> str:
        return self.log.name or "job"

    @property
    def has_failed(self) -> bool:
        return any(step.failure for step in self.log.steps) or any(
            step.has_error for step in self.log.steps[-1:]
        )

    @property
    def _checkout(self) -> Checkout:
        """The one at the top of the workspace, or else the first."""
        found = [checkout_of(step) for step in self.log.steps if name_of(step) == CHECKOUT]
        return min(found, key=lambda each: each.path != ".", default=Checkout())

    @property
    def source(self) -> Source:
        return self._checkout.source

    def as_logged(self, lines: Iterator[bytes]) -> Iterator[bytes | None]:
        return actions_log.as_logged(lines)

    def imported(self, files: CommitFiles | None, name: str | None) -> ImportedJob:
        if name and self.log.name and name != self.log.name:
            raise UsageError(f"that log has no job '{name}'", f"one of its jobs is '{self.name}'.")
        found = definitions_of(self.log, files)[:_MOST_DEFINITIONS] if files else []
        plans = [self._imported(files, each, []) for each in found]
        first, *others = plans or [self._imported(files, None, [])]
        if any(each.plan.steps != first.plan.steps for each in others):
            jobs = " and ".join(f"'{each.job_id}' in {each.path}" for each in found)
            return self._imported(files, found[0], [f"which job it was: {jobs} fit the log"])
        if files and not found:
            lack = f"the steps' working directories, since no job in {FOLDER} fits the log"
            return self._imported(files, None, [lack])
        return first

    def _imported(
        self, files: CommitFiles | None, definition: Definition | None, unmatched: list[str]
    ) -> ImportedJob:
        log, checkout = self.log, self._checkout
        containers = containers_in(log.preamble, definition.job if definition else {})
        runner = machine.runner_of(
            log, checkout.workspace, checkout.repository, in_container=bool(containers.own)
        )
        variables = names.Variables(log.steps, definition, unmatched)
        read = JobSteps(log, runner, checkout, definition, files, variables, unmatched)
        read.read()
        if all(step.run.startswith(SET_UP) for step in read.steps) and not read.failed_action:
            why = log.trouble or ", ".join(unmatched) or "it only sets things up"
            raise UsageError(
                f"that job ran no script that tfci could replay: {why}", "give another job's log."
            )
        code = _code(read.steps, files, checkout.path)
        known = names.known_variables(runner, checkout, definition) | variables.of_the_job()
        image, tools, steps = containers.own, read.tools, read.steps
        if image is None:
            image, tools, steps = _like_the_machine(log, runner, code, read, files)
            unmatched += _unlike_the_machine(runner, code, image)
        unmatched += containers.unmatched
        unmatched += _unknown(log, checkout, code, known | {n: "" for s in steps for n in s.env})
        place = posixpath.normpath(f"{runner.workspace}/{checkout.path}")
        imported = Imported(
            service="GitHub Actions",
            workspace=runner.workspace,
            checkout=place
            if is_folder(place) and place.startswith(runner.workspace)
            else runner.workspace,
            home=runner.home,
            folders=runner.folders,
            roles=names.ROLES,
            as_root=bool(image.image or machine.names("sudo", code)),
            apt_image=None if containers.own else f"ubuntu:{runner.release}",
            unmatched=tuple(dict.fromkeys(unmatched)),
        )
        plan = plan_of(
            job=self.name,
            imported=imported,
            source=checkout.source,
            started=log.started,
            container=image,
            steps=steps,
            variables=names.STAND_INS | containers.variables | known,
            services=containers.services,
            tools=sorted(f"{name}={v}" if v else name for name, v in tools.items()),
            timeout=minutes(definition.job) if definition else None,
        )
        ending, doubt = _ending(log, read)
        later = definition.later if definition and read.has_failed else []
        return ImportedJob(
            plan=plan,
            started=log.started,
            ending=ending,
            doubt=doubt,
            failures=read.failures,
            packages=log.installed.packages,
            submodules=checkout.submodules,
            never_ran=tuple(
                text(each.get("name") or each.get("run")).partition("\n")[0]
                for each in later
                if "run" in each
            ),
            architecture="aarch64" if runner.is_arm else None,
        )


def _ending(log: JobLog, read: JobSteps) -> tuple[Ending | None, str]:
    if read.failed_action:
        return "failed", f"the job failed in {read.failed_action}, which tfci cannot run"
    if read.has_failed:
        return "failed", ""
    if log.trouble:
        return None, f"no step failed, but the log says: {log.trouble}"
    if read.has_doubtful_error:
        return None, "an action reported an error, and the log does not say if that failed the job"
    return ("passed", "") if log.is_whole else (None, "the log ends before the job does")


def _code(steps: list[Step], files: CommitFiles | None, top: str) -> str:
    """Their scripts, with the commit's shell scripts and the Makefile that those name."""
    texts = [f"{step.shell}\n{step.run}" for step in steps if not step.run.startswith(SET_UP)]
    present = set(files.names()) if files else set()
    wanted = [
        posixpath.relpath(posixpath.join(step.working_directory, name), top)
        for step in steps
        for word in re.findall(r"(?<![\w./-])[\w.][\w./-]*", step.run)
        for name in (["Makefile"] if word == "make" else [word])
    ]
    for path in [each for each in dict.fromkeys(wanted) if each in present][:_MOST_SCRIPTS]:
        content = files.text(path) if files else ""
        if path.endswith((".sh", "Makefile")) or re.match(r"#!.*sh\b", content):
            texts.append(content)
        elif content.startswith("#!"):
            texts.append(content.partition("\n")[0])
    return "\n".join(texts)


def _like_the_machine(
    log: JobLog, runner: Runner, code: str, read: JobSteps, files: CommitFiles | None
) -> tuple[Container, dict[str, str], list[Step]]:
    """For a job with no container. Only Ubuntu's compilers find the libraries that apt installs."""
    programs = log.installed.programs
    scripts = "\n".join(step.run for step in read.steps)
    uses_apt = "apt" in programs or bool(machine.names("apt|apt-get", scripts))
    tools = {**machine.programs_of(runner, code, compilers=not uses_apt)}
    tools |= {name: version or tools.get(name, "") for name, version in read.tools.items()}
    if tools.get("bazel") == "":
        asked = re.match(r"\d[\d.]*", files.text(".bazelversion")) if files else None
        tools["bazel"] = programs.get("bazel") or (asked[0] if asked else "")
    first: list[tuple[str, ...]] = [("apt", "build-essential")] * uses_apt
    if not read.steps[0].run.startswith(f"{SET_UP} python "):
        first.append(("python", f"{runner.tool_cache}/Python/system"))
    if machine.names("pipx", code) or any("GITHUB_ACTION_PATH" in s.env for s in read.steps):
        first.append(("program", "pipx", "pipx"))
    first += [("node", f"{runner.tool_cache}/node/global")] * ("nodejs" in tools)
    first += [(n,) for n in ("go", "rust") if n in tools and n not in read.tools]
    first += [("bazelisk",)] * ("bazel" in tools)
    if uses_apt:
        del tools["pkg-config"]
    steps = [set_up_step("Set up job", first)] * bool(first) + read.steps
    return Container(f"ubuntu:{runner.release}" if uses_apt else None), tools, steps


def _unlike_the_machine(runner: Runner, code: str, container: Container) -> Iterator[str]:
    if not runner.is_hosted:
        yield "the programs on the job's self-hosted runner"
    if container.image:
        yield "apt's packages, which are today's and not those of the run's time"
    for name in machine.missing_programs(code):
        yield f"the program {name}, which GitHub's image has"


def _unknown(log: JobLog, checkout: Checkout, code: str, known: dict[str, str]) -> Iterator[str]:
    if not checkout.source.commit:
        yield "the job's commit, which the log does not name"
    if not log.started:
        yield "the run's time, which the log lacks, so the packages are today's"
    if checkout.is_whole_history and "origin/" in code:
        yield "where the remote's other branches stood"
    for name in names.unknown_in(code, known):
        yield unknown_value(name, "which no log has")
