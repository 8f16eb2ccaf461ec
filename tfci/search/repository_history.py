"""The commits of a repository that a job fetches. A step gets them, so that tfci reaches no server
that the job could not."""

import shlex
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.config import settings
from tfci.model.configured import Step
from tfci.model.plan import Plan
from tfci.search.subject import EditedRunner
from tfci.util.errors import UsageError

_PACK = "commits.pack"
_FETCH = """\
git init --quiet --bare {format} "$HOME/tfci-history"
cd "$HOME/tfci-history"
git remote add origin {url}
git fetch --quiet --filter=tree:0 origin {commits} || git fetch --quiet origin
git rev-list {commits} | git pack-objects --quiet --stdout >"${output}/{pack}"
"""


class MovedBranch(Struct, frozen=True):
    url: str
    good: str
    bad: str


def fetch_history(run: EditedRunner, branch: MovedBranch, failing_step: str | None) -> Path:
    """A pack of commits without their files. Raises UsageError."""
    command = _FETCH.format(
        format="--object-format=sha256" * (len(branch.bad) == 64),
        url=shlex.quote(branch.url),
        commits=f"{branch.good} {branch.bad}",
        output=settings.OUTPUT_DIR.name,
        pack=_PACK,
    )

    def shape(plan: Plan) -> Plan:
        assert plan.replay and plan.recording
        answers = plan.recording.answers
        # Only the job knows how to log in, so it has to show the proxy.
        needs_login = any(each.private for each in answers if each.repository == branch.url)
        before = _up_to(failing_step, plan.steps) if needs_login else ()
        others = tuple(each for each in answers if each.repository != branch.url)
        return replace(
            plan,
            steps=(*before, Step(name="fetch the history", run=command)),
            artifact_globs=(_PACK,),
            report_globs=(),
            timeout=None,
            recording=replace(plan.recording, answers=others),
            replay=replace(plan.replay, only=(), trial=True, reuses_git_logins=needs_login),
        )

    done = run(lambda plan: plan, (), shape)
    if done.record.status == "interrupted":
        raise KeyboardInterrupt
    if done.record.status != "passed":
        raise UsageError(
            f"run {done.record.id} could not fetch the repository's commits", "read its log."
        )
    return done.folder.artifacts / _PACK


def _up_to(failing: str | None, steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """The last of them passes, whatever it does."""
    last = next((n for n, each in enumerate(steps) if each.name == failing), None)
    if last is None:
        return ()
    return (*steps[:last], replace(steps[last], run=f"set +e\n(set -e\n{steps[last].run}\n)\ntrue"))
