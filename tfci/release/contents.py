"""Which staged runs and files make up a release, if it is complete."""

import functools
from collections.abc import Sequence

from msgspec import Struct

from tfci.config import settings
from tfci.config.matrix import Cell
from tfci.jobs.fitness import fault_of, is_same_code
from tfci.jobs.matrix_run import MatrixRun
from tfci.jobs.run import inputs_from
from tfci.jobs.staging import NO_RUN, StagedRun, Staging
from tfci.model.plan import NeededArtifact, Release
from tfci.model.record import Artifact
from tfci.util.errors import ReleaseError

_MOST_NAMED = 10


class ReleaseContents(Struct, frozen=True):
    staging: Staging
    release: Release
    runs: dict[str, StagedRun]  # by cell
    lacking: dict[str, str]  # the required cells that are not fit, each with why
    left_out: dict[str, str]  # and the optional ones

    def refuse_if_lacking(self, hint: str) -> None:
        if not self.lacking:
            return
        lines = [f"\n  {name}: {why}" for name, why in self.lacking.items()]
        if len(lines) > _MOST_NAMED:
            lines[_MOST_NAMED:] = [f"\n  and {len(lines) - _MOST_NAMED} more"]
        raise ReleaseError(
            f"nothing is published, because {self.release.version} is incomplete:{''.join(lines)}",
            hint,
        )

    def files(self) -> dict[str, tuple[Artifact, StagedRun]]:
        """By name. All the runs' files go into one folder."""
        files: dict[str, tuple[Artifact, StagedRun]] = {}
        first_cell, first = next(iter(self.runs.items()), ("", None))
        for cell, run in self.runs.items():
            if first and not is_same_code(first.record.source, run.record.source):
                raise ReleaseError(
                    f"nothing is published: {first_cell} and {cell} were built from different code",
                    "`tfci diff` on the two runs shows how. Commit your changes, and run again.",
                )
            for artifact in run.record.artifacts:
                known, owner = files.setdefault(artifact.name, (artifact, run))
                if known != artifact:
                    raise ReleaseError(
                        f"nothing is published: {cell} and run {owner.record.id} "
                        f"made different files named {artifact.name}",
                        "give each cell's files their own names, or narrow the job's `artifacts`.",
                    )
        if not files:
            raise ReleaseError(
                f"there is nothing to publish: no run of {self.release.version} has artifacts",
                "a step has to put them into $TFCI_OUTPUT_DIR.",
            )
        return files


def _unfitness(run: StagedRun | str, release: Release) -> str | None:
    if isinstance(run, str):
        return run
    record = run.record
    if record.status != "passed":
        return f"its last run, {record.id}, has the status {record.status}"
    if record.release != release or not settings.STAGING_ENABLE.is_on(record.variables):
        return f"its last run, {record.id}, was not for publishing as {release.channel}"
    return fault_of(record) or (None if run.is_whole() else "a staged file is missing")


def of_matrix(matrix: MatrixRun, release: Release, cells: Sequence[Cell]) -> ReleaseContents:
    @functools.cache
    def staged(name: str) -> StagedRun | str:
        return matrix.staging.newest(matrix.request(name))

    contents = ReleaseContents(matrix.staging, release, {}, {}, {})
    for cell in cells:
        run = staged(cell.name)
        why = _unfitness(run, release)
        records = {n: it.record for n in cell.needs if isinstance(it := staged(n), StagedRun)}
        if (
            isinstance(run, StagedRun)
            and not why
            and _hashes(run.record.inputs) != _hashes(inputs_from(matrix.needed_by(cell), records))
        ):
            why = "a job that it needs has staged other artifacts than those its last run used"
        if why:
            (contents.left_out if cell.optional else contents.lacking)[cell.name] = why
        elif isinstance(run, StagedRun):
            contents.runs[cell.name] = run
    return contents


def of_all_staged(staging: Staging, release: Release) -> ReleaseContents:
    """For a project without a release matrix."""
    runs = staging.all_of(release)
    reasons = {name: why for name, run in runs.items() if (why := _unfitness(run, release))}
    fit = {name: run for name, run in runs.items() if isinstance(run, StagedRun)}
    return ReleaseContents(staging, release, fit, reasons if runs else {"any job": NO_RUN}, {})


def _hashes(inputs: Sequence[NeededArtifact]) -> set[tuple[str, str]]:
    return {(each.path, each.sha256) for each in inputs}
