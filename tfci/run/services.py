"""Starting a job's services, waiting until they are ready, and keeping their logs."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol

from msgspec.structs import replace

from tfci.model import phrases
from tfci.model.configured import Service, Step, repository_of
from tfci.run import step
from tfci.run.environment import step_variables
from tfci.sandbox.background import BackgroundService
from tfci.sandbox.base import HOST_NETWORK, Sandbox
from tfci.sandbox.watchdog import watchdog
from tfci.session import Session
from tfci.store import logs
from tfci.store.recorder import Recorder
from tfci.util import files
from tfci.util.errors import InfrastructureError
from tfci.util.fingerprint import fingerprint
from tfci.worktree import Worktree

_PAUSE_SECONDS = 0.2
_PORT_SECONDS = 30


class _Running(Protocol):
    def exit_code(self) -> int | None:
        """None while it runs."""

    def check(self, command: str, seconds: float) -> tuple[int | None, bytes] | None: ...

    def output(self) -> bytes: ...

    def stop(self) -> None: ...


def pin_images(run: Recorder) -> None:
    """Before the sandbox opens, whose container would not wait for a long pull."""
    for index, each in enumerate(run.record.services):
        if each.image:
            from tfci.sandbox.docker.service import image_of

            image = image_of(each, run.reporter)
            pins = tuple(filter(None, (image.identity, image.digest)))
            run.update_service(index, pins=pins, image_digest=image.digest)


@contextmanager
def serving(
    run: Recorder, sandbox: Sandbox, session: Session, worktree: Worktree
) -> Iterator[Callable[[], None]]:
    """Yields what puts their logs into the record. They then go on, for a shell."""
    with ExitStack() as stack:
        stack.enter_context(watchdog(session.cache))
        services = _Services(run, sandbox, session, worktree, stack)
        try:
            services.start_all()
            yield services.finish
        finally:
            services.keep_logs()


def _kind_of(service: Service) -> str:
    """Equal for those that are likely to want one port, such as two versions of an image."""
    return fingerprint(repository_of(service.image or "") or service.run)


class _Services:
    def __init__(
        self,
        run: Recorder,
        sandbox: Sandbox,
        session: Session,
        worktree: Worktree,
        stack: ExitStack,
    ) -> None:
        self._run, self._sandbox, self._session = run, sandbox, session
        self._worktree, self._stack = worktree, stack
        self._running: list[_Running] = []

    def start_all(self) -> None:
        """One after the other, so that one can rely on those before it."""
        if self._sandbox.docker_network == HOST_NETWORK:
            self._await_turn()
        for index, service in enumerate(self._run.record.services):
            start = time.monotonic()
            if self._sandbox.docker_network == HOST_NETWORK and not service.image:
                self._warn_if_ready_already(service)
            with self._run.reporter.progress(f"Starting service {service.name}"):
                self._running.append(running := self._start(service))
                self._stack.callback(running.stop)
                self._await_ready(service, running)
            self._run.update_service(index, seconds=round(time.monotonic() - start, 3))

    def _await_turn(self) -> None:
        """On one network, another run's copy of a service would take its port and answer for it."""
        names = {_kind_of(each): each.name for each in self._run.record.services}
        for key in sorted(names):
            path = self._session.cache.folder / "services" / f"{key}.lock"
            if (lock := files.try_lock(path)) is None:
                self._run.reporter.notice(
                    f"another run has service '{names[key]}' on this machine's network, so this "
                    "one waits for it. In Docker, each run has a network of its own."
                )
                while (lock := files.try_lock(path)) is None:
                    self._pause()
            self._stack.enter_context(lock)

    def _warn_if_ready_already(self, service: Service) -> None:
        """Quick steps could pass against another server before this one finds its port taken."""
        command = self._run.secrets.refill(service.ready).strip()
        if command not in ("", "true", ":") and self._check_here(service, command, 1)[0] == 0:
            self._run.warn(
                f"the `ready` command of service '{service.name}' passes before that has started, "
                "so the steps may meet another server. Stop that one, or run in Docker."
            )

    def _pause(self) -> None:
        self._sandbox.slot.note_use()
        time.sleep(_PAUSE_SECONDS)

    def _variables(self, service: Service) -> dict[str, str]:
        like_a_step = Step(name="", run="", env=service.env)
        return step_variables(
            self._run.record, like_a_step, self._sandbox, self._session, self._worktree
        )

    def _start(self, service: Service) -> _Running:
        secrets, sandbox = self._run.secrets, self._sandbox
        command = secrets.refill(service.run)
        if not service.image:
            return BackgroundService(sandbox, service.name, command, self._variables(service))
        from tfci.sandbox.docker.service import ContainerService

        real = replace(service, run=command, env=secrets.refill_all(service.env))
        return ContainerService(real, sandbox.slot, sandbox.docker_network)

    def _await_ready(self, service: Service, running: _Running) -> None:
        deadline = time.monotonic() + service.timeout
        command = self._run.secrets.refill(service.ready)
        if self._run.record.imported and service.image and not command:
            self._await_a_port(service, running)
        while command:
            left = max(deadline - time.monotonic(), 1)
            code, said = running.check(command, left) or self._check_here(service, command, left)
            self._refuse_if_ended(service, running, "before it was ready")
            if code == 0:
                return
            if time.monotonic() > deadline:
                raise InfrastructureError(
                    f"service '{service.name}' was not ready within "
                    f"{phrases.duration(service.timeout)}"
                    + self._quoted("Its log ends with", running.output())
                    + self._quoted("Its last check said", said),
                    "check its `ready` command, or give it a longer `timeout`.",
                )
            self._pause()

    def _await_a_port(self, service: Service, running: _Running) -> None:
        """As GitLab's runner does. A job's steps may come sooner in its replay."""
        from tfci.sandbox.docker.service import exposed_ports

        deadline = time.monotonic() + _PORT_SECONDS
        probe = " || ".join(f"(: </dev/tcp/127.0.0.1/{port})" for port in exposed_ports(service))
        while probe and running.exit_code() is None and time.monotonic() < deadline:
            if self._check_here(service, probe, _PORT_SECONDS)[0] == 0:
                return
            self._pause()

    def _check_here(
        self, service: Service, command: str, seconds: float
    ) -> tuple[int | None, bytes]:
        said = bytearray()
        process = self._sandbox.start(command, self._variables(service))
        return step.follow(process, seconds, said.extend), bytes(said)

    def _refuse_if_ended(self, service: Service, running: _Running, when: str) -> None:
        """With 0, it may have gone into the background, or a step may have shut it down."""
        code = running.exit_code()
        if code or (code == 0 and service.image and not self._run.record.steps[0].started):
            raise InfrastructureError(
                f"service '{service.name}' ended with exit code {code} {when}"
                + self._quoted("Its log ends with", running.output()),
                "if its port is taken, stop what has it, or run in Docker. "
                "Otherwise check its `run` and its `env`.",
            )

    def _quoted(self, title: str, output: bytes) -> str:
        lines = logs.tail(self._run.secrets.stream().feed(output, last=True)).splitlines()
        return f"\n{title}:" * bool(lines) + "".join(f"\n  | {line}" for line in lines)

    def finish(self) -> None:
        """Without a service, the steps have failed through no fault of theirs, or met another."""
        self.keep_logs()
        for service, running in zip(self._run.record.services, self._running, strict=True):
            self._refuse_if_ended(service, running, "while the steps ran")

    def keep_logs(self) -> None:
        for index, running in enumerate(self._running):
            if self._run.record.services[index].log is None:
                self._run.update_service(index, log=self._run.logs.keep(running.output()))
