"""What is said of a release that was published."""

import shlex
from typing import TYPE_CHECKING

from tfci.cli.console import Console
from tfci.cli.views import runs

if TYPE_CHECKING:  # it loads twine
    from tfci.release.publish import Publication


def print_publication(console: Console, done: "Publication") -> None:
    out, verb = console.out, "would send" if done.dry_run else "sent"
    for name, why in done.left_out.items():
        console.warning(f"the release goes without the optional {name}: {why}.")
    runs.heading(out, "Files")
    rows = [
        ("was there" if each.was_there else verb, each.name, (console.mask(each.to), "dim"))
        for each in done.files
    ]
    out.table(rows, "  ")
    out.line()
    if done.dry_run:
        out.line(f"{done.version} is complete, and can be published.")
        return
    out.line(("published ", "bold green"), f"{done.channel} {done.version}")
    if done.latest not in (None, done.version):
        console.notice(f"`latest` stays at {done.latest}, which is newer.")
    if done.folder and done.folder.startswith("/") and any(".whl" in f.name for f in done.files):
        folder = shlex.quote(f"{done.folder}/{done.version}")
        out.line((f"pip install --pre --find-links {folder} PACKAGE", "dim"))
