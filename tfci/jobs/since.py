"""`tfci matrix --since`: the cells that no change since a commit concerns."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence

from tfci.config.jobs import Job
from tfci.config.path_filter import matching
from tfci.config.project import JOBS_FILE, LOCK_FILE, UPSTREAM_ENVS
from tfci.config.shell_code import shell_code
from tfci.jobs.matrix_run import MatrixRun
from tfci.model.configured import Step
from tfci.source.changed_paths import ChangedPaths, changed_since, tracked_paths
from tfci.util.errors import UsageError

_CONFIGURATION = (JOBS_FILE, LOCK_FILE, "ci/envs", UPSTREAM_ENVS)


def cells_left_out(matrix: MatrixRun, revision: str) -> dict[str, str]:
    """Each with why. It goes by the whole matrix, so that all its workers decide alike."""
    checkout, notice = matrix.session.checkout, matrix.session.reporter.notice
    if (repository := checkout.repository) is None:
        raise UsageError("--since needs a git checkout", "leave it out.")
    if (changed := changed_since(repository, revision)) is None:
        notice(
            f"HEAD shares no commit with {revision} here, as in a shallow clone, so all cells run."
        )
        return {}
    jobs = {cell.job: checkout.jobs.jobs[cell.job] for cell in matrix.cells.values()}
    concerned = {name for name, job in jobs.items() if _is_concerned(job, changed, matrix)}
    direct = (name for name, cell in matrix.cells.items() if cell.job in concerned)
    wanted = set(matrix.with_needs(matrix.with_dependents(direct)))
    left_out = [cell for name, cell in matrix.cells.items() if name not in wanted]
    if not left_out:
        return {}
    env_files = {file for cell in left_out for file in matrix.request(cell.name).config.files}
    for path in _among(changed, checkout.root, (*_CONFIGURATION, *env_files)):
        notice(f"{path} has changed since {revision}, so all cells run.")
        return {}
    known = [*tracked_paths(repository), *changed.files]
    for job in (jobs[name] for name in sorted({cell.job for cell in left_out})):
        for glob in _globs_without_a_file(job, checkout.root, known):
            matrix.session.reporter.warning(
                f"'{glob}' in the paths of '{job.name}' matches no file."
            )
    return {cell.name: f"none of its paths has changed since {revision}" for cell in left_out}


def _is_concerned(job: Job, changed: ChangedPaths, matrix: MatrixRun) -> bool:
    """The scripts that it runs count as its paths."""
    checkout = matrix.session.checkout
    commands = (*job.steps, *(Step(name=each.name, run=each.run) for each in job.services))
    return (
        job.paths is None
        or bool(matching(job.paths, checkout.root, changed.files))
        or any(_may_match_within(job.paths, checkout.root, each) for each in changed.repositories)
        or any(_among(changed, checkout.root, shell_code(commands, checkout.project.root)))
    )


def _may_match_within(globs: Sequence[str], root: str, folder: str) -> bool:
    """Which files of a submodule have changed is not always known."""
    for glob in (each for each in globs if not each.startswith("!")):
        parts = posixpath.normpath(posixpath.join(root, glob)).split("/")
        if any(matching(["/".join(parts[:n])], ".", [folder]) for n in range(1, len(parts) + 1)):
            return True
    return False


def _among(changed: ChangedPaths, root: str, names: Iterable[str]) -> Iterator[str]:
    """`names` are plain files and folders, from the project's root."""
    wanted = [f"{posixpath.normpath(posixpath.join(root, name))}/" for name in names]
    yield from (path for path in changed.files if f"{path}/".startswith(tuple(wanted)))
    yield from (p for p in changed.repositories if any(w.startswith(f"{p}/") for w in wanted))


def _globs_without_a_file(job: Job, root: str, known: Sequence[str]) -> Iterator[str]:
    for glob in (each for each in job.paths or () if not each.startswith("!")):
        if not matching([glob], root, known):
            yield glob
