"""What the Bazel calls of a run's steps add to its record."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from tfci.integrations.base import StepWatcher
from tfci.integrations.bazel import remote, shim
from tfci.integrations.bazel.blame import OUT_OF_HEAP, blames_infrastructure
from tfci.integrations.bazel.results import BazelResults
from tfci.integrations.bazel.version import VERSION_VARIABLE
from tfci.model.record import Actions, BazelCall, StepResult
from tfci.sandbox.kinds import uses_image
from tfci.util.errors import InfrastructureError


class BazelWatcher(StepWatcher):
    def __post_init__(self) -> None:
        readable = self.sandbox.slot.work, self.sandbox.request.checkout
        events, recorder = shim.events_folder(self.sandbox), self.recorder
        self._results = BazelResults(events, readable, recorder.logs, recorder.secrets)
        self._known = 0  # how many build errors there were when the last attempt ended

    def tick(self, step: str) -> None:
        self._results.serve_waiting_shim(step)

    def step_ended(self, step: StepResult) -> None:
        results = self._results
        # Those of an earlier attempt are not why this one fails.
        earlier, own = results.build_errors[: self._known], results.build_errors[self._known :]
        results.build_errors = [*(each for each in earlier if each.step != step.name), *own]
        results.collect(step.name)
        self._known = len(results.build_errors)
        self.recorder.add_tests(results.tests)
        results.tests = []
        self.recorder.update(
            bazel_calls=tuple(results.calls),
            actions=_actions_of(results.calls),
            build_errors=tuple(results.build_errors),
        )

    def step_failed(self, index: int, exit_code: int) -> None:
        step, results = self.recorder.record.steps[index], self._results
        if not results.calls or (last := results.calls[-1]).step != step.name:
            return
        # Without a last event, the step's own code is the best sign of Bazel's.
        code = exit_code if last.exit_code is None else last.exit_code
        errors = [each.message for each in results.build_errors if each.step == step.name]
        if code == OUT_OF_HEAP:
            self.recorder.update_step(index, limit_hit="memory")
            self.recorder.warn("Bazel's own heap was full. --host_jvm_args=-Xmx sets its size.")
        elif results.lost_tests or blames_infrastructure(
            code, "\n".join([*errors, step.tail or ""])
        ):
            raise InfrastructureError(
                f"Bazel exited with {code} in step '{step.name}': "
                "a download, a cache or the machine failed",
                "the log has Bazel's own message. Run again once that is fixed.",
            )

    def steps_ended(self, *, passed: bool) -> None:
        recorder = self.recorder
        if self._results.calls:
            recorder.extend(local_settings=map(recorder.secrets.mask, self._local_settings()))
        if fallback := remote.fallback_warning(recorder.record):
            recorder.warn(fallback)

    def close(self) -> None:
        self._results.close()

    def _local_settings(self) -> Iterator[str]:
        """What steered Bazel but is not in the recorded tree, so that a replay lacks it."""
        record, sandbox, in_checkout = self.recorder.record, self.sandbox, []
        for path in sorted(self._results.rc_files):
            if path.is_relative_to(sandbox.request.checkout):
                in_checkout.append(str(path.relative_to(sandbox.request.checkout)))
            elif path.parent in (sandbox.slot.home, Path.home()):
                yield f"~/{path.name}"
            elif not uses_image(sandbox.facts.kind) and not path.is_relative_to(
                sandbox.slot.scratch
            ):
                yield str(path)
        # In a private clone, only the steps themselves can have written an ignored file.
        if in_checkout and not record.replay and self.session.repository:
            yield from self.session.repository.ignored(in_checkout)
        if VERSION_VARIABLE in record.passed_env:
            yield VERSION_VARIABLE


def _actions_of(calls: Iterable[BazelCall]) -> Actions:
    counts: Counter[str] = Counter()
    for runner, count in (item for call in calls for item in call.actions.items()):
        if runner not in ("total", "internal", "action cache hit"):
            elsewhere = "cached" if "cache hit" in runner else "local"
            counts["remote" if runner == "remote" else elsewhere] += count
    return Actions(**counts)
