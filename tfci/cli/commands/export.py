"""tfci export"""

import shlex
from pathlib import Path

from tfci.cli.invocation import Invocation
from tfci.model import phrases
from tfci.source.packs import pack_reader
from tfci.store.bundle import write_bundle
from tfci.util.errors import UsageError


def execute(invocation: Invocation) -> int:
    console, options = invocation.console, invocation.options
    original, record = invocation.recorded(options.run)
    destination = Path(options.output or ".")
    if destination.is_dir() or str(options.output).endswith("/"):
        destination /= f"tfci-{record.id}.zip"
    elif destination.exists() and not destination.is_file():
        raise UsageError(f"-o: {destination} is not a plain file", "give a file's name.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with pack_reader() as reader:
        gathered = reader.gather(record.source, original.packs())
        write_bundle(record, original.folder, gathered, destination, artifacts=options.artifacts)

    if record.source.changes and not gathered:
        console.warning("the run's uncommitted changes are not at hand, so the bundle lacks them.")
    size = destination.stat().st_size
    console.out.line(f"wrote {destination} ({phrases.size(size)}): {phrases.headline(record)}")
    if gathered:
        console.aside("It has the run's uncommitted changes and unpushed commits.")
    console.aside(f"Anyone can replay it with `tfci repro {shlex.quote(destination.name)}`.")
    console.json({"id": record.id, "file": str(destination.resolve()), "size": size})
    return 0
