"""tfci lock"""

from tfci.cli.invocation import Invocation
from tfci.config.project import LOCK_FILE
from tfci.toolchain.update import update_lock


def execute(invocation: Invocation) -> int:
    console, defined = invocation.console, invocation.workspace.jobs
    jobs_of = {selection: {*defined.jobs} for selection in (invocation.selection, defined.default)}
    for cell in (cell for matrix in defined.matrices.values() for cell in matrix.cells()):
        jobs_of.setdefault(cell.selection, set()).add(cell.job)
    configs = {selection: invocation.compose(selection) for selection in jobs_of}
    # No tools stands for scripts and commands.
    needs = [
        (configs[selection], tools)
        for selection, names in jobs_of.items()
        for tools in [(), *(defined.jobs[name].tools for name in sorted(names))]
    ]
    change = update_lock(
        invocation.project,
        needs,
        invocation.cache,
        invocation.reporter,
        upgrade=invocation.options.upgrade,
        prune=invocation.options.prune,
    )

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
