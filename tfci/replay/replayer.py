"""From an Original to a Plan that is ready to run in a private clone."""

import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path

from tfci.config import bash
from tfci.config.jobs import Job, JobsFile
from tfci.config.project import Project
from tfci.config.workspace import Workspace
from tfci.model.errors import UsageError
from tfci.model.folders import Cache
from tfci.model.masking import Secrets
from tfci.model.paths import Paths
from tfci.model.plan import Plan, Source, Step, fingerprint
from tfci.model.recipe import Recipe, variables_hash
from tfci.model.reporter import Reporter
from tfci.replay import recompose
from tfci.replay.adapt import Adapter, Choices, Draft
from tfci.replay.assumptions import settle
from tfci.replay.caller import caller_of_replay
from tfci.replay.original import Original
from tfci.run.machine import describe_machine
from tfci.run.site import Site, keep_snapshot
from tfci.source import clone, packs
from tfci.source.git import Repository
from tfci.source.snapshot import snapshot
from tfci.store.runs import Store
from tfci.toolchain.lock import locked_toolchain

# Shows a Draft, and returns the permissions that the user has given, or raises.
Consent = Callable[[Draft], Collection[str]]


@dataclass(frozen=True, kw_only=True)
class Home:
    """Where the user is."""

    project: Project | None
    environment: Mapping[str, str]
    secrets: Secrets
    store: Store
    cache: Cache


