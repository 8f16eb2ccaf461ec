"""Where the finished runs of one commit wait to be resumed from, needed or published.

A run is at VERSION/JOB-ENVS/START-ID, which only it writes. So the folders of several machines
can be merged by copying.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.config import settings
from tfci.config.compose import Config
from tfci.config.matrix import file_name
from tfci.config.release import is_for_the_upload, is_nightly, is_staged
from tfci.jobs.output_folder import output_folder
from tfci.jobs.request import JobRequest, ReleaseOptions
from tfci.model.plan import Release
from tfci.model.record import Artifact
from tfci.run.recipes import check_run, recipe_of
from tfci.session import Session
from tfci.source.git import Repository
from tfci.source.packs import PackReader
from tfci.source.unpushed import unpushed_packs
from tfci.store import bundle
from tfci.store.place import Place
from tfci.store.records import read_record
from tfci.store.runs import STAGED_BUNDLE, Run
from tfci.util import clock, files
from tfci.util.errors import ReleaseError, UsageError
from tfci.util.folders import Cache

NO_COMMIT = "no-commit"
NO_RUN = "the staging folder has no run of it"
_DATE_CLAIM = "nightly-date"
# Empty files in a run's folder. With only the first, the run may have failed, and so hides a pass.
_STARTED, _INTERRUPTED = "started", "interrupted"
_NIGHTLY = re.compile(r".*\.dev(\d{4})(\d\d)(\d\d)(?:\+(\d+))?")


def is_staged_commit(folder: Path) -> bool:
    """Other tools name their folders after commits too."""
    marks = (_DATE_CLAIM, f"*/*/*/{_STARTED}", f"*/*/*/{STAGED_BUNDLE}")
    return any(any(folder.glob(each)) for each in marks)


def staging_place(session: Session, config: Config, given: str | None) -> tuple[Place, Path | None]:
    """With the output folder, if it is in there."""
    if given:
        return Place.at(given, Path.cwd(), "--staging"), None
    root = session.checkout.project.root
    if is_staged(config) and (configured := settings.STAGING_URI.text(config.values)):
        return Place.at(configured, root, settings.STAGING_URI.name), None
    output = output_folder(session.checkout, config)
    return Place(str(output / "staging")), output


class StagedRun(Run, frozen=True):
    """Its folder has its logs, and its place has its artifacts."""

    place: Place

    @property
    def name(self) -> str:
        """That of its folder in the store of the worker that ran it."""
        return self.place.address.rpartition("/")[2]

    def fetch(self, artifact: Artifact, scratch: Path) -> Path:
        place = self.place / "artifacts" / artifact.name
        path = place.fetch(scratch)
        found = files.sha256(path) if path else None
        if path is None or found != artifact.sha256:
            state = f"has sha256:{found}, not sha256:{artifact.sha256}" if path else "is missing"
            raise ReleaseError(
                f"the staged {artifact.name} {state}",
                f"run the job that made it again. The file belongs at {place}.",
            )
        return path

    def is_whole(self) -> bool:
        return all((self.place / "artifacts" / a.name).exists() for a in self.record.artifacts)


class Staging(Struct, frozen=True):
    top: Place
    commit: str | None
    cache: Cache
    output_folder: Path | None  # if it is in there

    @classmethod
    def of(cls, session: Session, config: Config, given: str | None) -> "Staging":
        """That of the checkout's commit. `given` is the folder or URL on the command line."""
        if settings.RELEASE_CHANNEL.text(config.values):
            # twine and the buckets' drivers read what an env file sets only from this process.
            own = (name for name in config.values if not name.startswith("TFCI_"))
            os.environ.update(
                {name: config.values[name] for name in own if is_for_the_upload(name)}
            )
        top, output = staging_place(session, config, given)
        commit = session.repository.commits_of(["HEAD"]).get("HEAD") if session.repository else None
        if top.local:
            files.make_ignored(session.cache.folder, 0o700)
            files.hold(session.cache.staged / (commit or NO_COMMIT))
        return cls(top, commit, session.cache, output)

    @property
    def _place(self) -> Place:
        return self.top / (self.commit or NO_COMMIT)

    def _runs(self, release: Release | None) -> Place:
        return self._place / (release.version if release else "unreleased")

    def day_and_respin(
        self, config: Config, given: ReleaseOptions, *, claim: bool
    ) -> tuple[date, int]:
        """What is not given stays as it was for this commit. `claim` fixes a nightly's day."""
        day, respin = given.day, given.respin
        if not is_nightly(config):
            if respin:
                raise UsageError(
                    "--respin is for nightlies, and this is not one",
                    "add the env nightly_upload, or raise the project's version.",
                )
            return day or clock.today(), 0
        staged = sorted(self._nightlies())
        first = (day or clock.today()).isoformat()
        if claim:
            self._prepare()
            (self._place / _DATE_CLAIM).write(first.encode())
        if day is None:
            claimed = (self._place / _DATE_CLAIM).read() or first.encode()
            try:
                day = staged[-1][0] if staged else date.fromisoformat(claimed.decode().strip())
            except ValueError:
                raise UsageError(
                    f"{self._place / _DATE_CLAIM} does not hold a date",
                    "remove it, or give --date.",
                ) from None
        if respin is None:
            respin = max((number for its_day, number in staged if its_day == day), default=0)
        return day, respin

    def _nightlies(self) -> Iterator[tuple[date, int]]:
        for match in filter(None, map(_NIGHTLY.fullmatch, self._place.names())):
            yield date(int(match[1]), int(match[2]), int(match[3])), int(match[4] or 0)

    def _prepare(self) -> None:
        if self.output_folder:
            files.make_ignored(self.output_folder)
        elif self.top.local and not self.top.local.exists():
            files.make_ignored(self.top.local)

    def claim_of(self, release: Release) -> Place:
        """For a release that goes only to an index, which has no place for one."""
        return self.top / "claims" / release.channel / release.version

    def _place_of(self, run: Run) -> Place:
        self._prepare()
        record = run.record
        runs = replace(self, commit=record.source.commit)._runs(record.release)
        return (
            runs
            / file_name(record.job, record.envs, [*record.matrix_values.values()])
            / run.folder.path.name
        )

    def begin(self, run: Run) -> None:
        (self._place_of(run) / _STARTED).write(b"")

    def stage(self, run: Run, repository: Repository | None) -> Run:
        record, folder, place = run.record, run.folder, self._place_of(run)
        if is_interrupted := record.status == "interrupted":
            (place / _INTERRUPTED).write(b"")
        for artifact in record.artifacts if record.status == "passed" else ():
            (place / "artifacts" / artifact.name).write(folder.artifacts / artifact.name)
        with tempfile.TemporaryDirectory() as scratch:
            commits = unpushed_packs(repository, record.source, Path(scratch)) if repository else ()
            pack = PackReader(Path(scratch)).gather(
                record.source, folder.packs(record.source, commits)
            )
            bundle.write_bundle(record, folder, pack, Path(scratch, STAGED_BUNDLE), artifacts=False)
            # A run that hung belongs on the dashboard, but it is no cell's result.
            name = f"{_INTERRUPTED}-{STAGED_BUNDLE}" if is_interrupted else STAGED_BUNDLE
            (place / name).write(Path(scratch, STAGED_BUNDLE))
        return run if is_interrupted else StagedRun(record, folder, place)

    def newest(self, request: JobRequest) -> StagedRun | str:
        """Or else why there is none."""
        config = request.config
        name = file_name(request.job.name, config.envs, [*config.matrix_values.values()])
        return self._newest(self._runs(request.release) / name)

    def all_of(self, release: Release) -> dict[str, StagedRun | str]:
        """The newest run of each job and configuration."""
        runs = self._runs(release)
        return {
            name: found for name in runs.names() if (found := self._newest(runs / name)) != NO_RUN
        }

    def _newest(self, runs: Place) -> StagedRun | str:
        for place in (runs / name for name in reversed(runs.names())):
            shown = str(place / STAGED_BUNDLE)
            with tempfile.TemporaryDirectory() as scratch:
                if path := Place(shown).fetch(Path(scratch)):
                    self.cache.hold_bundles()
                    folder = bundle.unpack(path, self.cache, shown)
                    record = read_record(folder.record_file, shown)
                    check_run(recipe_of(record, record.machine), record, shown)
                    if record.source.commit != self.commit:
                        return f"its last run, {record.id}, is of another commit"
                    return StagedRun(record, folder, place)
            if (place / _STARTED).exists() and not (place / _INTERRUPTED).exists():
                run_id = place.address.rpartition("-")[2]
                return f"its last run, {run_id}, has not finished or could not be staged"
        return NO_RUN
