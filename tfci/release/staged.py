"""`tfci publish`: the release that is staged for the checked-out commit."""

import shlex
from collections.abc import Sequence

from tfci.config import settings
from tfci.config.jobs import Job
from tfci.jobs import selection
from tfci.jobs.matrix_run import MatrixRun
from tfci.jobs.request import JobOptions, ReleaseOptions, request_in_checkout
from tfci.release import contents
from tfci.release.publish import Publication, Publisher
from tfci.session import Session
from tfci.util.errors import UsageError

_NO_RELEASE_HINT = "add nightly_upload or versions_upload to its envs."


def publish_staged(
    session: Session,
    name: str | None,
    envs: str | None,
    only: Sequence[str],
    given: ReleaseOptions,
    *,
    dry_run: bool,
) -> Publication:
    if name := name or _the_release_matrix(session):
        matrix = MatrixRun(session, name, envs, given, claim=False)
        if matrix.release is None:
            raise UsageError(f"matrix '{name}' is not a release", _NO_RELEASE_HINT)
        config, cells = matrix.config, selection.only([*matrix.cells.values()], only)
        found = contents.of_matrix(matrix, matrix.release, cells)
        found.refuse_if_lacking(
            f"`tfci matrix {shlex.quote(name)} --resume` runs these cells, and --only publishes "
            f"without them. This looked in {matrix.staging.top}, for this commit and these envs."
        )
    elif only:
        raise UsageError("--only chooses cells, and no matrix is a release", "leave it out.")
    else:
        options = JobOptions(envs=envs)
        request = request_in_checkout(session, Job("any", ()), options, given, stages="always")
        config, staging, release = request.config, request.staging, request.release
        if release is None or staging is None:
            raise UsageError(
                "no matrix is a release, and the envs in TFCI do not make one either",
                _NO_RELEASE_HINT,
            )
        found = contents.of_all_staged(staging, release)
        found.refuse_if_lacking(f"run these again. This looked in {staging.top}, for this commit.")
    return Publisher(session, config, found.release).publish(found, dry_run=dry_run)


def _the_release_matrix(session: Session) -> str | None:
    checkout, names = session.checkout, []
    for name, matrix in checkout.jobs.matrices.items():
        first = next(matrix.selections(), None)
        if first is not None and settings.RELEASE_CHANNEL.text(
            session.compose(checkout, first).values
        ):
            names.append(name)
    if len(names) > 1:
        raise UsageError(
            f"{' and '.join(names)} are all releases", f"name one, as in `tfci publish {names[0]}`."
        )
    return names[0] if names else None
