"""Writing a CI service's YAML, and keeping tfci's own files up to date."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from tfci.providers import installation
from tfci.providers.commit_files import Yaml
from tfci.session import Session
from tfci.util import files
from tfci.util.errors import UsageError

_INSTALLING = re.compile(rf".*{re.escape(installation.MARK)}")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def header_of(service: str) -> str:
    return (
        f"# Written by `tfci workflow {service}` from ci/jobs.yaml. "
        "Change that, and not this file.\n"
    )


def update(
    session: Session,
    service: str,
    documents: Mapping[str, Yaml],
    earlier: Iterable[str],
    *,
    check: bool,
) -> dict[str, str]:
    """Returns what became of each file. Of the `earlier` ones, tfci's own are removed."""
    top, header = session.checkout.top, header_of(service)
    wanted = {
        name: header + yaml.dump(each, None, _Dumper, width=1000, sort_keys=False)
        for name, each in documents.items()
    }
    present = {n: files.text_if_any(top / n) for n in {*wanted, *earlier} if (top / n).exists()}
    ours = {name for name, text in present.items() if text.startswith(header)}
    if taken := min(wanted.keys() & present.keys() - ours, default=None):
        raise UsageError(f"tfci did not write {taken}", "rename that file.")
    changes = dict.fromkeys(wanted, "unchanged")
    for name in sorted({*wanted, *ours}):
        new, old = wanted.get(name, ""), present.get(name, "")
        if check and _INSTALLING.sub("", new) != _INSTALLING.sub("", old):
            changes[name] = "stale"
        elif not check and not new:
            changes[name] = "removed"
            (top / name).unlink()
        elif not check and new != old:
            changes[name] = "written"
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            files.write_atomically(top / name, new)
    if not check and any(installation.NOT_INSTALLED in text for text in wanted.values()):
        session.reporter.warning(
            "this tfci was installed from a folder that no worker can reach, so a worker that "
            f"lacks tfci will fail. To avoid that, {installation.NOT_INSTALLED}."
        )
    return changes
