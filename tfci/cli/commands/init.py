"""tfci init"""

from tfci.cli.console import Console
from tfci.cli.options import BaseOptions, option
from tfci.init.proposal import JOB
from tfci.init.start import KINDS, start
from tfci.session import Session


class Options(BaseOptions):
    kind: str | None = option(None, "default: what the files suggest", choices=sorted(KINDS))


def execute(options: Options, session: Session, console: Console) -> int:
    made = start(session, options.kind)
    what = "A skeleton" if made.kind == "skeleton" else f"A {made.kind} project"
    console.out.line(f"{what}, in {made.root}")
    rows = [*(("wrote", file) for file in made.written), *(("kept", file) for file in made.kept)]
    console.out.table(rows, indent="  ")
    console.out.line(f"Commit these, and run `tfci run {JOB}`.")
    console.json(made)
    return 0
