"""tfci lock"""

from tfci.cli.console import Console
from tfci.cli.options import EnvOptions, switch
from tfci.config.project import LOCK_FILE
from tfci.jobs.tools import lock_tools
from tfci.session import Session


class Options(EnvOptions):
    upgrade: bool = switch("move pins to the newest versions")
    prune: bool = switch("drop toolchains that nothing asks for")


def execute(options: Options, session: Session, console: Console) -> int:
    change = lock_tools(session, options.selection, upgrade=options.upgrade, prune=options.prune)
    had = {toolchain.specs for toolchain in change.before}
    kept = {toolchain.specs for toolchain in change.after}
    outcomes = [
        (
            "unchanged" if each in change.before else "updated" if each.specs in had else "added",
            each,
        )
        for each in change.after
    ] + [("removed", each) for each in change.before if each.specs not in kept]
    console.out.table(
        [(word, f"{len(each.packages)} packages", " ".join(each.specs)) for word, each in outcomes]
    )
    if not outcomes:
        console.notice("no configuration sets TFCI_TOOLS, so there is nothing to lock.")
    elif any(word != "unchanged" for word, _ in outcomes):
        console.out.line(f"Wrote {LOCK_FILE}; commit it.")
    toolchains = [{"specs": each.specs, "change": word} for word, each in outcomes]
    console.json({"file": LOCK_FILE, "toolchains": toolchains})
    return 0
