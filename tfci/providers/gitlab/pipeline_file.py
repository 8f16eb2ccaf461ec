"""The jobs of .gitlab-ci.yml at a commit, with includes, `extends` and defaults worked in."""

import re
from collections.abc import Iterator
from itertools import islice, product

from msgspec import Struct

from tfci.model.imported import unknown_value
from tfci.providers.commit_files import CommitFiles, Reference, Yaml, listed, mapping, text
from tfci.providers.gitlab.log import MAX_COMMANDS

FILE = ".gitlab-ci.yml"
# GitLab's own limits.
_MOST_INCLUDES, _MOST_PARALLEL, _DEEPEST = 150, 200, 11
_MOST_VALUES = 1_000_000  # that aliases and references may stand for
_DEFAULTS = ("image", "services", "before_script", "after_script", "cache", "timeout")
_NOT_JOBS = ("default", "include", "stages", "variables", "workflow", *_DEFAULTS)


class Definition(Struct, frozen=True):
    name: str
    keys: Yaml
    variables: Yaml  # as they are written
    unmatched: tuple[str, ...]

    def commands(self, *scripts: str) -> list[str]:
        found = (text(each) for name in scripts for each in flat(self.keys.get(name)))
        return [each.strip() for each in islice(found, MAX_COMMANDS) if each.strip()]


def flat(value: object) -> Iterator[object]:
    for each in listed(value):
        yield from flat(each) if isinstance(each, list) else [each]


def definitions(files: CommitFiles) -> list[Definition]:
    """Empty if the file is so tangled that GitLab would have refused it."""
    try:
        return list(_Pipeline(files).jobs())
    except RecursionError:
        return []


class _Pipeline:
    def __init__(self, files: CommitFiles) -> None:
        self._files, self._read, self._room = files, {FILE}, _MOST_VALUES
        self._unmatched: list[str] = []
        self._top = self._with_includes(files.document(FILE))

    def _spend(self) -> None:
        self._room -= 1
        if self._room < 0:
            raise RecursionError

    def _merged(self, base: Yaml, own: Yaml) -> Yaml:
        self._spend()
        both = [n for n in own if isinstance(own[n], dict) and isinstance(base.get(n), dict)]
        return base | own | {n: self._merged(mapping(base[n]), mapping(own[n])) for n in both}

    def _with_includes(self, document: Yaml) -> Yaml:
        whole: Yaml = {}
        for each in listed(document.get("include")):
            path = text(mapping(each).get("local") or each).lstrip("/")
            if not path or "://" in path or "$" in path:
                what = path or " ".join(map(text, mapping(each).values())).strip()
                self._unmatched.append(f"what {FILE} includes from {what}")
                continue
            for name in self._matching(path):
                if name not in self._read and len(self._read) <= _MOST_INCLUDES:
                    self._read.add(name)
                    whole = self._merged(whole, self._with_includes(self._files.document(name)))
        return self._merged(whole, document)

    def _matching(self, path: str) -> list[str]:
        if "*" not in path or path.count("*") > 6:
            return [path]
        pattern = re.escape(path).replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
        return [name for name in self._files.names() if re.fullmatch(pattern, name)]

    def _extended(self, name: str, depth: int = 0) -> Yaml:
        own, whole = mapping(self._top.get(name)), dict[str, object]()
        for parent in listed(own.get("extends")) if depth < _DEEPEST else ():
            whole = self._merged(whole, self._extended(text(parent), depth + 1))
        return self._merged(whole, own)

    def _resolved(self, value: object) -> object:
        self._spend()
        if isinstance(value, Reference) and value:
            found: object = self._extended(text(value[0])) or self._top.get(text(value[0]))
            for key in value[1:]:
                found = mapping(found).get(text(key))
            return self._resolved(found)
        if isinstance(value, dict):
            return {key: self._resolved(each) for key, each in value.items()}
        return [self._resolved(each) for each in value] if isinstance(value, list) else value

    def jobs(self) -> Iterator[Definition]:
        top = self._top
        defaults = {n: top[n] for n in _DEFAULTS if n in top} | mapping(top.get("default"))
        shared = mapping(self._resolved(top.get("variables")))
        for name in (n for n in top if n not in _NOT_JOBS and not n.startswith(".")):
            own = {key: v for key, v in self._extended(name).items() if v is not None}
            inherit = mapping(own.get("inherit"))
            keys = mapping(self._resolved(_inherited(defaults, inherit.get("default")) | own))
            variables = _inherited(shared, inherit.get("variables")) | mapping(
                keys.get("variables")
            )
            rules = flat(
                [keys.get("rules"), self._resolved(mapping(top.get("workflow")).get("rules"))]
            )
            by_rules = {n for rule in rules for n in mapping(mapping(rule).get("variables"))}
            unmatched = [unknown_value(n, "which a rule may have set") for n in sorted(by_rules)]
            for full_name, more in _parallel(name, keys.get("parallel")):
                yield Definition(full_name, keys, variables | more, (*self._unmatched, *unmatched))


def _inherited(offered: Yaml, wanted: object) -> Yaml:
    if isinstance(wanted, list):
        return {name: value for name, value in offered.items() if name in wanted}
    return {} if text(wanted).lower() == "false" else offered


def _parallel(name: str, parallel: object) -> list[tuple[str, Yaml]]:
    """Each job that it makes, with the variables that tell it from the others."""
    cells = (
        dict(zip(axes, values, strict=True))
        for axes in map(mapping, flat(mapping(parallel).get("matrix")))
        for values in product(*([*map(text, flat(each))] for each in axes.values()))
    )
    jobs = [(f"{name}: [{', '.join(c.values())}]", c) for c in islice(cells, _MOST_PARALLEL)]
    if re.fullmatch(r"\d{1,3}", count := text(parallel)):
        jobs = [(f"{name} {number + 1}/{count}", {}) for number in range(int(count))]
    return [
        (each, {**values, "CI_NODE_INDEX": str(number + 1), "CI_NODE_TOTAL": str(len(jobs))})
        for number, (each, values) in enumerate(jobs)
    ] or [(name, {"CI_NODE_TOTAL": "1"})]
