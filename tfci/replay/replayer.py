"""From an Original to a Plan that is ready to run."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from tfci.config import bash
from tfci.config.jobs import Job, JobsFile
from tfci.config.workspace import Workspace
from tfci.integrations.bazel.pin import with_bazel_pinned
from tfci.integrations.tensorflow.scripts import Scripts
from tfci.model.paths import Paths
from tfci.model.plan import Plan
from tfci.model.recipe import variables_hash
from tfci.model.reporter import Reporter
from tfci.replay import recompose
from tfci.replay.adapt import Adapter, ReplayOptions, ReplayPlan
from tfci.replay.assumptions import settle
from tfci.replay.caller import Home, caller_of_replay
from tfci.replay.inputs import find_inputs
from tfci.replay.original import Original
from tfci.replay.workplace import Files, Workplace
from tfci.run.site import Site
from tfci.sandbox.machine import describe_machine
from tfci.source.fetch import Fetcher
from tfci.source.git import Repository
from tfci.toolchain.lock import locked_toolchain
from tfci.util.errors import UsageError
from tfci.util.files import nearest_existing
from tfci.util.masking import Secrets

# Shows a Draft, and returns the permissions that the user has given, or raises.
Consent = Callable[[ReplayPlan], Collection[str]]


class Replayer:
    def __init__(
        self, original: Original, choices: ReplayOptions, home: Home, reporter: Reporter
    ) -> None:
        self.original = settle(original, choices, home.checkout, home.root)
        self.variables_changed = False  # whether a line's envs now give other values
        self._choices = choices
        self._home = home
        self._reporter = reporter
        self._workplace = Workplace(self.original, home, reporter, choices)
        self._caller, self._secrets = caller_of_replay(self.original, choices.settings, home)

    def preview(self) -> ReplayPlan:
        """The Draft as far as it is known without fetching or evaluating anything."""
        adapter = self._adapter()
        recorded = self.original.plan_at(adapter.paths)
        plan = recorded or recompose.outline(self.original.recipe_at(adapter.paths), self._guess())
        plan = replace(plan, source=self._workplace.expected_source())
        host_allowed = not self.original.foreign
        return adapter.adapt(plan, is_complete=recorded is not None, host_allowed=host_allowed)

    @contextmanager
    def prepared(self, consent: Consent) -> Iterator[tuple[ReplayPlan, Site]]:
        """Nothing is fetched, and nothing foreign runs, before `consent` returns."""
        home = self._home
        inputs = find_inputs(self.original, home.store)
        with self._workplace.reserved():
            host_allowed = "host" in consent(self.preview())
            with self._workplace.filled() as files:
                draft = self._complete(files, host_allowed)
                consent(draft)
                workspace = Workspace(files.project, JobsFile(), self._caller, self._secrets)
                pack = files.pack if self.original.foreign else None
                site = Site(workspace, files.repository, home.store, home.cache, None, pack, inputs)
                yield draft, site

    def _complete(self, files: Files, host_allowed: bool) -> ReplayPlan:
        adapter = self._adapter()
        paths = adapter.paths
        whole = self.original.plan_at(paths) or self._recompose(files, paths, host_allowed)
        draft = adapter.adapt(whole, is_complete=True, host_allowed=host_allowed)
        self._compare_variables(paths, whole, draft.plan)
        plan = replace(draft.plan, source=files.source, root=self._workplace.root)
        if plan.toolchain and not plan.toolchain.conda:
            plan = replace(plan, toolchain=locked_toolchain(files.project, plan.toolchain.specs))
        plan = with_bazel_pinned(plan, self.original.recipe, self._choices, files.project)
        # Pasted text has no refs.
        is_text = self.original.recipe.id is None
        plan = with_refs(plan, files, self._home.checkout, self._reporter, use_own=is_text)
        return replace(draft, plan=plan)

    def _adapter(self) -> Adapter:
        root = self._workplace.project.root
        machine = describe_machine(nearest_existing(root))
        return Adapter(
            original=self.original,
            choices=self._choices,
            machine=machine,
            paths=replace(machine.paths, checkout=str(root)),
            caller=self._caller,
            secrets=self._secrets,
            in_place=self._workplace.in_place is not None,
        )

    def _guess(self) -> Job | None:
        """What the user's own checkout takes the text's script for."""
        if self._home.project and not self.original.recipe.steps:
            with suppress(UsageError):
                workspace = Workspace.open(self._home.project, {}, Secrets())
                return recompose.find_job(workspace, str(self.original.recipe.job))
        return None

    def _recompose(self, files: Files, paths: Paths, host_allowed: bool) -> Plan:
        evaluate: bash.Evaluator = bash.evaluate
        if not host_allowed:
            from tfci.sandbox.docker.confined import ConfinedBash

            top = files.repository.top if files.repository else files.project.root
            evaluate = ConfinedBash(top, self._home.cache).evaluate
        recipe = self.original.recipe_at(paths)
        plan = recompose.recompose(recipe, files.project, self._caller, self._secrets, evaluate)
        if plan.job != recipe.job:
            self._reporter.notice(f"this takes {recipe.job} to mean {plan.job}.")
        return plan

    def _compare_variables(self, paths: Paths, *plans: Plan) -> None:
        """The line may be that of a replay, whose variables were adapted already."""
        recorded = self.original.recipe.variables_hash
        if self.original.record or recorded in (None, *(variables_hash(p, paths) for p in plans)):
            return
        self.variables_changed = True
        self._reporter.warning(
            "the envs now give other variables than they gave the run, as when one reads the "
            "clock or the caller's environment. The run's bundle has the recorded values."
        )


def with_refs(
    plan: Plan, files: Files, checkout: Repository | None, reporter: Reporter, *, use_own: bool
) -> Plan:
    """Gives the clone the refs that the Plan's scripts name: as recorded, or the user's own."""
    refs = plan.refs
    if checkout and use_own:
        refs = checkout.commits_of(
            Scripts.of(plan.steps, files.project, plan.passed_env).base_refs()
        )
    if files.repository:
        fetcher = Fetcher(files.repository, files.source, checkout, reporter)
        for name, commit in refs.items():
            fetcher.obtain_ref(name, commit)
    return replace(plan, refs=refs)
