"""A run's Plan in, the Plan of its replay on this machine out. Nothing here has a side effect."""

import os

from msgspec import Struct
from msgspec.structs import replace

from tfci.config import checks, settings
from tfci.config.compose import Config
from tfci.config.substitution import named_in
from tfci.inputs.editor import BY_THE_REPLAY, PlanEditor
from tfci.model.configured import Assignment
from tfci.model.plan import (
    STEP_UMASK,
    Narrowing,
    Plan,
    ProcessFacts,
    Replay,
    SandboxKind,
    SandboxSpec,
    Toolchain,
)
from tfci.model.record import REMOTE_USES, Machine
from tfci.registry import INPUT_KINDS, INTEGRATIONS
from tfci.replay import fit, restrict
from tfci.replay.fit import MissingResource
from tfci.replay.options import ReplayOptions
from tfci.replay.original import Original
from tfci.replay.recordings import recording_for, recording_lacks
from tfci.run.sandbox_request import configured_sandbox
from tfci.run.worker import worker_of
from tfci.sandbox.choose import docker_options, kind_of_replay
from tfci.sandbox.kinds import is_isolated, uses_image
from tfci.session import Session
from tfci.toolchain.specs import PLATFORM, requested_specs
from tfci.util.errors import UsageError
from tfci.util.masking import Secrets

PERMISSIONS = ("host", "mounts", "devices", "privileges")


class ReplayPlan(Struct, frozen=True):
    plan: Plan
    lacks: tuple[MissingResource, ...]
    is_complete: bool  # False until the env files of a Recipe have been evaluated
    needs: dict[str, list[str]]  # permissions, each with its reasons


