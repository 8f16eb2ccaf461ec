"""Starting, cancelling and removing the tasks of one connection."""

import shlex
from contextlib import suppress

from tfci.util import files
from tfci.util.errors import InfrastructureError
from tfci.workers.far import courier, slurm
from tfci.workers.far.batch import BatchJob
from tfci.workers.far.execute import Chores, execute
from tfci.workers.far.processes import detach, write_script
from tfci.workers.far.tasks import Task
from tfci.workers.far.watch import Watch
from tfci.workers.messages import Handover, RunOrder, Submit, Submitted


class Launcher:
    def __init__(self, watch: Watch, chores: Chores) -> None:
        self._watch, self._chores = watch, chores
        self.held: BatchJob | None = None
        self._tasks: list[Task] = []

    def submit(self, request: Submit) -> Submitted:
        task = Task.named(request.task)
        try:
            task.create(request.order)
            submitted = self._start(task, request)
        except BaseException:
            files.remove(task.folder)
            raise
        self._tasks.append(task)
        return submitted

    def _start(self, task: Task, request: Submit) -> Submitted:
        if request.slurm is None and not request.is_attached:
            with files.lock(task.lock):  # which the child inherits
                detach(lambda: execute(task, self._chores, request.secrets), task.errors)
            return Submitted(None, None)
        if has_secrets := request.secrets != Handover():
            courier.announce(task)
        job, script = self.held.first.job if self.held else None, None
        if request.is_attached:
            launcher = f"{shlex.join(slurm.within(job))} $([[ -t 0 ]] && echo --pty)" if job else ""
            script = str(write_script(task.folder / "attach.sh", "attach", task.folder, launcher))
        elif self.held and job:
            task.job_file.write_text(job)
            self.held.add(task)
        else:
            job = self._new_job(task, request)
        if has_secrets:
            courier.send_courier(task, request.secrets, job)
        return Submitted(job, script)

    def _new_job(self, task: Task, request: Submit) -> str:
        needs = request.order.needs if isinstance(request.order, RunOrder) else ()
        needed = [Task.named(each.run) for each in needs]
        for each in needed:
            each.note_need(task)
        after, batch = [str(each.job) for each in needed], BatchJob(task)
        job = batch.submit(request.slurm or (), request.title, after, hold=request.holds_node)
        try:
            task.job_file.write_text(job)
        except OSError:
            slurm.cancel(job)
            raise
        self._watch.queue.expect_change()
        self.held = batch if request.holds_node else None
        return job

    def cancel(self, task: Task) -> None:
        task.wanted.unlink(missing_ok=True)
        if (job := task.job) and task.ending() is None:
            slurm.cancel(job)
            self._watch.queue.expect_change()

    def release(self, tasks: list[Task]) -> None:
        """One stays for as long as a task that needs its artifacts does."""
        self.close()
        for task in (each for each in tasks if each.folder.exists()):
            task.release()
        for task in reversed([each for each in Task.all() if each.is_released]):
            if not task.dependents:
                with suppress(OSError):  # its batch job may still be writing there
                    files.discard(task.folder)

    def close(self) -> None:
        """A held node is given back, once the run on it has ended."""
        held, self.held = self.held, None
        if held is None:
            return
        held.let_go()
        job = str(held.first.job)
        waiting = [each for each in self._tasks if each.job == job and each.ending() is None]
        if waiting == [held.first]:  # it is still in the queue, and has nothing to do
            with suppress(InfrastructureError):
                slurm.cancel(job)
