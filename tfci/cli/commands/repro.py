"""tfci repro"""

from msgspec.structs import asdict

from tfci.cli.invocation import Invocation
from tfci.cli.replaying import begin_replay
from tfci.cli.views import replays, runs
from tfci.inputs.difference import Difference
from tfci.model.record import EXIT_CODES
from tfci.replay.comparison import compare
from tfci.replay.original import Original
from tfci.replay.restrict import REMOTE_USES
from tfci.replay.verdict import judge
from tfci.run.runner import run_plan


def execute(invocation: Invocation) -> int:
    console, options = invocation.console, invocation.options
    original, replayer, consent = begin_replay(
        invocation, options.source, here=options.here, failed=options.failed
    )
    if options.dry_run:
        draft = replayer.preview()
        needs = list(draft.needs)
        if not console.json_mode:
            replays.print_draft(console.out, draft)
        consent.tell(draft)
        if needs:
            console.notice(f"it needs --allow {','.join(needs)}.")
        unmatched = [lack.text for lack in draft.lacks]
        facts = {"complete": draft.is_complete, "unmatched": unmatched, "needs": needs}
        console.json(asdict(draft.plan) | facts)
        return 0

    with replayer.prepared(consent) as (draft, site):
        shell = invocation.wants_shell_on_failure()
        record, folder = run_plan(draft.plan, site, invocation.reporter, shell_on_failure=shell)
        repositories = [each for each in (site.repository, invocation.repository) if each]
        replayed = Original.of_record(record, folder)
        found = compare(original, replayed, repositories) if record.steps[0].started else []
    if replayer.variables_changed:
        hashes = original.recipe.variables_hash, replayed.recipe.variables_hash
        found.insert(0, Difference("variable", "the hash of all variables", *hashes))
    for use in replayed.recipe.remote_uses:
        if use not in original.recipe.remote_uses:
            console.notice(f"dropped {REMOTE_USES[use]}, which an rc file or a script turns on.")
    verdict = judge(original.recipe.outcome, record, draft.lacks)

    if record.steps[0].started:
        runs.print_outcome(console.out, record, folder.path)
        replays.print_verdict(console.out, verdict, found)
        console.out.line()
    runs.print_ending(console, record)
    console.json(
        asdict(record)
        | {"verdict": verdict.word, "verdict_reasons": verdict.reasons, "differences": found}
        | {"unmatched": [lack.text for lack in draft.lacks]}
    )
    return EXIT_CODES[record.status]
