"""A run's artifacts: from its private output folder to the store."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from tfci.model.paths import globs_without_a_file
from tfci.model.record import Artifact
from tfci.store.recorder import Recorder
from tfci.store.runs import LOG_FILE
from tfci.util.stream_mask import StreamMask


def collect_outputs(output: Path, report_globs: Sequence[str], run: Recorder) -> dict[str, Path]:
    """Adds the artifacts and reports to the record. Returns the kept files by their real names."""
    secrets, globs = run.secrets, [*map(run.secrets.refill, run.record.artifact_globs)]
    reports = {path for glob in report_globs for path in output.glob(secrets.refill(glob))}
    matches = reports | {path for glob in globs for path in output.glob(glob)}
    for folder in [path for path in matches if path.is_dir() and not path.is_symlink()]:
        matches.update(folder.rglob("*"))
    kept: dict[str, Path] = {}
    found: dict[str, list[Artifact]] = {"artifacts": [], "reports": []}
    has_lost_one = False
    for path in sorted(matches):
        name = path.relative_to(output).as_posix()
        if name in (LOG_FILE, ".gitignore"):
            continue
        if not Path(os.path.realpath(path)).is_relative_to(output):
            run.warn(
                f"{name} links to outside $TFCI_OUTPUT_DIR, so it is no artifact. Copy the file."
            )
            has_lost_one = True
        elif path.is_file():
            is_text = path in reports and path.suffix == ".xml"
            mask = secrets.without_short_ones(in_xml=True).stream() if is_text else StreamMask({})
            kept[name] = run.folder.artifacts / secrets.mask(name)
            artifact = _keep(path, secrets.mask(name), kept[name], mask)
            found["reports" if path in reports else "artifacts"].append(artifact)
    run.update(**{field: tuple(each) for field, each in found.items()})
    if run.record.status == "passed":
        unmatched = globs if has_lost_one and not kept else globs_without_a_file(globs, kept)
        run.update(unmatched_globs=tuple(map(secrets.mask, unmatched)))
        for glob in unmatched:
            run.warn(f"nothing in $TFCI_OUTPUT_DIR matches the artifact glob '{glob}'.")
    return kept


def _keep(path: Path, name: str, copy: Path, mask: StreamMask) -> Artifact:
    copy.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with path.open("rb") as reader, copy.open("wb") as writer:
        is_last = False
        while not is_last:
            is_last = not (block := reader.read(1 << 20))
            digest.update(block := mask.feed(block, last=is_last))
            writer.write(block)
    shutil.copymode(path, copy)
    return Artifact(name=name, sha256=digest.hexdigest(), size=copy.stat().st_size)
