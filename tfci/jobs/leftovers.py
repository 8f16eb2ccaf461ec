"""Finishing the clean-up of any tfci that was killed."""

from tfci.sandbox.leftovers import end_abandoned
from tfci.session import Session
from tfci.store.runs import may_have_unfinished_runs


def end_leftovers(session: Session) -> None:
    if ended := end_abandoned(session.cache):
        session.reporter.notice(f"ended what {ended} killed run(s) had left running.")
    checkout = session.checkout_if_any
    if may_have_unfinished_runs(checkout.project.root if checkout else None):
        from tfci.store.abandoned import close_abandoned

        for run_id in close_abandoned(session.store):
            session.reporter.notice(f"run {run_id} was killed; its record now says interrupted.")
