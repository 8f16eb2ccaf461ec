"""The folder that a checkout's runs deliver their logs and artifacts to."""

from pathlib import Path

from tfci.config import settings
from tfci.config.compose import Config
from tfci.util.errors import UsageError


def output_folder(root: Path, config: Config) -> Path:
    name = settings.OUTPUT_DIR.text(config.values)
    folder = (root / name).resolve()
    if root.is_relative_to(folder) or folder.is_file():
        raise UsageError(
            f"'{name}' cannot be the output folder: it is a file, or it holds the project",
            f"set {settings.OUTPUT_DIR.name} to a folder of its own, such as build_output.",
        )
    return folder
