"""The variables of a GitLab job. Its log has none, so they come from the commit."""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from tfci.providers.commit_files import CommitFiles, Yaml, mapping, text

_NAMED = re.compile(r"\$(?:\$|\{(\w+)\}|(\w+))")
_LONGEST_VALUE = 100_000
_OF_ANY_SHELL = (
    r"BASH\w*|HOME|HOSTNAME|IFS|LINENO|OLDPWD|PATH|PIPESTATUS|PWD|RANDOM|SECONDS|SHELL|UID"
)
_OF_THE_COMMIT = {"TITLE": "%s", "AUTHOR": "%an <%ae>", "TIMESTAMP": "%cI", "MESSAGE": "%B"}


class Checkout(Struct, frozen=True, kw_only=True):
    folder: str
    commit: str
    ref: str  # a branch, a tag, or a merge request's whole ref
    is_tag: bool


def predefined(checkout: Checkout, files: CommitFiles | None) -> dict[str, str]:
    _, builds, *path = checkout.folder.split("/")
    known = {
        **dict.fromkeys(("CI", "GITLAB_CI", "CI_DISPOSABLE_ENVIRONMENT"), "true"),
        "CI_SERVER": "yes",
        "CI_BUILDS_DIR": f"/{builds}",
        "CI_PROJECT_DIR": checkout.folder,
        "CI_PROJECT_PATH": "/".join(path),
        "CI_PROJECT_NAMESPACE": "/".join(path[:-1]),
        "CI_PROJECT_NAME": "".join(path[-1:]),
        "CI_COMMIT_SHORT_SHA": checkout.commit[:8],
    }
    if request := re.match(r"refs/merge-requests/(\d+)/", checkout.ref):
        known |= {"CI_PIPELINE_SOURCE": "merge_request_event", "CI_MERGE_REQUEST_IID": request[1]}
    elif checkout.ref:
        known["CI_COMMIT_TAG" if checkout.is_tag else "CI_COMMIT_BRANCH"] = checkout.ref
        known["CI_COMMIT_REF_NAME"] = checkout.ref
        known["CI_COMMIT_REF_SLUG"] = re.sub("[^a-z0-9]", "-", checkout.ref.lower())[:63].strip("-")
    if files:
        form = "--format=format:" + "%x00".join(_OF_THE_COMMIT.values())
        said = files.repository.git("log", "-1", "--no-show-signature", form, files.commit, "--")
        for name, value in zip(_OF_THE_COMMIT, said.split("\0"), strict=False):
            known[f"CI_COMMIT_{name}"] = value[:_LONGEST_VALUE]
    return known


def expand(template: str, values: Mapping[str, str]) -> str:
    """As the runner does it: a name with no value gives nothing."""
    pieces = _NAMED.sub(lambda m: values.get(m[1] or m[2], "") if m[0] != "$$" else "$", template)
    return pieces[:_LONGEST_VALUE]


def values_of(written: Yaml, known: Mapping[str, str]) -> dict[str, str]:
    """Each comes after those that it names, wherever it stands."""
    values, waiting = dict(known), dict(written)

    def settle(name: str, depth: int) -> None:
        given = waiting.pop(name)
        template = _template(given)
        if text(mapping(given).get("expand")).lower() == "false":
            values[name] = template
            return
        for other in _names_in(template):
            if other in waiting and depth < 100:
                settle(other, depth + 1)
        values[name] = expand(template, values)

    while waiting:
        settle(next(iter(waiting)), 0)
    return {name: values[name] for name in written}


def _template(given: object) -> str:
    return text(mapping(given).get("value", given))


def _names_in(template: str) -> Iterator[str]:
    return filter(None, (each[1] or each[2] for each in _NAMED.finditer(template)))


def unknown_in(script: str, written: Yaml, known: Mapping[str, str]) -> list[str]:
    """Those that the project's settings, the pipeline or the image may have given the job."""
    named = re.findall(r"\$\{?([A-Z][A-Z0-9_]+)\b", script)
    named += (name for given in written.values() for name in _names_in(_template(given)))
    assigned = {a or b for a, b in re.findall(r"\b(\w+)\+?=|\b(?:for|read(?: -r)?) (\w+)", script)}
    absent = {"CI_COMMIT_TAG", "CI_COMMIT_BRANCH"}  # then they were unset in the job too
    return [
        name
        for name in dict.fromkeys(named)
        if name not in {*known, *assigned, *absent} and not re.fullmatch(_OF_ANY_SHELL, name)
    ]
