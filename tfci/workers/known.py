"""Which of the user's workers have a device, by what each said when it was last used."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from tfci.replay.fit import GPU
from tfci.util import codec, files
from tfci.util.fingerprint import fingerprint
from tfci.util.folders import Cache
from tfci.workers.config import WorkerConfig, configured_workers
from tfci.workers.messages import Hardware

_ASKS_FOR_A_GPU = re.compile(r"--gres[= ](\S+,)?gpu|--gpus|(^| )-G")


def remember(cache: Cache, worker: WorkerConfig, hardware: Hardware) -> None:
    with suppress(OSError):  # it is only for hints
        files.make_ignored(cache.folder, 0o700)
        cache.workers.mkdir(exist_ok=True)
        files.write_atomically(_file(cache, worker), codec.to_json(hardware))


def _file(cache: Cache, worker: WorkerConfig) -> Path:
    return cache.workers / f"{fingerprint(worker.ssh, worker.slurm)}.json"


def workers_with(devices: Collection[str], cache: Cache) -> Iterator[tuple[str, bool]]:
    """Each that may have them all, and whether it is known to. None of them is asked."""
    for worker in configured_workers().values():
        hardware = None
        with suppress(OSError, ValueError):
            hardware = codec.decode(Hardware, codec.parse(_file(cache, worker).read_bytes()))
        answers = {_has(each, worker, hardware) for each in devices}
        if False not in answers:
            yield worker.name, None not in answers


def _has(device: str, worker: WorkerConfig, hardware: Hardware | None) -> bool | None:
    if device == GPU and hardware:
        return bool(hardware.gpus)
    if device == GPU:
        return True if _ASKS_FOR_A_GPU.search(" ".join(worker.slurm or ())) else None
    if hardware is None or hardware.devices is None or not device.startswith("/dev/"):
        return None
    return device.removeprefix("/dev/") in hardware.devices
