"""tfci export"""

import shlex

from tfci.cli.console import Console
from tfci.cli.options import RUN, BaseOptions, option, positional, switch
from tfci.model import phrases
from tfci.replay.export import export
from tfci.replay.export_downloads import more_downloads
from tfci.replay.locate import Locator
from tfci.session import Session


class Options(BaseOptions):
    run: str = positional("RUN", f"{RUN} (default: last)", nargs="?", default="last")
    output: str | None = option("FILE", "default: tfci-ID.zip", "-o")
    artifacts: bool = switch("include the artifacts' files")
    downloads: bool = switch("include every recorded download, for a replay with no network")
    private: bool = switch("include the downloads that needed a login")


def execute(options: Options, session: Session, console: Console) -> int:
    original, record = Locator(session).recorded(options.run)
    more = more_downloads(session, original, every_file=options.downloads, private=options.private)
    file, has_source = export(session, original, options.output, more, artifacts=options.artifacts)
    written = file.stat().st_size
    console.out.line(f"wrote {file} ({phrases.size(written)}): {phrases.headline(record)}")
    if has_source:
        console.aside("It has what a remote may lack: uncommitted changes, unpushed commits, tags.")
    console.aside(f"Anyone can replay it with `tfci repro {shlex.quote(file.name)}`.")
    console.json({"id": record.id, "file": str(file.resolve()), "size": written})
    return 0
