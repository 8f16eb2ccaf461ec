"""Publishing from the command line: at the end of a matrix, and what is said of it."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfci.cli.console import Console
from tfci.cli.invocation import Invocation
from tfci.cli.views import runs
from tfci.config.matrix import Cell
from tfci.jobs.matrix_run import MatrixRun
from tfci.release import contents
from tfci.util.errors import TfciError, as_tfci_error

if TYPE_CHECKING:  # it loads twine
    from tfci.release.publish import Publication, Publisher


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


def publisher_of_matrix(invocation: Invocation, matrix_run: MatrixRun) -> "Publisher | None":
    """None if this command only stages. It is made first, so that a mistake wastes no build."""
    options = invocation.options
    if not matrix_run.release or options.shard or options.no_publish or options.dry_run:
        return None
    from tfci.release.publish import Publisher, is_on

    if not is_on(matrix_run.config):
        return None
    publisher = Publisher(
        matrix_run.site, matrix_run.config, matrix_run.release, invocation.reporter
    )
    publisher.refuse_if_taken(matrix_run.source.commit)
    return publisher


def publish_matrix(
    invocation: Invocation,
    matrix_run: MatrixRun,
    publisher: "Publisher",
    cells: Sequence[Cell],
    document: dict[str, object],
) -> int:
    """Adds to the document, and returns the exit code."""
    console, options = invocation.console, invocation.options
    assert matrix_run.release
    try:
        found = contents.of_matrix(matrix_run, matrix_run.release, cells)
        if found.lacking and not options.partial and (options.only or options.runner):
            console.notice(
                f"nothing is published: {len(found.lacking)} other required cell(s) have yet to "
                "pass. --resume --partial publishes the chosen cells as the whole release."
            )
            return 0
        found.refuse_if_lacking(f"run `tfci matrix {shlex.quote(options.name)} --resume`.")
        document["published"] = publication = publisher.publish(found)
    except (TfciError, OSError) as raised:
        error = as_tfci_error(raised)
        console.problem(error.message, error.hint)
        document["status"] = "failed" if error.exit_code == 1 else "error"
        document.update(console.error_document(error.message, error.hint))
        return error.exit_code
    print_publication(console, publication)
    return 0
