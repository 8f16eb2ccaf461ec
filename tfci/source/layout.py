"""Finding how a checkout's files differ from a plain checkout of their tree."""

import os
import stat
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from tfci.model.git_state import Layout
from tfci.model.plan import Source
from tfci.source.git import Repository
from tfci.source.scratch import ScratchObjects
from tfci.source.status import Status
from tfci.util import files

MAX_EXCEPTIONS = 10_000
MAX_WITHOUT_A_SAMPLE, _SAMPLE = 10_000, 1000  # files


class ExtraFiles(Struct, frozen=True):
    """What is in a checkout, and not in its source."""

    ignored: list[Path] = []
    empty_folders: list[Path] = []
    filtered: list[Path] = []


def read_layout(
    source: Source, status: Status, objects: ScratchObjects, extras: ExtraFiles
) -> Layout:
    """It adds to `extras`."""
    repository, settings = objects.repository, dict(status.settings())
    top, changed = repository.top, [each.path for each in source.changes]
    tracked = [each[2:] for each in status.listing().split("\0")[:-1]]
    folders = _scan_folders(top, (*tracked, *changed), extras)
    executable = None
    if not _is_true(settings.get("core.filemode", "true")):
        executable = {n for n, it in objects.entries(source.tree).items() if it.mode == "100755"}
    layout = _with_modes(Layout(), _files_for_modes(top, tracked, changed), folders, executable)
    layout = _with_sparseness(layout, repository, settings, tracked, status.skipped)
    if (
        ".gitattributes\0" in status.listing()
        or any(path.endswith(".gitattributes") for path in changed)
        or (repository.common_dir / "info/attributes").exists()
        or not {"core.autocrlf", "core.eol", "core.attributesfile"}.isdisjoint(settings)
    ):
        from tfci.source.conversions import Conversions

        conversions = Conversions(objects, source)
        layout = conversions.added_to(layout, _plain_files(top, (*tracked, *changed)))
        extras.filtered.extend(top / name for name in conversions.filtered)
    return cut_to(layout, MAX_EXCEPTIONS)


def _scan_folders(top: Path, known: Iterable[str], extras: ExtraFiles) -> dict[str, int]:
    """Returns the mode of each that holds a known path. What else is in them goes to `extras`."""
    contents: defaultdict[str, set[str]] = defaultdict(set)
    for path in known:
        folder, _, name = path.rpartition("/")
        contents[folder].add(name)
    children: defaultdict[str, set[str]] = defaultdict(set)
    for folder in list(contents):
        while folder:
            parent, _, name = folder.rpartition("/")
            contents[parent].add(name)
            children[parent].add(folder)
            folder = parent
    modes, waiting = {}, [""]
    while waiting:
        folder = waiting.pop()
        path = f"{top}/{folder}"
        with suppress(FileNotFoundError, PermissionError):  # a step of another run may be at work
            if not stat.S_ISDIR(mode := os.lstat(path).st_mode):
                continue
            modes[folder or "."] = mode
            for name in {*os.listdir(path)} - contents[folder] - {".git"}:  # noqa: PTH208 (quicker)
                if not _leads_to_a_slot(extra := Path(path, name)):
                    (extras.empty_folders if _is_empty(extra) else extras.ignored).append(extra)
        waiting += children.get(folder, ())
    return modes


def _plain_files(top: Path, names: Iterable[str]) -> dict[str, os.stat_result]:
    found = ((name, files.status_if_any(f"{top}/{name}")) for name in names)
    return {name: it for name, it in found if it and stat.S_ISREG(it.st_mode)}


def _files_for_modes(
    top: Path, tracked: Sequence[str], changed: Iterable[str]
) -> dict[str, os.stat_result]:
    """Of very many, a sample will do if its modes agree. All of them would double a run's time."""
    if len(tracked) > MAX_WITHOUT_A_SAMPLE:
        sample = _plain_files(top, tracked[:: len(tracked) // _SAMPLE])
        if len({each.st_mode & 0o666 for each in sample.values()}) == 1:
            return sample | _plain_files(top, changed)
    return _plain_files(top, (*tracked, *changed))


def _leads_to_a_slot(path: Path) -> bool:
    """As Bazel's links do, which each build makes again."""
    return path.is_symlink() and "/tfci/slots/" in str(path.readlink())


def _is_empty(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir() and not any(it[2] for it in os.walk(path))


def _with_modes(
    layout: Layout,
    present: Mapping[str, os.stat_result],
    folders: Mapping[str, int],
    executable: Collection[str] | None,
) -> Layout:
    """`executable` is given if the tree does not follow the files in that."""
    usual = Counter(each.st_mode & 0o666 for each in present.values()).most_common(1)
    mode = usual[0][0] | 0o600 if usual else 0o644
    umask = 0o777 & ~(mode | (mode & 0o444) >> 2)
    plain, open_ = 0o666 & ~umask, 0o777 & ~umask

    def exceptions() -> Iterator[tuple[str, int]]:
        for name, status in present.items():
            runs = status.st_mode & stat.S_IXUSR if executable is None else name in executable
            if status.st_mode & 0o777 != (open_ if runs else plain):
                yield name, status.st_mode & 0o777
        for name, its_mode in folders.items():
            if its_mode & 0o3777 != open_:
                yield name, its_mode & 0o3777

    return replace(layout, umask=umask, modes=tuple(sorted(exceptions())))


def _with_sparseness(
    layout: Layout,
    repository: Repository,
    settings: Mapping[str, str],
    tracked: Collection[str],
    skipped: Collection[str],
) -> Layout:
    """`skipped` are the files that are missing, and that git was told not to miss."""
    if not skipped:
        return layout
    file = repository.git_dir / "info/sparse-checkout"
    patterns = files.text_if_any(file).splitlines()
    if patterns and _is_true(settings.get("core.sparsecheckout")):
        cone = _is_true(settings.get("core.sparsecheckoutcone"))
        ask = ("ls-files", "-z", "--cached", "--ignored", f"--exclude-from={file}")
        matching = repository.git(*ask).split("\0")
        present = tuple(sorted({*tracked} - {*skipped, *matching}))
        return replace(layout, sparse=tuple(patterns), cone=cone, present=present)
    return replace(layout, absent=tuple(sorted(skipped)))


def _is_true(setting: str | None) -> bool:
    return (setting or "").lower() in ("true", "yes", "on", "1")


def cut_to(layout: Layout, most: int) -> Layout:
    """Without each list of exceptions that is longer."""
    long = [name for name, it in asdict(layout).items() if isinstance(it, tuple) and len(it) > most]
    emptied = {name: getattr(Layout(), name) for name in long}
    return replace(layout, **emptied, is_partial=True) if long else layout
