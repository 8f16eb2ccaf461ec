"""How a task stands, by its files, its process and its batch job."""

import time
from collections.abc import Iterable

from msgspec.structs import replace

from tfci.workers.far.slurm import JobState, Queue
from tfci.workers.far.tasks import Task
from tfci.workers.messages import Ending, Failure, Progress

_LAG_SECONDS = 70  # a network file system may show a file so much later
_SECONDS_TO_BEGIN_ENDING, _SECONDS_TO_END = 3, 40
_WHY_ENDED = {
    "CANCELLED": "it was cancelled",
    "PREEMPTED": "it was pre-empted",
    "NODE_FAIL": "its node failed",
    "TIMEOUT": "its time was up",
    "OUT_OF_MEMORY": "it ran out of memory",
}


class Watch:
    def __init__(self) -> None:
        self.queue = Queue()
        self._since: dict[Task, float] = {}

    def progress(self, task: Task) -> Progress:
        if not task.folder.exists():
            hint = "it was fetched or cleaned away already, or never arrived. Run the job again."
            return Progress(ending=Ending(failure=Failure("there is no such run", hint)))
        job = task.job
        progress = self._in_a_job(task, job) if job else Progress(ending=_on_its_own(task))
        if (ending := progress.ending) is None:
            return progress
        if ending.is_stopped and not ending.failure:
            failure = Failure("a signal there stopped the run", "run this again.")
            ending = replace(ending, failure=failure)
        facts = {
            "has_record": task.run.record_file.exists(),
            "is_cancelled": not task.wanted.exists(),
        }
        return Progress(ending=replace(ending, **facts))

    def _waited(self, task: Task) -> float:
        """Since it first seemed to be over."""
        return time.monotonic() - self._since.setdefault(task, time.monotonic())

    def _in_a_job(self, task: Task, job: str) -> Progress:
        ending = task.ending()
        if ending and not ending.is_stopped:
            return Progress(ending=ending)
        state = self.queue.state(job, is_urgent=ending is not None)
        if not state.has_ended:
            if state.word == "PENDING" and state.reason != "None":
                return Progress(f"Slurm job {job} is waiting: {state.reason}.")
            # Once the job has ended, Slurm says why. The user who cancelled it knows.
            patience = _SECONDS_TO_END if state.word == "COMPLETING" else _SECONDS_TO_BEGIN_ENDING
            is_due = ending and (not task.wanted.exists() or self._waited(task) > patience)
            return Progress(ending=ending if is_due else None)
        if (ending := task.ending()) and not ending.is_stopped:
            return Progress(ending=ending)
        may_lag = self._waited(task) < _LAG_SECONDS and not task.is_out_of_room()
        if state.word == "COMPLETED" and may_lag:
            return Progress()
        return Progress(ending=Ending(failure=_why(task, job, state, ending), is_stopped=True))


def unfinished(tasks: Iterable[Task]) -> set[Task]:
    watch = Watch()
    return {each for each in tasks if watch.progress(each).ending is None}


def _on_its_own(task: Task) -> Ending | None:
    if (ending := task.ending()) or task.has_process():
        return ending
    return task.ending() or Ending(failure=task.died(), is_stopped=True)


def _why(task: Task, job: str, state: JobState, ending: Ending | None) -> Failure | None:
    if why := _WHY_ENDED.get(state.word):
        hint = "run this again. For more time or memory, change the worker's `slurm` options."
        return Failure(f"Slurm job {job} ended before the run did: {why} ({state.word})", hint)
    if ending:
        return ending.failure
    died = task.died()
    return Failure(f"Slurm job {job} is over ({state.word}), and {died.message}", died.hint)
