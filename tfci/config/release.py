"""What a configuration says of its release: the version, and which variables are the upload's."""

import re
from datetime import date

from tfci.config import settings
from tfci.config.compose import Config
from tfci.config.project import JOBS_FILE, Project
from tfci.config.version_file import read_version
from tfci.model.configured import RELEASE_CHANNEL
from tfci.model.plan import Release
from tfci.util.errors import UsageError

_FOR_THE_UPLOAD = re.compile(
    r"(TWINE|AWS|FSSPEC|GCSFS|ACTIONS_ID_TOKEN)_\w+|GOOGLE_APPLICATION_CREDENTIALS"
    r"|TFCI_ARTIFACT_\w+_(URI|URL|ARGS|SA_PATH)"
)
_LONGEST_VERSION = 64


def is_for_the_upload(name: str) -> bool:
    return _FOR_THE_UPLOAD.fullmatch(name) is not None


def is_nightly(config: Config) -> bool:
    values = config.values
    return bool(settings.RELEASE_CHANNEL.text(values)) and settings.NIGHTLY_VERSION.is_on(values)


def is_staged(config: Config) -> bool:
    values = config.values
    return bool(settings.RELEASE_CHANNEL.text(values)) and settings.STAGING_ENABLE.is_on(values)


def release_of(
    project: Project, version_file: str, config: Config, day: date, respin: int
) -> Release | None:
    channel = settings.RELEASE_CHANNEL.text(config.values)
    if not channel:
        return None
    if not re.fullmatch(RELEASE_CHANNEL, channel):
        raise UsageError(
            f"{config.place(settings.RELEASE_CHANNEL.name)}: '{channel}' is not a channel",
            "give one word, such as nightly.",
        )
    from packaging.version import InvalidVersion, Version

    text, place = _base_version(project, version_file, config)
    try:
        base = Version(text if len(text) <= _LONGEST_VERSION else "")
    except InvalidVersion:
        raise UsageError(
            f"{place} does not hold just a version", "write one such as 1.2.0, in UTF-8."
        ) from None
    if not is_nightly(config):
        return Release(channel=channel, version=str(base))
    # No public version lies between two days' dev numbers, so a respin is a local version.
    version = f"{base.base_version}.dev{day:%Y%m%d}" + (f"+{respin}" if respin else "")
    return Release(channel=channel, version=version)


def _base_version(project: Project, name: str, config: Config) -> tuple[str, str]:
    """The text, and where it is from."""
    if given := settings.BASE_VERSION.text(config.values):
        return given, f"{config.place(settings.BASE_VERSION.name)}: {settings.BASE_VERSION.name}"
    path = project.root / name
    if not path.is_file():
        raise UsageError(
            f"a release needs a version, and there is no file {name}",
            f"name the file that holds it as `version_file` in {JOBS_FILE}, "
            f"or set {settings.BASE_VERSION.name} in an env.",
        )
    return read_version(path), name
