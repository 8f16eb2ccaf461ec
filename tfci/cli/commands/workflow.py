"""tfci workflow"""

from msgspec.structs import replace

from tfci.cli.invocation import Invocation
from tfci.config.project import JOBS_FILE
from tfci.providers.github import workflows
from tfci.providers.github.dashboard_job import DEPLOY
from tfci.util import files
from tfci.util.errors import UsageError


def execute(invocation: Invocation) -> int:
    console, options, workspace = invocation.console, invocation.options, invocation.workspace
    if options.service != "github":
        raise UsageError(f"unknown CI service '{options.service}'", "tfci knows github.")
    if not workspace.jobs.matrices:
        raise UsageError(f"{JOBS_FILE} has no matrix", "a workflow runs one: add it to `matrices`.")
    if invocation.repository and invocation.repository.top != workspace.project.root:
        raise UsageError(
            "GitHub reads workflows only at the top of a repository, and this project is below it",
            f"move {JOBS_FILE} to {invocation.repository.top}.",
        )
    # The files must not depend on who writes them.
    caller = {
        name: value for name, value in workspace.caller.items() if not name.startswith("TFCI")
    }
    wanted = workflows.workflows(replace(workspace, caller=caller))
    folder = workspace.project.root / workflows.FOLDER
    present = {path.name: files.text_if_any(path) for path in sorted(folder.glob("tfci-*.yml"))}
    ours = {name for name, text in present.items() if text.startswith(workflows.HEADER)}
    if taken := min(wanted.keys() & present.keys() - ours, default=None):
        raise UsageError(f"tfci did not write {workflows.FOLDER}/{taken}", "rename that file.")

    stale = sorted(name for name in {*wanted, *ours} if wanted.get(name) != present.get(name))
    for name in stale if not options.check else ():
        if name in wanted:
            folder.mkdir(parents=True, exist_ok=True)
            files.write_atomically(folder / name, wanted[name])
        else:
            (folder / name).unlink()
    changes = dict.fromkeys(wanted, "unchanged")
    for name in stale:
        changes[name] = "stale" if options.check else "written" if name in wanted else "removed"
    console.out.table([(change, f"{workflows.FOLDER}/{name}") for name, change in changes.items()])
    if any(DEPLOY in wanted[name] and DEPLOY not in present.get(name, "") for name in wanted):
        console.notice(
            "the dashboard, with its logs, becomes this repository's GitHub Pages site. "
            "`pages: false` under `workflows` keeps it as an artifact only."
        )
    if stale and options.check:
        console.problem("the workflows do not match the matrices", "run `tfci workflow github`.")
    listed = [
        {"file": f"{workflows.FOLDER}/{name}", "change": word} for name, word in changes.items()
    ]
    console.json({"workflows": listed})
    return 1 if stale and options.check else 0
