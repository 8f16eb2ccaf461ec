"""The folders of a CI service's machine, such as /home/runner, for a job that was imported.

Each has a stand-in in the slot. A container gets it at the service's own path where that is safe,
and otherwise the steps get the stand-in's path in place of the service's.
"""

import re
from pathlib import Path

from tfci.sandbox.base import Sandbox
from tfci.sandbox.slots import Slot


def stand_in(folder: str, slot: Slot) -> Path:
    return slot.machine / folder.lstrip("/")


def relocated(text: str, sandbox: Sandbox) -> str:
    moved = [each for each in sandbox.request.folders if each not in sandbox.mounted_folders]
    if not moved:
        return text
    whole_path = (
        rf"(?:(?<![\w./-])|(?<=file://))(?=(?:{'|'.join(map(re.escape, moved))})(?![\w.-]))"
    )
    return re.sub(whole_path, lambda _: str(sandbox.slot.machine), text)
