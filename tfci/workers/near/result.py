"""Reading what a worker sends back: as a foreign bundle, and as the run that was asked for."""

from pathlib import Path

from msgspec.structs import replace

from tfci.model.configured import Service, Step
from tfci.model.paths import stays_within
from tfci.model.plan import Plan
from tfci.model.record import Record
from tfci.run.recipes import check_run, recipe_of
from tfci.sandbox.choose import with_gpus
from tfci.store import bundle
from tfci.store.records import read_record
from tfci.store.runs import RunFolder
from tfci.util import codec, files
from tfci.util.errors import UsageError
from tfci.workers.frames import as_json
from tfci.workers.moving import moved

# A run adds to these. Every other field of its Plan has to come back as it was sent.
_FILLED_IN = {"sandbox", "steps", "services", "warnings", "process", "recording", "inputs"}


def checked(record: Record, sent: Record, shown_as: str) -> Record:
    """With what only this side knows. Raises UsageError."""
    check_run(recipe_of(record, record.machine), record, shown_as)
    if field := _first_change(record, sent):
        raise UsageError(
            f"{shown_as} is not of the run that was sent: it differs in `{field}`",
            "do not trust that worker until you know why.",
        )
    return replace(
        record,
        machine=replace(record.machine, worker=sent.machine.worker),
        secrets_digest=sent.secrets_digest,
        warnings=tuple(dict.fromkeys((*sent.warnings, *record.warnings))),
    )


def _first_change(record: Record, sent: Record) -> str | None:
    paths = record.machine.paths
    wanted, theirs = moved(sent, sent.machine.paths, paths), record.sandbox
    ours = wanted.sandbox
    same = {
        name: as_json(getattr(record, name)) == as_json(getattr(wanted, name))
        for name in ("id", *Plan.__struct_fields__)
        if name not in _FILLED_IN
    }
    same["machine"] = paths.checkout.startswith("/") and paths.home.startswith("/")
    same["steps"] = as_json(_steps(record)) == as_json(_steps(wanted))
    same["services"] = as_json(_services(record)) == as_json(_services(wanted))
    same["inputs"] = {*wanted.inputs} <= {*record.inputs}
    options = ((), ours.docker_args, with_gpus(ours, sent.variables).docker_args)
    same["sandbox"] = (
        ours.kind in ("auto", theirs.kind)
        and theirs.image in (None, ours.image)
        and theirs.docker_args in options
    )
    return next((name for name, is_same in same.items() if not is_same), None)


def _steps(record: Record) -> list[Step]:
    return [codec.narrowed(each, Step) for each in record.steps]


def _services(record: Record) -> list[Service]:
    return [replace(codec.narrowed(each, Service), pins=()) for each in record.services]


def unpack_result(path: Path, sent: Record, folder: RunFolder, shown_as: str) -> Record:
    """Puts the bundle's files into the run's folder, but not its record. Raises UsageError."""
    draft = RunFolder(path.with_suffix(".unpacked"))
    with bundle.open_zip(path, shown_as) as archive:
        bundle.extract(archive, "", archive.namelist(), draft.path)
    record = checked(read_record(draft.record_file, shown_as), sent, shown_as)
    hashes = {draft.artifacts / a.name: a.sha256 for a in (*record.artifacts, *record.reports)}
    hashes |= {draft.inputs / i.path: i.sha256 for i in record.inputs if i not in sent.inputs}
    names = [each.name for each in (*record.artifacts, *record.reports)]
    is_whole = all(map(stays_within, names)) and all(
        file.is_file() and files.sha256(file) == digest for file, digest in hashes.items()
    )
    if not is_whole and record.status in ("passed", "failed"):
        raise UsageError(
            f"{shown_as} lacks a file of its record, or has another", "run the job again."
        )
    logs = (*draft.path.glob("*.log"), *draft.path.glob("logs/*"))
    for file in (*(hashes if is_whole else ()), *logs, *draft.downloads.rglob("*")):
        if file.is_file():
            target = folder.path / file.relative_to(draft.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
    return record if is_whole else replace(record, artifacts=(), reports=())
