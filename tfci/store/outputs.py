"""A run's artifacts: from its private output folder to the store and the configured folder."""

import hashlib
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from tfci.model.record import Artifact
from tfci.store.runs import LOG_FILE, RunFolder
from tfci.util import files


def collect_artifacts(
    output: Path, globs: Sequence[str], run: RunFolder, warn: Callable[[str], None]
) -> tuple[Artifact, ...]:
    matches = {path for glob in globs for path in output.glob(glob)}
    for folder in [path for path in matches if path.is_dir() and not path.is_symlink()]:
        matches.update(folder.rglob("*"))
    artifacts = []
    for path in sorted(matches):
        name = path.relative_to(output).as_posix()
        if name in (LOG_FILE, ".gitignore"):
            continue
        if not Path(os.path.realpath(path)).is_relative_to(output):
            warn(f"{name} links to outside $TFCI_OUTPUT_DIR, so it is no artifact. Copy the file.")
        elif path.is_file():
            artifacts.append(_keep(path, name, run.artifacts / name))
    return tuple(artifacts)


def unmatched_globs(output: Path, globs: Sequence[str]) -> list[str]:
    return [glob for glob in globs if next(output.glob(glob), None) is None]


def _keep(path: Path, name: str, copy: Path) -> Artifact:
    copy.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with path.open("rb") as reader, copy.open("wb") as writer:
        while block := reader.read(1 << 20):
            digest.update(block)
            writer.write(block)
    shutil.copymode(path, copy)
    return Artifact(name=name, sha256=digest.hexdigest(), size=copy.stat().st_size)


def deliver(run: RunFolder, artifacts: Sequence[Artifact], folder: Path, last_line: str) -> None:
    """Copies the log and artifacts to the configured folder, beside what is already there."""
    files.make_ignored(folder)
    with files.replacing(folder / LOG_FILE) as draft:
        shutil.copy(run.log, draft)
        with draft.open("ab") as log:
            log.write(f"\n{last_line}\n".encode())
    for artifact in artifacts:
        (folder / artifact.name).parent.mkdir(parents=True, exist_ok=True)
        with files.replacing(folder / artifact.name) as draft:
            shutil.copy(run.artifacts / artifact.name, draft)
