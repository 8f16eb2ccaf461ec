"""tfci lock"""

from tfci.cli.console import Console
from tfci.cli.options import EnvOptions, option, switch
from tfci.config.project import LOCK_FILE
from tfci.jobs.tools import lock_tools
from tfci.session import Session


class Options(EnvOptions):
    upgrade: list[str] | None = option(
        "PACKAGE",
        "move these packages, or without a name all of them, to the newest versions",
        nargs="*",
        action="extend",
    )
    prune: bool = switch("drop toolchains that nothing asks for")


def execute(options: Options, session: Session, console: Console) -> int:
    names = [name for text in options.upgrade or () for name in text.split(",")]
    upgrade = names or options.upgrade is not None
    changes = lock_tools(session, options.selection, upgrade=upgrade, prune=options.prune)
    for each in changes:
        count = f"{len(each.packages)} of " * (each.change == "updated") + f"{each.size} packages"
        console.out.line(f"{each.change:<9}  {count:<12}  {' '.join(each.specs)}")
        rows = [(p.name, f"{p.before or 'none'} -> {p.after or 'none'}") for p in each.packages]
        console.out.table(rows, indent="  ")
    if not changes:
        console.notice("no configuration sets TFCI_TOOLS, so there is nothing to lock.")
    elif any(each.change != "unchanged" for each in changes):
        console.out.line(f"Wrote {LOCK_FILE}; commit it.")
    elif names:
        console.notice(f"no newer {', '.join(names)} fits the toolchains of the selected envs.")
    console.json({"file": LOCK_FILE, "toolchains": changes})
    return 0
