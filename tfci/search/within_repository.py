"""A search for the commit that makes the difference in a repository which the job fetches."""

import hashlib
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tfci.downloads.bodies import find
from tfci.downloads.git_http import with_branch_at
from tfci.inputs import download_subjects as subjects
from tfci.model.downloads import Answer
from tfci.model.plan import Plan
from tfci.search.repository_history import MovedBranch, fetch_history
from tfci.search.search import State
from tfci.search.subject import Edit, EditedRunner, Subject
from tfci.session import Session
from tfci.source.history import read_history
from tfci.source.packs import pack_reader
from tfci.store.runs import Run
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint

_MOST_BRANCHES = 3


def within_repository(
    outer: Subject, run: EditedRunner, url: str, good: Plan, bad: Plan, session: Session
) -> Iterator[Subject]:
    """One for each branch that has moved, since the recording does not say which the job used."""
    assert good.recording and bad.recording
    sides = subjects.side_by_side(good.recording.answers, bad.recording.answers)
    moved = subjects.moved_refs(sides[subjects.Subject("repository", url)])
    branches = (
        MovedBranch(url, a, b) for ref, a, b in moved if a and b and "refs/tags/" not in ref
    )
    folders = [path for it in (outer.bad, outer.good) if it for path in it.download_folders()]
    folders.append(session.cache.downloads)
    outcome = outer.bad.recipe.outcome if outer.bad else None
    failing_step = outcome.step if outcome else None
    for branch in list(dict.fromkeys(branches))[:_MOST_BRANCHES]:
        with pack_reader() as reader:
            try:
                clone = reader.holding([fetch_history(run, branch, failing_step)], branch.bad)
                history = read_history(clone, branch.good, branch.bad)
            except UsageError as error:
                session.reporter.warning(f"cannot search the commits of {url}: {error.message}.")
                continue
            if history.bases:
                yield Subject(
                    key=fingerprint(outer.key, branch),
                    history=history,
                    clone=clone,
                    run=partial(_run_at, run, branch, folders),
                    good=outer.good,
                    bad=outer.bad,
                )


def _run_at(
    run: EditedRunner, branch: MovedBranch, folders: list[Path], state: State, shape: Edit
) -> Run:
    with tempfile.TemporaryDirectory() as scratch:

        def moved(answer: Answer) -> Answer:
            if (answer.repository, answer.kind) != (branch.url, "refs") or not answer.size:
                return answer
            if not (path := find(answer, folders)):
                raise UsageError(f"the refs of {branch.url} are not at hand", "give both bundles.")
            listing = with_branch_at(path.read_bytes(), branch.bad, state.commit)
            digest = hashlib.sha256(listing).hexdigest()
            Path(scratch, digest).write_bytes(listing)
            return replace(answer, sha256=digest)

        def edit(plan: Plan) -> Plan:
            assert plan.recording
            answers = tuple(map(moved, plan.recording.answers))
            return replace(plan, recording=replace(plan.recording, answers=answers))

        return run(edit, [Path(scratch)], shape)
