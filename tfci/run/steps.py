"""Running a job's steps in an open sandbox, and noting their results."""

import time
from collections.abc import Mapping
from contextlib import closing

from msgspec import Struct

from tfci.integrations.bazel import remote, shim
from tfci.integrations.bazel.blame import OUT_OF_HEAP, blames_infrastructure
from tfci.integrations.bazel.local_settings import local_settings
from tfci.integrations.bazel.results import BazelResults
from tfci.integrations.reports.results import Reports
from tfci.integrations.tensorflow.relay import Relay
from tfci.model.plan import STEP_UMASK
from tfci.model.record import Actions, StepResult
from tfci.run import step
from tfci.run.environment import step_variables
from tfci.run.site import Site
from tfci.sandbox.base import Sandbox
from tfci.store import logs
from tfci.store.kept_logs import KeptLogs
from tfci.store.recorder import Recorder, timestamp
from tfci.util import clock
from tfci.util.errors import InfrastructureError


def run_steps(
    run: Recorder, site: Site, sandbox: Sandbox, host_programs: Mapping[str, str]
) -> StepResult | None:
    """Returns the one that failed."""
    slot, secrets, kept = sandbox.slot, run.secrets, KeptLogs(run.folder, run.secrets)
    reports = Reports(run.record.report_globs, (slot.output, site.root), kept, secrets, run.warn)
    events = shim.events_folder(sandbox)
    with (
        closing(BazelResults(events, (slot.work, site.top), kept, secrets)) as bazel,
        closing(Relay(host_programs, slot.shims, site.workspace.caller)) as relay,
    ):
        steps = _Steps(run, site, sandbox, bazel, reports, relay)
        failed = next((i for i in range(len(run.record.steps)) if not steps.run(i)), None)
    if bazel.calls:
        names = local_settings(bazel.rc_files, run.record, site, sandbox)
        run.update(local_settings=tuple(map(secrets.mask, names)))
    if fallback := remote.fallback_warning(run.record):
        run.warn(fallback)
    for glob in reports.unmatched if failed is None else ():
        run.warn(f"no step wrote a report that matches '{glob}'.")
    return None if failed is None else run.record.steps[failed]


class _Steps(Struct, frozen=True):
    _run: Recorder
    _site: Site
    _sandbox: Sandbox
    _bazel: BazelResults
    _reports: Reports
    _relay: Relay

    def run(self, index: int) -> bool:
        bazel, reports = self._bazel, self._reports
        start, calls_before = time.monotonic(), len(bazel.calls)
        self._run.update_step(index, status="running", started=timestamp(clock.now()))
        self._run.save()
        current, log_start = self._run.record.steps[index], self._run.folder.log.stat().st_size
        try:
            exit_code = self._execute(current)
        finally:
            bazel.collect(current.name)
            reports.collect(current.name)
            self._run.update_step(index, seconds=round(time.monotonic() - start, 3))
            self._run.update(
                bazel_calls=tuple(bazel.calls),
                actions=Actions.of(bazel.calls),
                tests=(*bazel.tests, *reports.tests),
                build_errors=tuple(bazel.build_errors),
            )
        self._run.update_step(index, exit_code=exit_code)
        if exit_code != 0:
            end = logs.read_end(self._run.folder.log, logs.TAIL_BYTES, log_start)
            self._run.update_step(index, tail=logs.tail(end))
        if exit_code is None:
            self._run.update_step(index, limit_hit="time")
        elif exit_code and self._sandbox.ran_out_of_memory():
            self._run.update_step(index, limit_hit="memory")
        elif exit_code and len(bazel.calls) > calls_before:
            self._judge_bazel(index, exit_code)
        self._run.update_step(index, status="passed" if exit_code == 0 else "failed")
        return exit_code == 0

    def _judge_bazel(self, index: int, exit_code: int) -> None:
        current, last = self._run.record.steps[index], self._bazel.calls[-1].exit_code
        # Without a last event, the step's own code is the best sign of Bazel's.
        code = exit_code if last is None else last
        errors = [each.message for each in self._bazel.build_errors if each.step == current.name]
        if code == OUT_OF_HEAP:
            self._run.update_step(index, limit_hit="memory")
            self._run.warn("Bazel's own heap was full. --host_jvm_args=-Xmx sets its size.")
        elif self._bazel.lost_tests or blames_infrastructure(
            code, "\n".join([*errors, current.tail or ""])
        ):
            raise InfrastructureError(
                f"Bazel exited with {code} in step '{current.name}': "
                "a download, a cache or the machine failed",
                "the log has Bazel's own message. Run again once that is fixed.",
            )

    def _execute(self, current: StepResult) -> int | None:
        variables = step_variables(self._run.record, current, self._site, self._sandbox)
        mask = self._run.secrets.stream()
        with self._run.reporter.step(current) as show, self._run.folder.log.open("ab") as log:

            def on_tick(chunk: bytes, last: bool = False) -> None:
                if (chunk or last) and (masked := mask.feed(chunk, last=last)):
                    log.write(masked)
                    log.flush()
                    show(masked)
                self._bazel.serve_waiting_shim(current.name)
                self._relay.serve()

            command, replay = self._run.secrets.refill(current.run), self._run.record.replay
            if replay and replay.umask != STEP_UMASK:
                command = f"umask {replay.umask:03o}; {command}"
            process = self._sandbox.start(command, variables)
            try:
                return step.follow(process, current.timeout, on_tick)
            finally:
                on_tick(b"", last=True)
