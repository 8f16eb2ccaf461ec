"""Where the finished runs of one commit wait to be resumed from, needed or published.

A run is at VERSION/JOB-ENVS/START-ID, which only it writes. So the folders of several machines
can be merged by copying.
"""

import re
import tempfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from msgspec import Struct

from tfci.config import settings
from tfci.config.compose import Config
from tfci.config.matrix import file_name
from tfci.config.release import is_staged
from tfci.jobs.planner import check_output_folder
from tfci.model.plan import Plan, Release
from tfci.model.record import Artifact, Record
from tfci.replay.checks import check_original
from tfci.replay.original import Original
from tfci.run.site import Site
from tfci.source.packs import PackReader
from tfci.store import bundle
from tfci.store.place import Place
from tfci.store.records import read_record
from tfci.store.runs import STAGED_BUNDLE, RunFolder
from tfci.util import clock, files
from tfci.util.errors import ReleaseError, UsageError
from tfci.util.folders import Cache

_DATE_CLAIM = "nightly-date"
_NIGHTLY = re.compile(r".*\.dev(\d{4})(\d\d)(\d\d)(?:\+(\d+))?")


class StagedRun(Struct, frozen=True):
    record: Record
    folder: RunFolder  # with its logs
    place: Place

    def fetch(self, artifact: Artifact, scratch: Path) -> Path:
        place = self.place / "artifacts" / artifact.name
        path = place.fetch(scratch)
        found = files.sha256(path) if path else None
        if path is None or found != artifact.sha256:
            state = f"has sha256:{found}, not sha256:{artifact.sha256}" if path else "is missing"
            raise ReleaseError(
                f"the staged {artifact.name} {state}", f"run its cell again. It belongs at {place}."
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
    def of(cls, site: Site, config: Config, commit: str | None, given: str | None) -> "Staging":
        """`given` is the folder or URL on the command line."""
        if given:
            return cls(Place.at(given, Path.cwd(), "--staging"), commit, site.cache, None)
        if is_staged(config) and (configured := settings.STAGING_URI.text(config.values)):
            top = Place.at(configured, site.workspace.project.root, settings.STAGING_URI.name)
            return cls(top, commit, site.cache, None)
        output = check_output_folder(site.workspace, config)
        return cls(Place(str(output / "staging")), commit, site.cache, output)

    @property
    def _place(self) -> Place:
        return self.top / (self.commit or "no-commit")

    def _runs(self, release: Release | None) -> Place:
        return self._place / (release.version if release else "unreleased")

    def nightly(self, day: date | None, respin: int | None, *, claim: bool) -> tuple[date, int]:
        """The day and respin of this commit's nightly. What is not given stays as it was."""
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

    def stage(self, record: Record, folder: RunFolder) -> StagedRun:
        self._prepare()
        place = self._runs(record.release) / file_name(record.job, record.envs) / folder.path.name
        for artifact in record.artifacts if record.status == "passed" else ():
            (place / "artifacts" / artifact.name).write(folder.artifacts / artifact.name)
        with tempfile.TemporaryDirectory() as scratch:
            pack = PackReader(Path(scratch)).gather(record.source, folder.packs(record.source))
            bundle.write_bundle(record, folder, pack, Path(scratch, STAGED_BUNDLE), artifacts=False)
            (place / STAGED_BUNDLE).write(Path(scratch, STAGED_BUNDLE))
        return StagedRun(record, folder, place)

    def newest(self, plan: Plan) -> StagedRun | None:
        return self._newest(self._runs(plan.release) / file_name(plan.job, plan.envs))

    def all_of(self, release: Release) -> dict[str, StagedRun]:
        """The newest run of each job and configuration."""
        runs = self._runs(release)
        return {name: found for name in runs.names() if (found := self._newest(runs / name))}

    def _newest(self, runs: Place) -> StagedRun | None:
        for name in reversed(runs.names()):
            shown = str(runs / name / STAGED_BUNDLE)
            with tempfile.TemporaryDirectory() as scratch:
                if path := Place(shown).fetch(Path(scratch)):
                    self.cache.hold_bundles()
                    folder = bundle.unpack(path, self.cache, shown)
                    record = read_record(folder.record_file, shown)
                    check_original(Original.of_record(record, folder), shown)
                    return StagedRun(record, folder, runs / name)
        return None
