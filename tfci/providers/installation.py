"""How a worker gets tfci, if the project does not say."""

import json
import re
import shlex
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tfci import __version__
from tfci.config.workflows import Workflows
from tfci.source.git import Repository
from tfci.source.status import remote_of
from tfci.store.download import shown
from tfci.util.errors import TfciError

# It ends the one line that depends on who wrote the file.
MARK = "# the tfci that wrote this file"
NOT_INSTALLED = "set `setup` under `workflows` in ci/jobs.yaml to a command that installs tfci"


def needs_installing(settings: Workflows) -> bool:
    return not settings.setup and settings.command == Workflows().command


def setup_script(settings: Workflows, installer: str) -> str:
    """`installer` is a command that takes a requirement. A worker may have tfci already."""
    if not needs_installing(settings):
        return settings.setup
    source = own_source()
    action = f"{installer} {shlex.quote(source)} ||" if source else f"echo '{NOT_INSTALLED}' >&2;"
    return f"if ! command -v tfci; then\n  {action} exit 125 {MARK}\nfi\n"


@cache  # each job of a workflow asks
def own_source() -> str | None:
    """A requirement for this very tfci, unless it came from a place that only this machine has."""
    with suppress(metadata.PackageNotFoundError, TfciError, ValueError, KeyError):
        own = metadata.distribution("tfci")
        if (record := own.read_text("direct_url.json")) is None:
            return f"tfci=={__version__}" if own.read_text("INSTALLER") else None
        origin = json.loads(record)
        url, commit = origin["url"], origin.get("vcs_info", {}).get("commit_id")
        if "dir_info" in origin:
            url, commit = _clone_at(Path(unquote(urlsplit(url).path)))
        if re.match("https?://", url):
            return f"git+{shown(url)}@{commit}" if commit else shown(url)
    return None


def _clone_at(folder: Path) -> tuple[str, str]:
    """Its remote and its commit, if that was pushed."""
    clone = Repository.containing(folder) if folder.is_dir() else None
    if clone is None or clone.top != folder or not clone.git("branch", "-r", "--contains", "HEAD"):
        return "", ""
    return remote_of(clone) or "", clone.git("rev-parse", "HEAD").strip()
