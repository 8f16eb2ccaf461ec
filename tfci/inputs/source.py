"""The source: a commit, with uncommitted changes and submodules."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from tfci.inputs.checks import check_paths, match
from tfci.inputs.difference import Difference
from tfci.inputs.factor import Factor
from tfci.inputs.kind import InputKind, Scope, Values
from tfci.inputs.source_diff import source_differences
from tfci.model import phrases
from tfci.model.git_state import REMOTE_URL
from tfci.model.plan import GIT_OBJECT_ID, Plan, Source
from tfci.model.recipe import Recipe
from tfci.model.record import Drift, Record
from tfci.source.git import Repository

_MOST_CHANGES_IN_A_LINE = 3


class SourceKind(InputKind):
    fields = ("source", "root")
    scopes = {"^(commit|branch)$": "occasion"}

    def values(self, plan: Plan) -> Values:
        source = plan.source
        files = {"files": source.tree, "submodules": str(source.state[1:])}
        return {"commit": source.commit, "branch": source.branch, "root": plan.root, **files}

    def unrecorded(self, plan: Plan) -> Iterator[str]:
        for each in plan.source.with_submodules():
            if paths := [change.path for change in each.changes if change.omitted]:
                yield f"the record left out changes to {phrases.first_few(paths)}"
        if (drift := _drift(plan)) and (drift.head or drift.edited):
            yield phrases.source_changed(drift)

    def unverifiable(self, record: Record) -> Iterator[tuple[Scope, str]]:
        yield from (("job", text) for text in self.unrecorded(record))
        if record.source.tree is None:
            yield "job", "the project is not in git"
        if record.changed_during_run:  # a step may have read the new files
            yield "occasion", phrases.source_changed(record.changed_during_run)

    def differences(self, a: Record, b: Record, git: Repository | None) -> Iterator[Difference]:
        yield from source_differences(a.source, b.source, git)
        if a.root != b.root:
            yield Difference("source", "the project's folder", a.root, b.root)

    def factors(self, good: Plan, bad: Plan) -> Iterable[Factor]:
        return ()  # commits and patches take a clone, so search/two_runs.py makes those

    def to_recipe(self, plan: Plan) -> dict[str, Any]:
        return {"source": _brief(plan.source), "root": plan.root}

    def check(self, recipe: Recipe, record: Record | None) -> None:
        check_paths("root", recipe.root)
        for each in (record or recipe).source.with_submodules():
            match(GIT_OBJECT_ID, "git id", each.commit, each.tree, each.commit_tree, *each.parents)
            match(REMOTE_URL, "remote", each.remote)
            match(r"(?!.*\.\.)[^\0\s~^:?*\[\\]+", "branch", each.branch)
            check_paths("path", *(s.path for s in each.submodules), *(c.path for c in each.changes))

    def rows(self, plan: Plan) -> Iterator[tuple[str, str]]:
        yield "source", phrases.source(plan.source)
        if drift := _drift(plan):
            yield "meanwhile", phrases.drift(drift)
        for each in plan.source.with_submodules() if plan.replay else ():
            yield from [("remote", each.remote)] if each.remote else []

    def parameters(self, record: Record) -> Mapping[str, object]:
        drift = record.changed_during_run
        return {"root": record.root} | ({"sourceChangedDuringRun": drift} if drift else {})

    def dependencies(self, record: Record) -> Iterator[dict[str, object]]:
        for source in record.source.with_submodules():
            ids = {"gitCommit": source.commit, "gitTree": source.tree}
            if digest := {kind: name for kind, name in ids.items() if name}:
                where = {"uri": f"git+{source.remote}"} if source.remote else {}
                yield {"name": "source", **where, "digest": digest}


def _drift(plan: Plan) -> Drift | None:
    return plan.changed_during_run if isinstance(plan, Record) else None


def _brief(source: Source) -> Source:
    tracked_first = sorted(source.changes, key=lambda change: change.kind == "untracked")
    return replace(
        source,
        subject=None,
        changes=tuple(tracked_first[:_MOST_CHANGES_IN_A_LINE]),
        submodules=tuple(replace(each, source=_brief(each.source)) for each in source.submodules),
    )
