"""The bodies that a bundle carries only when it is asked to."""

from pathlib import Path

from tfci.downloads.bodies import find
from tfci.model.downloads import FILES, PRIVATE, carried
from tfci.model.phrases import first_few
from tfci.replay.original import Original
from tfci.session import Session
from tfci.store.runs import DOWNLOADS_FOLDER
from tfci.util.errors import UsageError


def more_downloads(
    session: Session, original: Original, *, every_file: bool, private: bool
) -> dict[str, Path]:
    """By their names in the bundle."""
    record = original.record
    assert record
    if record.recording is None:
        if every_file or private:
            raise UsageError(
                f"run {record.id} did not record its downloads",
                "run the job with the env record_downloads.",
            )
        return {}
    answers = [each for each in record.recording.answers if each.sha256 and each.size]
    usual = {each.sha256 for each in carried(answers) if not each.private}
    wanted = [each for each in answers if (private if each.private else every_file)]
    folders = [*original.download_folders(), session.cache.downloads]
    members, missing = {}, []
    for each in (each for each in wanted if each.sha256 not in usual):
        if path := find(each, folders):
            members[f"{DOWNLOADS_FOLDER}/{PRIVATE if each.private else FILES}/{path.name}"] = path
        else:
            missing.append(each.url)
    if missing:
        raise UsageError(
            f"{len(missing)} of the run's downloads are not on this machine: {first_few(missing)}",
            "`tfci repro` fetches them again. Then export that replay.",
        )
    if not private and (left := [each.url for each in answers if each.private]):
        session.reporter.warning(
            f"the bundle leaves out what needed a login: {first_few(left)}. --private adds that."
        )
    return members
