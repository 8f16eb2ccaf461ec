"""What the steps downloaded: packages, other repositories, and plain files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from tfci.config import settings
from tfci.inputs import download_subjects as subjects
from tfci.inputs.checks import match, require
from tfci.inputs.difference import Difference
from tfci.inputs.download_subjects import Sides, Subject
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import InputKind, Scope, Values
from tfci.model import phrases
from tfci.model.downloads import Answer, Recording, contents_hash, package_files, packages_of
from tfci.model.plan import GIT_OBJECT_ID, Plan
from tfci.model.recipe import Recipe
from tfci.model.record import Record, parse_time
from tfci.source.git import Repository

_ALL = "the recorded downloads"
_PAGES = "the index pages of packages that kept their versions"
_UNNAMED = "its server gave other answers, though the job took the same from them"
_URL = r"https?://[^\0-\x20\x7f]+"
_MOST_DETAILS = 200


class DownloadsKind(InputKind):
    fields = ("recording",)
    scopes = {"": "worker"}

    def values(self, plan: Plan) -> Values:
        return {"downloads": contents_hash(_answers(plan)) if _answers(plan) else None}

    def unverifiable(self, record: Record) -> Iterator[tuple[Scope, str]]:
        if _answers(record):
            yield "worker", "what it downloaded may have changed since"

    def differences(self, a: Record, b: Record, git: Repository | None) -> Iterator[Difference]:
        # What one of them got is not known. A run that is killed never writes its answers down.
        unwritten = (r.status in ("running", "interrupted") and not _answers(r) for r in (a, b))
        if not (a.recording and b.recording) or any(unwritten):
            return
        for subject, sides in subjects.side_by_side(_answers(a), _answers(b)).items():
            if subject.kind == "package":
                yield from (Difference("package", *it) for it in subjects.changed_packages(sides))
            elif cause := _cause(subject, sides):
                yield Difference(
                    subject.kind, subject.name, cause.good, cause.bad, details=cause.details
                )

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        if bool(_answers(good)) != bool(_answers(bad)) and not _are_both_recorded(good, bad):
            a, b = ("recorded" if _answers(each) else "today's" for each in (good, bad))
            cause = Cause(kind="download", name=_ALL, good=a, bad=b)
            yield Factor(cause, variables=(settings.RECORD_DOWNLOADS.name,))
        else:
            taken_by_bad = packages_of(_answers(bad))
            for cause in _causes(good, bad):
                its = (
                    p
                    for p in taken_by_bad
                    if (p.ecosystem, p.name) == (cause.ecosystem, cause.name)
                )
                yield Factor(cause, offers=tuple(its))

    def take(self, plan: Plan, good: Plan, bad: Plan, taken: Sequence[Factor]) -> Plan:
        """A trial also has the answers to what only one of the runs asked for."""
        if not (good.recording and bad.recording and _are_both_recorded(good, bad)):
            is_bad = taken or _is_switched_as_in(plan, bad, good)
            return replace(plan, recording=(bad if is_bad else good).recording)
        causes = _causes(good, bad)
        as_in_bad = {subject for each in taken for subject in causes[each.cause]}
        answers: list[Answer] = []
        for subject, sides in subjects.side_by_side(_answers(good), _answers(bad)).items():
            first, second = (sides.b, sides.a) if subject in as_in_bad else (sides.a, sides.b)
            keys = {each.key for each in first}
            answers += [*first, *(each for each in second if each.key not in keys)]
        return replace(plan, recording=replace(good.recording, answers=tuple(answers)))

    def to_recipe(self, plan: Plan) -> dict[str, Any]:
        started = plan.started if isinstance(plan, Record) else None
        if not (recording := plan.recording):
            return {"started": started}
        digest = contents_hash(recording.answers) if recording.answers else None
        bare = replace(recording, mode="live", answers=())
        return {"started": started, "recording": bare, "downloads_hash": digest}

    def check(self, recipe: Recipe, record: Record | None) -> None:
        times = (recipe.started, recipe.recording.as_of if recipe.recording else None)
        for time in filter(None, times):
            parse_time(time)
        require(not (recipe.recording and recipe.recording.answers), "recording")
        for each in _answers(record) if record else ():
            match(_URL, "download", each.url, each.repository)
            match(r"[0-9a-f]{64}", "download", each.sha256)
            match(GIT_OBJECT_ID, "git id", *each.tips.values())
            match(r"[\w-]+", "header of a download", *each.headers)
            match(r"[^\0\r\n]*", "header of a download", *each.headers.values())
            require(0 <= each.status < 1000 and each.size >= 0, "download")

    def rows(self, plan: Plan) -> Iterator[tuple[str, str]]:
        if (recording := plan.recording) and not isinstance(plan, Record):  # its outcome has them
            is_plain = recording == Recording()
            yield "downloads", "to be recorded" if is_plain else phrases.downloads(recording)

    def parameters(self, record: Record) -> Mapping[str, object]:
        return {}

    def dependencies(self, record: Record) -> Iterator[dict[str, object]]:
        packages = {answer.url: package for package, answer in package_files(_answers(record))}
        of_git = {each.url for each in _answers(record) if each.repository}
        for each in record.repositories:
            yield {"uri": f"git+{each.url}", "digest": {"gitCommit": each.commit}}
        for file in (each for each in record.downloads if each.url not in of_git):
            found: dict[str, object] = {"uri": file.url, "digest": {"sha256": file.sha256}}
            if package := packages.get(file.url):
                about = {"ecosystem": package.ecosystem, "version": package.version}
                found |= {"name": package.name, "annotations": about}
            yield found


def _answers(plan: Plan) -> tuple[Answer, ...]:
    return plan.recording.answers if plan.recording else ()


def _are_both_recorded(*plans: Plan) -> bool:
    return all(
        each.recording and (_answers(each) or each.recording.mode != "live") for each in plans
    )


def _is_switched_as_in(plan: Plan, one: Plan, other: Plan) -> bool:
    own, first, second = (settings.RECORD_DOWNLOADS.is_on(p.variables) for p in (plan, one, other))
    return own == first != second


def _causes(good: Plan, bad: Plan) -> dict[Cause, list[Subject]]:
    """Indexes gain files all the time, so the pages that changed nothing count as one."""
    causes: dict[Cause, list[Subject]] = {}
    pages = []
    for subject, sides in subjects.side_by_side(_answers(good), _answers(bad)).items():
        if not sides.conflict:
            continue
        if cause := _cause(subject, sides):
            causes[cause] = [subject]
        elif subject.kind == "package":
            pages.append(subject)
        else:
            causes[Cause(kind=subject.kind, name=subject.name, details=(_UNNAMED,))] = [subject]
    if len(pages) == 1 and pages[0].name:
        causes[Cause(kind="package", name=pages[0].name, details=(_UNNAMED,))] = pages
    elif pages:
        names = tuple(each.name or f"all of {each.ecosystem}" for each in pages)
        causes[Cause(kind="download", name=_PAGES, details=names)] = pages
    return causes


def _cause(subject: Subject, sides: Sides) -> Cause | None:
    """None if the job took the same in both."""
    if subject.kind == "download":
        a, b = subjects.content(sides.a), subjects.content(sides.b)
        return Cause(kind="download", name=subject.name, good=a, bad=b) if a != b else None
    if subject.kind == "repository":
        if not (moved := subjects.moved_refs(sides)):
            return None
        # A job that asks for a commit by its id has that in place of a ref.
        named = [each for each in moved if not re.fullmatch(GIT_OBJECT_ID, each[0])]
        a, b = (next(filter(None, (each[n] for each in moved)), None) for n in (1, 2))
        return Cause(kind="repository", name=subject.name, good=a, bad=b, details=_listed(named))
    changed = list(subjects.changed_packages(sides))
    if len(changed) == 1:
        name, a, b = changed[0]
        return Cause(kind="package", name=name, good=a, bad=b, ecosystem=subject.ecosystem)
    name = f"the index of {subject.ecosystem} packages"
    return Cause(kind="download", name=name, details=_listed(changed)) if changed else None


def _listed(changes: Sequence[tuple[str, str | None, str | None]]) -> tuple[str, ...]:
    return tuple(f"{n}: {a or 'none'} -> {b or 'none'}" for n, a, b in changes[:_MOST_DETAILS])
