"""The artifacts of other jobs that a run gets because its job `needs` them."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import asdict

from tfci.model.plan import NeededArtifact
from tfci.model.record import Artifact, Record
from tfci.sandbox.base import Sandbox
from tfci.util import files
from tfci.util.errors import UsageError


def inputs_folder(sandbox: Sandbox) -> Path:
    return sandbox.slot.scratch / "inputs"


def input_of(record: Record, artifact: Artifact) -> NeededArtifact:
    return NeededArtifact(job=record.job, run=record.id, **asdict(artifact))


def copy_inputs(
    inputs: Sequence[NeededArtifact], sources: Mapping[NeededArtifact, Path], folder: Path
) -> None:
    for each in inputs:
        copy = folder / each.path
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(sources[each], copy)
        # Buckets and zip files lose modes, so one mode is the only way to be equal everywhere.
        copy.chmod(0o755)
        if (found := files.sha256(copy)) != each.sha256:
            raise UsageError(
                f"{each.name} has sha256:{found}, but run {each.run} made sha256:{each.sha256}",
                f"the file has changed since; run '{each.job}' again.",
            )
