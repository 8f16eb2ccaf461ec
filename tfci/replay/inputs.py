"""Finding, by their hashes, the other jobs' artifacts that a replayed run was given."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from tfci.model.plan import NeededArtifact
from tfci.replay.original import Original
from tfci.store.runs import Store
from tfci.util import files
from tfci.util.errors import UsageError


def find_inputs(original: Original, store: Store) -> dict[NeededArtifact, Path]:
    def places(wanted: NeededArtifact) -> Iterator[Path]:
        for run in chain(filter(None, [original.folder]), store.runs(wanted.run), store.runs()):
            yield from (run.inputs / wanted.path, run.artifacts / wanted.name)

    def find(wanted: NeededArtifact) -> Path:
        for path in filter(Path.is_file, places(wanted)):
            if path.stat().st_size == wanted.size and files.sha256(path) == wanted.sha256:
                return path
        raise UsageError(
            f"that run needs {wanted.name} with sha256:{wanted.sha256}, which is not here",
            f"give the run's bundle, which has it; or first replay run {wanted.run} "
            f"of '{wanted.job}', which made it.",
        )

    return {each: find(each) for each in original.recipe.inputs}
