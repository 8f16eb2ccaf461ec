"""The new failures of a site or a store, as the pairs of runs that `tfci why --new` searches."""

import re
import tempfile
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.dashboard.build import SiteOptions, build
from tfci.dashboard.folder import CATALOG, HEALTH, SiteFolder
from tfci.dashboard.health import HEALTH_FORMAT, HealthList, ListedFailure
from tfci.dashboard.site import site_options
from tfci.model.record import RUN_ID
from tfci.replay.why_reports import WhyReport, read_report, reports_on
from tfci.session import Session
from tfci.store import download
from tfci.util import codec
from tfci.util.errors import UsageError


class NewFailure(Struct, frozen=True):
    good: str  # the runs' ids
    bad: str
    listed: list[ListedFailure]  # the tests that began to fail between the two
    report: WhyReport | None

    @property
    def is_explained(self) -> bool:
        return self.report is not None and self.report.conclusion in ("found", "range")

    @property
    def was_searched_in_vain(self) -> bool:
        return self.report is not None and self.report.conclusion != "unfinished"


class FailureSource(Struct, frozen=True):
    session: Session
    site: SiteOptions | None  # on this machine
    address: str  # else of the site's top

    @classmethod
    def at(cls, given: str | None, session: Session, branch: str | None) -> "FailureSource":
        if given and re.match("https?://", given):
            if branch:
                raise UsageError(
                    "a dashboard's URL gives only its default branch", "drop --branch."
                )
            top = re.sub(r"(/[^/]*\.html|/)?([?#].*)?$", "", given, count=1)
            return cls(session, None, top)
        if given and (Path(given) / CATALOG).is_file() and not branch:
            return cls(session, replace(site_options(session, [], given), sources=[]), "")
        sources = [given] if given else []
        view = site_options(session, sources, None, is_a_view=True)
        return cls(session, replace(view, branch=branch or ""), "")

    def new_failures(self) -> list[NewFailure]:
        """The latest first. A site on this machine gets this checkout's reports on the way."""
        health = build(self.site, self.session.reporter).health if self.site else self._fetched()
        pairs: dict[tuple[str, str], list[ListedFailure]] = {}
        for each in health.failures:
            if each.state == "new" and each.last_good_run and each.first_run:
                pairs.setdefault((each.last_good_run, each.first_run), []).append(each)
        return [NewFailure(*pair, it, self._report(*pair, it)) for pair, it in pairs.items()]

    def _report(self, good: str, bad: str, listed: list[ListedFailure]) -> WhyReport | None:
        """A site on the web lacks those that were made here."""
        reports = [each.why for each in listed if each.why]
        paths = reports_on(_checked(bad), self.session.store.why_reports)
        reports += (it for path in paths if (it := read_report(path, str(path))).good == good)
        return max(reports, key=lambda each: each.weight, default=None)

    def run_at(self, run_id: str) -> str:
        """In a form that `tfci why` takes."""
        if self.site:
            return str(SiteFolder(self.site.folder).bundle(run_id))
        return f"{self.address}/runs/{_checked(run_id)}.html"

    def _fetched(self) -> HealthList:
        address = f"{self.address}/{HEALTH}"
        with tempfile.TemporaryDirectory() as scratch:
            download.fetch(address, copy := Path(scratch, HEALTH), self.session.reporter)
            try:
                return codec.decode(HealthList, codec.read_versioned(copy, HEALTH_FORMAT))
            except ValueError as problem:
                raise UsageError(
                    f"cannot read {download.shown(address)}: {problem}",
                    "give the address of a dashboard's overview.",
                ) from None


def _checked(run_id: str) -> str:
    if not re.fullmatch(RUN_ID, run_id):
        raise UsageError(
            f"the dashboard's {HEALTH} has an invalid run id", "build the dashboard again."
        )
    return run_id
