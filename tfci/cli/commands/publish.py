"""tfci publish"""

from tfci.cli.console import Console
from tfci.cli.job_options import CellOptions
from tfci.cli.options import EnvOptions, positional, repeated, switch
from tfci.cli.views.releases import print_publication
from tfci.release.staged import publish_staged
from tfci.session import Session


class Options(CellOptions, EnvOptions):
    name: str | None = positional("MATRIX", "default: the one matrix that is a release", nargs="?")
    dry_run: bool = switch("check it all and send nothing")
    envs: list[str] = repeated(
        None, "more envs for every job of the matrix; without a matrix, in place of $TFCI", "-e"
    )


def execute(options: Options, session: Session, console: Console) -> int:
    publication = publish_staged(
        session,
        options.name,
        options.selection,
        options.only,
        options.of_the_release,
        dry_run=options.dry_run,
    )
    print_publication(console, publication)
    console.json(publication)
    return 0
