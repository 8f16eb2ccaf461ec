"""The part of TensorFlow's scripts in planning and running a job."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from tfci.config import settings
from tfci.config.compose import Config
from tfci.config.jobs import Job
from tfci.config.pass_env import passed_variables
from tfci.config.project import Project
from tfci.integrations.base import Integration
from tfci.integrations.tensorflow.relay import Relay, find_programs, refuse_programs
from tfci.integrations.tensorflow.scripts import EXTRA_ENVS, HOST_PROGRAMS, Scripts
from tfci.model.configured import Step
from tfci.model.plan import Plan
from tfci.model.recipe import Recipe
from tfci.sandbox import home_links
from tfci.sandbox.base import Sandbox
from tfci.sandbox.kinds import uses_image
from tfci.session import Session
from tfci.source.git import Repository
from tfci.worktree import Worktree


class TensorFlow(Integration):
    fields = ("upstream", "host_programs")  # both follow from the source and the variables
    watcher = Relay

    def selection(self, selection: str, job: Job, project: Project, session: Session) -> str:
        """any.sh changes the envs. Steps load none, so that has to happen here."""
        scripts = Scripts.of(job.steps, project, session.caller)
        extra = passed_variables(session.caller, [*job.pass_env, *scripts.variables()]).get(
            EXTRA_ENVS
        )
        return scripts.edit_selection(selection) + (f",{extra}" if extra else "")

    def complete(self, plan: Plan, config: Config, worktree: Worktree, session: Session) -> Plan:
        scripts = Scripts.of(plan.steps, worktree.to_plan_from, session.caller)
        if not scripts.code:
            return plan
        passed = passed_variables(session.caller, scripts.variables())
        session.secrets.learn_within(passed.values())
        names = scripts.base_refs()
        repository = (
            Repository.containing(worktree.frozen) if worktree.frozen else session.repository
        )
        refs = repository.commits_of(names) if repository and session.repository else {}
        warnings = (
            [] if config.envs else ["TensorFlow's scripts need envs, as in TFCI=py311,linux_x86."]
        )
        warnings += [
            f"the job's scripts compare with {name}, which this checkout lacks. "
            f"Run `git fetch origin +{name.partition('/')[2]}:refs/remotes/{name}`."
            for name in names
            if name not in refs
        ]
        return replace(
            plan,
            upstream=True,
            host_programs=scripts.host_programs(config.values),
            passed_env=plan.passed_env | session.secrets.refer_all(passed),
            refs=refs,
            warnings=(*plan.warnings, *warnings),
        )

    def check_machine(self, plan: Plan, session: Session) -> None:
        find_programs(plan.host_programs, session.caller)

    def edits_files(self, plan: Plan) -> bool:
        return plan.upstream

    def by_products(self, plan: Plan) -> tuple[str, ...]:
        return ("profile.json.gz", "**/sponge_log.xml") if plan.upstream else ()

    @contextmanager
    def prepare(
        self, plan: Plan, sandbox: Sandbox, session: Session, repro_line: str | None
    ) -> Iterator[None]:
        if plan.upstream and plan.replay:
            refuse_programs(HOST_PROGRAMS, sandbox.slot.shims)
        # Its no_docker leaves the mounts in the variable, and expects the caller's own files.
        on_host = plan.upstream and not plan.replay and not uses_image(sandbox.facts.kind)
        words = settings.DOCKER_ARGS.words(session.secrets.refill_all(plan.variables))
        with home_links.linked(sandbox.slot.home, words if on_host else (), in_docker=False):
            yield

    def edit_variables(
        self, variables: dict[str, str], plan: Plan, step: Step, sandbox: Sandbox
    ) -> None:
        if plan.upstream:
            # Those envs are loaded already, and tfci writes the page itself.
            variables.pop(EXTRA_ENVS, None)
            variables[settings.INDEX_HTML.name] = "0"
            variables["GIT_CONFIG_SYSTEM"] = str(sandbox.slot.system_gitconfig)
        if plan.host_programs:
            variables["TMPDIR"] = str(sandbox.slot.temporary)  # the host sees what they hand over

    def read_text(self, text: str) -> Iterable[tuple[Recipe, tuple[str, ...]]]:
        from tfci.integrations.tensorflow import logs

        return logs.read(text)
