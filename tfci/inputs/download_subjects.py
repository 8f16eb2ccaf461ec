"""Two recordings side by side, by what their answers are about."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from tfci.inputs.difference import unequal
from tfci.model.downloads import Answer, RequestKey, package_files

# One index has all their packages, so a trial cannot take the packages one by one.
_WITH_ONE_INDEX = ("conda", "deb")


class Subject(NamedTuple):
    kind: Literal["package", "repository", "download"]
    name: str
    ecosystem: str = ""


def subject_of(answer: Answer) -> Subject:
    if answer.repository:
        return Subject("repository", answer.repository)
    if package := answer.package:
        name = "" if package.ecosystem in _WITH_ONE_INDEX else package.name
        return Subject("package", name, package.ecosystem)
    return Subject("download", answer.url)


class Sides(Struct, frozen=True):
    """What each of two runs got about one subject."""

    a: list[Answer] = []
    b: list[Answer] = []

    @property
    def conflict(self) -> bool:
        """Whether one request got other answers. What only one run asked for is no conflict."""
        first, second = _results(self.a), _results(self.b)
        return any(first[key] != second[key] for key in first.keys() & second.keys())


def side_by_side(a: Iterable[Answer], b: Iterable[Answer]) -> dict[Subject, Sides]:
    found: defaultdict[Subject, Sides] = defaultdict(Sides)
    for each in a:
        found[subject_of(each)].a.append(each)
    for each in b:
        found[subject_of(each)].b.append(each)
    return dict(sorted(found.items()))


def _results(answers: Iterable[Answer]) -> dict[RequestKey, set[object]]:
    results: defaultdict[RequestKey, set[object]] = defaultdict(set)
    for each in answers:
        # git packs the same objects in other ways, and a redirect's body is never read.
        is_plain = each.kind != "objects" and each.status // 100 != 3
        body = each.sha256 if is_plain else each.headers.get("location")
        results[each.key].add((each.status, body, bool(each.error)))
    return results


def versions(answers: Iterable[Answer]) -> dict[str, str]:
    """Of each package whose files were fetched."""
    found: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for package, _ in sorted(package_files(answers), key=lambda each: each[0]):
        found[package.name][package.version] = None
    return {name: ", ".join(its) for name, its in found.items()}


def changed_packages(sides: Sides) -> Iterator[tuple[str, str | None, str | None]]:
    """One that has the same version in other files is told apart by those."""
    first, second = versions(sides.a), versions(sides.b)
    files = [_files(sides.a), _files(sides.b)]
    for name, a, b in unequal(*files):
        if first.get(name) != second.get(name):
            yield name, first.get(name), second.get(name)
        else:
            yield name, *_told_apart(first[name], a or {}, b or {})


def _files(answers: Iterable[Answer]) -> dict[str, dict[str, str]]:
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for package, answer in package_files(answers):
        found[package.name][str(answer.sha256)] = answer.url.rpartition("/")[2]
    return found


def _told_apart(version: str, a: dict[str, str], b: dict[str, str]) -> tuple[str, str]:
    def described(own: dict[str, str], other: dict[str, str]) -> str:
        only = (f"{name}, sha256:{sha[:12]}" for sha, name in own.items() if sha not in other)
        return f"{version} ({'; '.join(only) or 'fewer files'})"

    return described(a, b), described(b, a)


def tips(answers: Iterable[Answer]) -> dict[str, str]:
    """A repository's commits by their refs, the default branch first."""
    found: dict[str, str] = {}
    for each in answers:
        found |= each.tips
    return found


def moved_refs(sides: Sides) -> list[tuple[str, str | None, str | None]]:
    """Those that both runs have come first."""
    found = unequal(tips(sides.a), tips(sides.b))
    return sorted(found, key=lambda each: None in each)


def content(answers: list[Answer]) -> str | None:
    """Of one URL."""
    whole = (f"sha256:{each.sha256}" for each in answers if each.is_whole_file)
    other = (
        each.error or f"HTTP {each.status} {each.headers.get('location') or each.sha256 or ''}"
        for each in answers
    )
    return ", ".join(dict.fromkeys(whole) or dict.fromkeys(map(str.strip, other))) or None
