"""Refusing an Original whose words could act as git's options or lead out of tfci's folders."""

import re
from datetime import date
from pathlib import PurePosixPath

from tfci.model.configured import RELEASE_CHANNEL, VARIABLE_NAME
from tfci.model.paths import has_stars_in_a_name, stays_within
from tfci.model.plan import BASE_REF, BAZEL_VERSION, GIT_OBJECT_ID, Source
from tfci.model.record import RUN_ID, Record
from tfci.replay.original import Original
from tfci.toolchain.lock import check_package
from tfci.util.errors import UsageError

_TEXT = r"[^\0]*"  # what a process can be given
_IMAGE_PIN = r"([\w][\w.:/-]*@)?sha256:[0-9a-f]{64}"


def check_original(original: Original, name: str) -> None:
    recipe = original.recipe
    try:
        _check_names("root", recipe.root)
        _match(_TEXT, "job or env", recipe.job, *(recipe.envs or ()))
        _match(RUN_ID, "id", recipe.id)
        _require(_is_a_day(recipe.date) or (recipe.id, recipe.date) == (None, None), "date")
        _require(recipe.id is None or recipe.job is not None, "job")
        _check_variables(recipe.overrides | recipe.passed_env)
        _check_source(recipe.source)
        for step in recipe.steps:
            _match(_TEXT, "step", step.run)
            _match(VARIABLE_NAME, "secret's name", *step.secrets)
        if recipe.sandbox:
            _match(_IMAGE_PIN, "image digest", *recipe.sandbox.pins)
            _match(r"\w+(/\w+){1,2}", "platform", recipe.sandbox.platform)
        if recipe.release:
            _match(RELEASE_CHANNEL, "channel", recipe.release.channel)
            _match(r"\d[\w.!+]*", "version", recipe.release.version)
        _check_names("input", *(name for i in recipe.inputs for name in (i.job, i.name)))
        _match(BASE_REF, "ref", *recipe.refs)
        _match(GIT_OBJECT_ID, "git id", *recipe.refs.values())
        _match(BAZEL_VERSION, "Bazel version", recipe.bazel_version)
        narrowings = (*recipe.only, *recipe.failed_only)
        _match(r"[a-z]+", "Bazel command", *(each.command for each in narrowings))
        _match(r"[^\0\r\n]+", "Bazel target", *(p for each in narrowings for p in each.patterns))
        if original.record:
            _check_record(original.record)
    except ValueError as problem:
        raise UsageError(
            f"cannot use {name}: {problem}", "it is damaged or was tampered with; get it again."
        ) from None


def _check_record(record: Record) -> None:
    _require(bool(record.steps), "list of steps")
    _check_variables(record.variables)
    _check_source(record.source)
    _match(_TEXT, "step", *(step.run for step in record.steps))
    _check_names("artifact", *(artifact.name for artifact in (*record.artifacts, *record.reports)))
    for glob in (*record.artifact_globs, *record.report_globs):
        path = PurePosixPath(glob)
        is_valid = bool(path.parts) and not has_stars_in_a_name(path)
        _require(is_valid and stays_within(glob), "artifact glob")
    for package in record.toolchain.packages if record.toolchain else ():
        check_package(package)


def _check_variables(variables: dict[str, str]) -> None:
    _match(VARIABLE_NAME, "variable's name", *variables)
    _match(_TEXT, "value", *variables.values())


def _check_source(source: Source) -> None:
    for each in source.with_submodules():
        _match(GIT_OBJECT_ID, "git id", each.commit, each.tree, each.commit_tree, *each.parents)
        _match(r"(?!\w+::)[^-\0\n][^\0\n]*", "remote", each.remote)
        _match(r"(?!.*\.\.)[^\0\s~^:?*\[\\]+", "branch", each.branch)
        paths = [item.path for item in each.submodules] + [item.path for item in each.changes]
        _check_names("path", *paths)


def _check_names(what: str, *paths: str) -> None:
    _match(_TEXT, what, *paths)
    _require(all(map(stays_within, paths)), what)


def _is_a_day(text: str | None) -> bool:
    try:
        return date.fromisoformat(text or "").isoformat() == text
    except ValueError:
        return False


def _match(pattern: str, what: str, *values: str | None) -> None:
    _require(all(value is None or re.fullmatch(pattern, value) for value in values), what)


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"it has an invalid {what}")
