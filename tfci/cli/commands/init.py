"""tfci init"""

import os
from pathlib import Path

from tfci.cli.invocation import Invocation
from tfci.config import settings
from tfci.config.project import LOCK_FILE, Project
from tfci.init.proposal import JOB, Channel
from tfci.init.start import kinds_of, start
from tfci.toolchain.update import update_lock
from tfci.util.errors import TfciError


def execute(invocation: Invocation) -> int:
    console, here = invocation.console, Project(Path.cwd())
    # A repository can hold several projects.
    is_own = kinds_of(here) or invocation.options.kind
    project = invocation.project = here if is_own else invocation.project_if_any or here
    channel = Channel(settings.TOOLS_CHANNEL.text(os.environ), invocation.cache)
    with invocation.reporter.progress(f"Looking at {project.root}"), invocation.cache.use():
        made = start(project, invocation.options.kind, channel)

    written, kept = made.written, made.kept
    if (project.root / LOCK_FILE).exists():
        kept.append(LOCK_FILE)
    elif _lock(invocation):
        written.append(LOCK_FILE)
    for note in made.notes:
        console.notice(note)
    if kept:
        console.notice("compare the kept files with what the job needs, and run `tfci lock`.")
    if not any((folder / ".git").exists() for folder in (project.root, *project.root.parents)):
        console.notice("a replay needs a commit: run `git init`, and commit everything.")
    console.out.line(f"A {made.kind} project, in {project.root}")
    console.out.table([*(("wrote", f) for f in written), *(("kept", f) for f in kept)], indent="  ")
    console.out.line(f"Commit these, and run `tfci run {JOB}`.")
    console.json({"kind": made.kind, "root": str(project.root), "written": written, "kept": kept})
    return 0


def _lock(invocation: Invocation) -> bool:
    """Whether there was anything to lock."""
    defined = invocation.workspace.jobs
    try:
        config = invocation.compose(defined.default)
        change = update_lock(
            invocation.project,
            [(config, defined.jobs[JOB].tools), (config, ())],
            invocation.cache,
            invocation.reporter,
            upgrade=False,
            prune=False,
        )
    except TfciError as error:
        error.hint += " The other files are written, so `tfci lock` finishes this."
        raise
    return bool(change.after)
