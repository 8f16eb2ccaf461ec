"""Ending what a slot still has running: after tfci was killed, or to remove the slot."""

from contextlib import suppress
from typing import TYPE_CHECKING

from tfci.sandbox.slots import Slot, read_state, slot_folders
from tfci.util import files
from tfci.util.errors import InfrastructureError
from tfci.util.fingerprint import fingerprint
from tfci.util.folders import Cache

if TYPE_CHECKING:  # every command looks for leftovers
    from tfci.sandbox.base import SandboxRequest


def end_everything(slot: Slot) -> None:
    state = slot.state
    if address := state.engine or state.engine_of_services:
        from tfci.sandbox.docker import engine

        # An engine that does not answer runs no container.
        with suppress(engine.NoEngine):
            engine.remove_containers(engine.connect(address), slot)
    if not state.engine:
        from tfci.sandbox.processes import end_processes

        end_processes(slot)


def take_clean_slot(request: "SandboxRequest", family: str, engine: str | None) -> Slot:
    """A container has the engine's limits. A process on the host has tfci's, and its Slurm job."""
    from tfci.sandbox.process_facts import own_process
    from tfci.sandbox.slurm_gpus import slurm_job

    slot = Slot.take_first_free(request.cache, family)
    given = (request.process, None if engine else own_process())
    job = [] if engine or not slurm_job() else [slurm_job()]
    process = fingerprint([each and (each.cpus, each.limits) for each in given], *job)
    may_have_leftovers = slot.state.busy or slot.state.engine_of_services
    if may_have_leftovers or request.fresh or slot.state.process not in ("", process):
        end_everything(slot)
    if slot.state.busy:
        slot.finish()
    if request.cold:
        files.remove(slot.work)
    for path in list(slot.work.glob("*")) if request.fresh else ():
        if path.name != request.server.folder:
            files.remove(path)
    slot.begin(engine, request.server.unmasked_files, process)
    return slot


def end_abandoned(cache: Cache) -> int:
    """Cleans up after killed runs, and says how many. A live run holds its lock, so it is safe."""
    ended = 0
    for folder in slot_folders(cache):
        if read_state(folder).busy and (slot := Slot.try_take(folder)):
            # If this fails the slot stays busy, and the next command tries again.
            with suppress(InfrastructureError, OSError):
                if slot.state.busy:
                    end_everything(slot)
                    slot.finish(was_killed=True)
                    ended += 1
            slot.release()
    return ended
