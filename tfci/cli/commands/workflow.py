"""tfci workflow"""

from tfci.cli.console import Console
from tfci.cli.options import BaseOptions, positional, switch
from tfci.providers.table import PROVIDERS
from tfci.session import Session
from tfci.util.errors import UsageError


class Options(BaseOptions):
    service: str = positional(" | ".join(PROVIDERS), "the CI service")
    check: bool = switch("write nothing, and exit with 1 if a file is stale")


def execute(options: Options, session: Session, console: Console) -> int:
    if options.service not in PROVIDERS:
        raise UsageError(
            f"unknown CI service '{options.service}'", f"tfci knows {', '.join(PROVIDERS)}."
        )
    changes = PROVIDERS[options.service].write_workflows(session, check=options.check)
    console.out.table([(change, file) for file, change in changes.items()])
    if is_stale := "stale" in changes.values():
        console.problem(
            "the workflows do not match the matrices", f"run `tfci workflow {options.service}`."
        )
    console.json({"workflows": [{"file": file, "change": word} for file, word in changes.items()]})
    return int(is_stale)
