"""tfci worker, which only another tfci starts: `serve`, `batch FOLDER` or `attach FOLDER`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec

from tfci.cli.console import Console
from tfci.cli.live import LiveReporter
from tfci.session import Session
from tfci.util import files
from tfci.util.errors import UsageError
from tfci.workers.far.agent import Agent
from tfci.workers.far.batch import BatchJob
from tfci.workers.far.execute import execute
from tfci.workers.far.tasks import Task
from tfci.workers.messages import Clean, DoctorOrder


def serve(arguments: Sequence[str]) -> int:
    match arguments:
        case ["serve"]:
            Agent(_do_chore).serve()
            return 0
        case ["batch", folder]:
            return BatchJob(Task(Path(folder))).run(partial(execute, chores=_do_chore))
        case ["attach", folder]:
            with files.lock((task := Task(Path(folder))).lock):
                execute(task, _do_chore, None, lambda s: LiveReporter(Console(s, json_mode=False)))
            return 0  # or srun would complain. Its ending says how it went
    raise UsageError(
        "`tfci worker` is only for tfci itself", "use --on, as in `tfci run JOB --on NAME`."
    )


def _do_chore(order: DoctorOrder | Clean, session: Session) -> object:
    if isinstance(order, DoctorOrder):
        from tfci.doctor.checkup import check_as_a_worker

        return [*check_as_a_worker(session.cache, order)]
    from tfci.clean.cleaner import Cleaner, CleanOptions

    cleaner = Cleaner(session, msgspec.convert(order.options, CleanOptions))
    return cleaner.report([*cleaner.remove()])