class Adapter(Struct, frozen=True, kw_only=True):
    original: Original
    choices: ReplayOptions
    session: Session
    machine: Machine  # with the replay's own folder as its checkout
    in_place: bool = False  # whether it runs in the user's own folder, and not in a clone
    is_fitted: bool = True  # False takes the machine to have all that the original had

    @property
    def secrets(self) -> Secrets:
        return self.session.secrets

    def adapt(self, plan: Plan, *, is_complete: bool, host_allowed: bool) -> ReplayPlan:
        recipe, editor = self.original.recipe, PlanEditor(plan)
        restrict.drop_secrets(editor, self.secrets, self.session.caller)
        self._enter_host_image(editor)
        self.secrets.learn(self.choices.settings.items())
        for name, value in self.choices.settings.items():
            editor.assign(name, self.secrets.refer(value), by_caller=True)
            if plan.imported:  # its log repeats the job's variables in each step
                editor.unset_in_steps(name)
        restrict.drop_uploads(editor)
        for integration in INTEGRATIONS:
            integration.restrict(editor, recipe)
        for use in recipe.remote_uses:
            editor.drop(REMOTE_USES[use])

        config = editor.config(self.secrets)
        checks.refuse_bad_numbers(
            {
                n: Assignment(env=None, file=BY_THE_REPLAY, line=None, value=v)
                for n, v in config.values.items()
            }
        )
        toolchain = self._toolchain(plan, config) if is_complete else None
        kind = self._kind(plan, config, toolchain, is_complete, host_allowed)
        if uses_image(kind):
            restrict.drop_credential_mounts(editor)
        lacks = self._fit(kind, editor, is_complete) if self.is_fitted else []
        if settings.DOCKER_ARGS.name in self.choices.settings:
            passed = docker_options(kind, editor.config(self.secrets)).env
            editor.passed |= {n: self.secrets.refer(v) for n, v in passed.items() if v is not None}

        replay = Replay(
            of=recipe.id,
            foreign=self.original.foreign,
            dropped=tuple(editor.dropped),
            was_remote="execution" in recipe.remote_uses,
            only=self._narrowings(),
        )
        spec = self._spec(kind, editor, is_complete)
        process = fit.process_for(plan.process, (*plan.sandbox.docker_args, *spec.docker_args))
        if rebuild := self.choices.rebuild:
            process = replace(process or ProcessFacts(), umask=rebuild.umask, path="")
        replay = replace(replay, cold=bool(rebuild), umask=process.umask if process else STEP_UMASK)
        adapted = replace(
            editor.plan(),
            toolchain=toolchain,
            sandbox=spec,
            replay=replay,
            host_programs=(),
            process=process,
            recording=recording_for(plan, self.original, self.choices),
            imported=plan.imported and plan.imported.given(self.choices.settings),
        )
        lacks += recording_lacks(self.original, self.choices)
        lacks += map(MissingResource, adapted.imported.unmatched if adapted.imported else ())
        missing = (*lacks, *self._unrecorded(plan))
        return ReplayPlan(adapted, missing, is_complete, self._permissions(adapted))

    def _fit(
        self, kind: SandboxKind, editor: PlanEditor, is_complete: bool
    ) -> list[MissingResource]:
        recipe, machine = self.original.recipe, self.machine
        needs_gpu = not self._sets(settings.GPU_ENABLE) and fit.fit_gpu_switch(
            editor, recipe, machine
        )
        asked = self._spec(kind, editor, is_complete)
        if needs_gpu:
            asked = replace(asked, limits=replace(asked.limits, gpus="all"))
        lacks = [*fit.hardware_lacks(asked, recipe.hardware, machine)]
        if uses_image(kind):
            lacks += fit.fit_docker_options(editor, machine, machine.checkout, self._exists)
        return lacks

    def _exists(self, path: str) -> bool:
        worker = worker_of(self.session)
        return worker.has_path(path, self.session) if worker else os.path.exists(path)  # noqa: PTH110

    def _permissions(self, plan: Plan) -> dict[str, list[str]]:
        """What a foreign Plan asks for beyond a plain container, each with its reasons."""
        if not plan.is_foreign:
            return {}
        asked = [
            n for k in INPUT_KINDS for n in k.permissions(plan, self.secrets, self.choices.settings)
        ]
        if self.in_place and is_isolated(plan.sandbox.kind):
            asked += [
                ("mounts", "it can change this folder, which is not in git and so cannot be cloned")
            ]
        needs = {
            name: [self.secrets.mask(why) for n, why in asked if n == name] for name in PERMISSIONS
        }
        return {name: reasons for name, reasons in needs.items() if reasons}

    @property
    def _host_image(self) -> str | None:
        recorded = self.original.recipe.sandbox
        return recorded.image if recorded and not uses_image(recorded.kind) else None

    def _enter_host_image(self, editor: PlanEditor) -> None:
        """The run's host was a container, so the replay starts one like it."""
        if image := self._host_image:
            into_it = {settings.DOCKER_ENABLE: "1", settings.DOCKER_IMAGE: image}
            unused = (settings.HOST_IMAGE, settings.DOCKER_ARGS, settings.REBUILD)
            for setting, value in (dict.fromkeys(unused, "") | into_it).items():
                editor.assign(setting.name, value, by_caller=True)

    def _sets(self, *changed: settings.Setting) -> bool:
        return any(each.name in self.choices.settings for each in changed)

    def _toolchain(self, plan: Plan, config: Config) -> Toolchain | None:
        in_a_tool = named_in(plan.job_tools) & self.choices.settings.keys()
        if not (in_a_tool or self._sets(settings.TOOLS, settings.PYTHON_VERSION)):
            return plan.toolchain
        specs = requested_specs(config, plan.job_tools, plan.passed_env | self.choices.settings)
        if plan.toolchain and plan.toolchain.specs == specs:
            return plan.toolchain
        # Its packages come from the commit's lock, or from the channel for an imported job.
        return Toolchain(platform=PLATFORM, specs=specs, conda=()) if specs else None

    def _kind(
        self,
        plan: Plan,
        config: Config,
        toolchain: Toolchain | None,
        is_complete: bool,
        host_allowed: bool,
    ) -> SandboxKind:
        recorded = self.original.recipe.sandbox
        is_only_clue = recorded is None and settings.DOCKER_ENABLE.name in config.values
        by_settings = self._sets(settings.DOCKER_ENABLE) or is_only_clue or self._host_image
        kind = kind_of_replay(
            None if by_settings else (recorded or plan.sandbox).kind,
            config,
            bool(toolchain) if is_complete else None,
            must_isolate=not host_allowed,
        )
        if uses_image(kind) and is_complete:
            _require_an_image(config, toolchain)
        return kind

    def _spec(self, kind: SandboxKind, editor: PlanEditor, is_complete: bool) -> SandboxSpec:
        gpus = self.machine.gpus if self.is_fitted else self.original.recipe.hardware.gpus
        spec = configured_sandbox(kind, editor.config(self.secrets), bool(gpus))
        recorded = self.original.recipe.sandbox
        if not uses_image(kind) or recorded is None:
            return spec
        if not is_complete and not self._sets(settings.DOCKER_ARGS):
            spec = replace(spec, limits=recorded.limits)
        if self._sets(settings.DOCKER_IMAGE) or not uses_image(recorded.kind):
            return spec
        # The image that ran counts, even if an env file would now name another.
        return replace(spec, image=recorded.image, pins=recorded.pins, platform=recorded.platform)

    def _narrowings(self) -> tuple[Narrowing, ...]:
        recipe = self.original.recipe
        if recipe.only or not self.choices.failed:
            return recipe.only
        if not recipe.failed_only:
            raise UsageError(
                "--failed needs Bazel targets that failed, or failed tests in a report, "
                "and none are known for this run",
                "leave it out to replay the whole job.",
            )
        return recipe.failed_only

    def _unrecorded(self, plan: Plan) -> list[MissingResource]:
        kinds = (k for k in INPUT_KINDS if not (self.choices.here and "source" in k.fields))
        return [
            MissingResource(text)
            for k in kinds
            for text in k.unrecorded(self.original.plan or plan)
        ]


def _require_an_image(config: Config, toolchain: Toolchain | None) -> None:
    if not toolchain and not settings.DOCKER_IMAGE.text(config.values):
        raise UsageError(
            "the replay is to run in Docker, but has neither an image nor a toolchain",
            f"add --set {settings.DOCKER_IMAGE.name}=IMAGE.",
        )
