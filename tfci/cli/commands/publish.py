"""tfci publish"""

import shlex

from tfci.cli.invocation import Invocation
from tfci.cli.publishing import print_publication
from tfci.config import settings
from tfci.config.compose import Config
from tfci.config.release import release_of
from tfci.jobs import selection
from tfci.jobs.matrix_run import MatrixRun, cells_of, settle
from tfci.release import contents
from tfci.release.publish import Publisher
from tfci.run.checkout import current_status
from tfci.util.errors import UsageError

_NO_RELEASE_HINT = "add nightly_upload or versions_upload to its envs."


def execute(invocation: Invocation) -> int:
    name = invocation.options.name or _the_release_matrix(invocation)
    config, found = _of_matrix(invocation, name) if name else _of_single_runs(invocation)
    publisher = Publisher(invocation.site, config, found.release, invocation.reporter)
    publication = publisher.publish(found, dry_run=invocation.options.dry_run)
    print_publication(invocation.console, publication)
    invocation.console.json(publication)
    return 0


def _the_release_matrix(invocation: Invocation) -> str | None:
    workspace, names = invocation.workspace, []
    for name, matrix in workspace.jobs.matrices.items():
        first = next(matrix.selections(), None)
        if first is not None and settings.RELEASE_CHANNEL.text(workspace.compose(first).values):
            names.append(name)
    if len(names) > 1:
        raise UsageError(
            f"{' and '.join(names)} are all releases", f"name one, as in `tfci publish {names[0]}`."
        )
    return names[0] if names else None


def _of_matrix(invocation: Invocation, name: str) -> tuple[Config, contents.ReleaseContents]:
    options, site = invocation.options, invocation.site
    cells = cells_of(site.workspace, name)
    edition = invocation.edition(claim=False)
    matrix_run = MatrixRun(
        site, current_status(site), cells, invocation.compose, edition, options.envs or ()
    )
    if matrix_run.release is None:
        raise UsageError(f"matrix '{name}' is not a release", _NO_RELEASE_HINT)
    found = contents.of_matrix(matrix_run, matrix_run.release, selection.only(cells, options.only))
    found.refuse_if_lacking(
        f"`tfci matrix {shlex.quote(name)} --resume` runs these cells, and --only publishes "
        f"without them. This looked in {matrix_run.staging.top}, for this commit and these envs."
    )
    return matrix_run.config, found


def _of_single_runs(invocation: Invocation) -> tuple[Config, contents.ReleaseContents]:
    if invocation.options.only:
        raise UsageError("--only chooses cells, and no matrix is a release", "leave it out.")
    site, config = invocation.site, invocation.compose(invocation.selection)
    edition = invocation.edition(claim=False)
    staging, day, respin = settle(site, config, current_status(site), edition)
    release = release_of(site.workspace, config, day, respin)
    if release is None:
        raise UsageError(
            "neither a matrix nor the selection in TFCI is a release", _NO_RELEASE_HINT
        )
    found = contents.of_all_staged(staging, release)
    found.refuse_if_lacking(f"run these again. This looked in {staging.top}, for this commit.")
    return config, found