class Replayer:
    def __init__(
        self, original: Original, choices: Choices, home: Home, reporter: Reporter
    ) -> None:
        self._choices = choices
        self._home = home
        self._reporter = reporter
        self._checkout = Repository.containing(home.project.root) if home.project else None
        if choices.here and home.project is None:
            raise UsageError("--here needs a checkout", "run this in the project's folder.")
        self._own_root = "."
        if home.project and self._checkout:
            self._own_root = home.project.root.relative_to(self._checkout.top).as_posix()
        self.original = settle(original, choices, self._checkout, self._own_root)
        self._caller, self._secrets = caller_of_replay(
            self.original, choices.settings, home.environment, home.secrets
        )
        self.variables_changed = False  # whether a line's envs now give other values

    def preview(self) -> Draft:
        return self._first_draft(self._adapter(clone.clone_folder(self._home.cache, self._family)))

    @contextmanager
    def prepared(self, consent: Consent) -> Iterator[tuple[Draft, Site]]:
        """Nothing is fetched, and nothing foreign runs, before `consent` returns."""
        home = self._home
        with (
            home.cache.use(),
            clone.free_clone(home.cache, self._family) as top,
            tempfile.TemporaryDirectory() as scratch,
        ):
            adapter = self._adapter(top)
            host_allowed = "host" in consent(self._first_draft(adapter))
            repository, source, pack = self._check_out(top, Path(scratch))
            project = self._project_in(repository)
            plan = self._whole_plan(adapter, project, repository, host_allowed)
            draft = adapter.adapt(plan, is_complete=True, host_allowed=host_allowed)
            self._compare_variables(adapter.paths, plan, draft.plan)
            plan = replace(draft.plan, source=source, root=self._root)
            if plan.toolchain and not plan.toolchain.conda:
                plan = replace(plan, toolchain=locked_toolchain(project, plan.toolchain.specs))
            draft = replace(draft, plan=plan)
            consent(draft)
            workspace = Workspace(project, JobsFile(), self._caller, self._secrets)
            foreign_pack = pack if self.original.foreign else None
            yield draft, Site(workspace, repository, home.store, home.cache, None, foreign_pack)

    @property
    def _family(self) -> str:
        """Foreign code never shares a clone, and so a sandbox, with the user's own."""
        if self.original.foreign:
            return fingerprint(
                self._home.store.folder, "foreign", self.original.recipe.source.remote
            )
        return fingerprint(self._home.store.folder)

    @property
    def _root(self) -> str:
        return self._own_root if self._choices.here else self.original.recipe.root

    @property
    def _in_place(self) -> Project | None:
        """Outside git there is nothing to clone, so --here runs in the project itself."""
        return self._home.project if self._choices.here and not self._checkout else None

    def _adapter(self, top: Path) -> Adapter:
        root = self._in_place.root if self._in_place else top / self._root
        machine = describe_machine(next(filter(Path.exists, (root, *root.parents))))
        return Adapter(
            original=self.original,
            choices=self._choices,
            machine=machine,
            paths=replace(machine.paths, checkout=str(root)),
            caller=self._caller,
            secrets=self._secrets,
            in_place=self._in_place is not None,
        )

    def _first_draft(self, adapter: Adapter) -> Draft:
        plan = self._recorded_plan(adapter.paths)
        is_complete = plan is not None
        plan = plan or recompose.outline(self._recipe(adapter.paths), self._guessed_job())
        plan = replace(plan, source=self.original.recipe.source)
        return adapter.adapt(plan, is_complete=is_complete, host_allowed=not self.original.foreign)

    def _recorded_plan(self, paths: Paths) -> Plan | None:
        record = self.original.record
        if record is None:
            return None
        theirs = record.machine.paths
        return replace(
            Plan(**{field.name: getattr(record, field.name) for field in fields(Plan)}),
            variables=theirs.move_all(record.variables, paths),
            passed_env=theirs.move_all(record.passed_env, paths),
            steps=tuple(
                Step(
                    name=s.name, run=theirs.move(s.run, paths), timeout=s.timeout, secrets=s.secrets
                )
                for s in record.steps
            ),
            warnings=(),
        )

    def _recipe(self, paths: Paths) -> Recipe:
        recipe = self.original.recipe
        return replace(
            recipe,
            overrides=recipe.paths.move_all(recipe.overrides, paths),
            passed_env=recipe.paths.move_all(recipe.passed_env, paths),
            steps=tuple(replace(s, run=recipe.paths.move(s.run, paths)) for s in recipe.steps),
        )

    def _guessed_job(self) -> Job | None:
        """What the user's own checkout takes the text's script for."""
        if self._home.project and not self.original.recipe.steps:
            with suppress(UsageError):
                workspace = Workspace.open(self._home.project, {}, Secrets())
                return recompose.find_job(workspace, str(self.original.recipe.job))
        return None

    def _check_out(self, top: Path, scratch: Path) -> tuple[Repository | None, Source, Path | None]:
        if self._in_place:
            return None, Source(), None
        source, candidates = self.original.recipe.source, self.original.packs()
        if self._choices.here and self._checkout:
            source, candidates = self._snapshot(self._checkout, scratch)
        pack = scratch / "gathered"
        gathered = pack if packs.gather(source, candidates, pack) else None
        repository, source = clone.check_out(top, source, gathered, self._checkout, self._reporter)
        return repository, source, gathered

    def _snapshot(self, checkout: Repository, scratch: Path) -> tuple[Source, list[Path]]:
        """A copy of the checkout, so that its ignored files stay out and it stays as it is."""
        source, store = snapshot(checkout, scratch, self._home.secrets), self._home.store
        for warning in keep_snapshot(checkout, source, scratch, store):
            self._reporter.warning(warning)
        for each in source.with_submodules():
            if paths := [change.path for change in each.changes if change.omitted]:
                self._reporter.warning(
                    f"--here goes without your changes to {', '.join(paths)}: "
                    "they are too big to record, unreadable, or hold a secret."
                )
        return source, store.packs(source)

    def _project_in(self, repository: Repository | None) -> Project:
        if repository is None:
            return self._in_place or Project(Path.cwd())
        root = repository.top / self._root
        if not root.is_dir() or root.resolve() != root:
            raise UsageError(
                f"the replayed tree has no folder '{self._root}' for the project",
                "check that the commit is one of this project's.",
            )
        return Project(root)

    def _whole_plan(
        self, adapter: Adapter, project: Project, repository: Repository | None, host_allowed: bool
    ) -> Plan:
        if plan := self._recorded_plan(adapter.paths):
            return plan
        evaluate: bash.Evaluator = bash.evaluate
        if not host_allowed:
            from tfci.sandbox.confined import ConfinedBash

            top = repository.top if repository else project.root
            evaluate = ConfinedBash(top, self._home.cache).evaluate
        recipe = self._recipe(adapter.paths)
        plan = recompose.recompose(recipe, project, self._caller, self._secrets, evaluate)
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
