"""Whether a run that passed counts for its matrix or its release."""

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from tfci.config import settings
from tfci.model.paths import globs_without_a_file
from tfci.model.plan import Source
from tfci.model.record import Record


def moved_to(record: Record) -> str | None:
    return record.changed_during_run.head if record.changed_during_run else None


def fault_of(record: Record) -> str | None:
    """Why a run that passed has still not done its part of a matrix or a release."""
    if commit := moved_to(record):
        return f"HEAD moved to {commit[:12]} during its run, so its result is of neither commit"
    if record.release is None:
        return None
    # An earlier tfci took a link or an empty folder for a match.
    names = [each.name for each in (*record.artifacts, *record.reports)]
    for glob in record.unmatched_globs or globs_without_a_file(record.artifact_globs, names):
        return f"it made no file that matches '{glob}'"
    for name in (each.name for each in record.artifacts if each.name.endswith(".whl")):
        try:
            version = parse_wheel_filename(name.rpartition("/")[2])[1]
        except InvalidWheelFilename:
            return f"{name} is not a valid name for a wheel"
        if version != Version(record.release.version):
            return (
                f"{name} is not of version {record.release.version} (${settings.VERSION_VARIABLE})"
            )
    return None


def is_same_code(a: Source, b: Source) -> bool:
    """Untracked files alone make no difference, since steps leave them behind."""
    if a.commit != b.commit:
        return False
    theirs = {each.path: each.source for each in b.submodules}
    if not all(is_same_code(s.source, theirs[s.path]) for s in a.submodules if s.path in theirs):
        return False
    edits = [{each for each in source.changes if each.kind != "untracked"} for source in (a, b)]
    return edits[0] == edits[1] and (not edits[0] or a.tree == b.tree)
