"""tfci why --new"""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfci.cli.consent import ConsentPrompt
from tfci.cli.console import Console
from tfci.cli.searching import search
from tfci.cli.views.replays import shown
from tfci.cli.views.runs import heading
from tfci.dashboard.causes import in_words
from tfci.dashboard.new_failures import FailureSource, NewFailure
from tfci.model.phrases import first_few
from tfci.replay.options import ReplayOptions
from tfci.search.kept_report import keep
from tfci.search.two_runs import two_runs
from tfci.session import Session
from tfci.util.errors import ConsentRefused, TfciError, WorkerLost

if TYPE_CHECKING:
    from tfci.cli.commands.why import Options

Pair = tuple[str, str]


def search_new_failures(options: "Options", budget: int, session: Session, console: Console) -> int:
    source = FailureSource.at(options.good, session, options.branch)
    waiting = [each for each in source.new_failures() if not each.is_explained]
    waiting.sort(key=lambda each: each.was_searched_in_vain)
    consent, deadline = options.consent(console), time.monotonic() + budget
    problems: dict[Pair, str] = {}
    with options.placed(session) as placed:
        for each in waiting:
            try:
                if time.monotonic() < deadline:
                    _search(each, source, options, placed, console, consent, deadline)
            except (ConsentRefused, WorkerLost):
                raise
            except TfciError as error:  # the other failures may still be explained
                console.warning(f"cannot search {_title(each)}: {error.message}.")
                problems[each.good, each.bad] = error.message
    return _summarise(source.new_failures(), problems, console)


def _search(
    failure: NewFailure,
    source: FailureSource,
    options: "Options",
    session: Session,
    console: Console,
    consent: ConsentPrompt,
    deadline: float,
) -> None:
    console.notice(f"searching {_title(failure)}.")
    good, bad = source.run_at(failure.good), source.run_at(failure.bad)
    with two_runs(session, good, bad, ReplayOptions(), consent) as subject:
        keep(search(subject, options, session, console, deadline)[0], subject, session.store)


def _title(failure: NewFailure) -> str:
    return first_few([each.test for each in failure.listed])


def _summarise(failures: Sequence[NewFailure], problems: dict[Pair, str], console: Console) -> int:
    if not failures:
        console.out.line("There is no new failure.")
    else:
        heading(console.out, "New failures")
    for each in failures:
        outcome = problems.get((each.good, each.bad)) or _outcome(each)
        console.out.line("  ", (shown(_title(each)), "bold"), ": ", shown(outcome))
    entries = [
        {"tests": [it.test for it in each.listed], "good": each.good, "bad": each.bad}
        | {"why": each.report, "error": problems.get((each.good, each.bad))}
        for each in failures
    ]
    console.json({"failures": entries})
    return 0 if all(each.is_explained for each in failures) else 1


def _outcome(failure: NewFailure) -> str:
    if (report := failure.report) is None:
        return "not searched before --budget ran out. Run the same command again to continue."
    if report.conclusion == "found":
        return f"{' and '.join(map(in_words, report.causes))}, confirmed in {report.trials} trials"
    suspects = first_few([in_words(each) for each in (*report.causes, *report.suspects)])
    return f"no cause confirmed in {report.trials} trials" + (
        suspects and f". Suspects: {suspects}"
    )
