"""What a site remembers of its options, so that a later build does not undo them."""

from msgspec import Struct

from tfci.dashboard.changed_lines import DEFAULT_DIFF_LINES
from tfci.dashboard.folder import SiteFolder
from tfci.util import codec, files
from tfci.util.errors import UsageError

_FILE = "tfci-settings.json"


class SiteSettings(Struct, frozen=True, kw_only=True):
    format: int = 1
    branch: str | None = None  # the default one, if it was named
    diff_lines: int = DEFAULT_DIFF_LINES


def settle(site: SiteFolder, branch: str | None, diff_lines: int | None) -> SiteSettings:
    """The saved settings, with those that are given now. An empty branch forgets the name."""
    path, saved = site.path / _FILE, SiteSettings()
    try:
        saved = (
            codec.decode(SiteSettings, codec.read_versioned(path, 1)) if path.exists() else saved
        )
    except ValueError as problem:
        raise UsageError(
            f"cannot read {path}: {problem}", "remove it, and give --branch and --diff-lines again."
        ) from None
    settings = SiteSettings(
        branch=saved.branch if branch is None else branch or None,
        diff_lines=saved.diff_lines if diff_lines is None else diff_lines,
    )
    if settings != saved:
        files.write_atomically(path, codec.to_json(settings))
    return settings
