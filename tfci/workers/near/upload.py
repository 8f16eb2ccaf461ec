"""Sending a worker what it lacks of a run's source and of its other files."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

from tfci.model.git_state import SYMBOLIC
from tfci.model.plan import Plan, Source
from tfci.model.reporter import Reporter
from tfci.source.git import Repository
from tfci.source.packs import PackReader
from tfci.source.write_refs import write_shallow
from tfci.util.fingerprint import fingerprint
from tfci.workers.frames import CHUNK
from tfci.workers.messages import PACK, Lacking, NoteSource, Offer, OfferObjects, Write
from tfci.workers.near.connection import Answer, Connection
from tfci.worktree import Worktree

_CHUNKS_UNDER_WAY = 8


def other_files(plan: Plan, worktree: Worktree, downloads: Path) -> dict[str, Path]:
    """Needed artifacts and recorded downloads, by their hashes."""
    found = {each.sha256: path for each, path in worktree.needed.items()}
    for answer in plan.recording.answers if plan.recording else ():
        paths = (folder / str(answer.sha256) for folder in (*worktree.downloads, downloads))
        if answer.sha256 and (path := next(filter(Path.is_file, paths), None)):
            found[answer.sha256] = path
    return found


class Upload:
    def __init__(self, connection: Connection, project: str, reporter: Reporter) -> None:
        self._connection, self._project, self._reporter = connection, project, reporter

    def send(self, source: Source, worktree: Worktree, others: Mapping[str, Path]) -> None:
        wanted = sorted({*_ids_in(source)})
        cuts = sorted(
            c for each in source.with_submodules() if each.refs for c in each.refs.shallow
        )
        files = {**others, **_lfs_data(source, worktree)}
        offer = Offer(self._project, str(source.tree), fingerprint(wanted, cuts), [*files])
        lacking = self._connection.ask(offer, Lacking)
        if lacking.tips is not None:
            with self._reporter.progress(f"Sending the source to {self._connection.name}"):
                tips = self._send_objects(source, worktree, wanted, {*lacking.tips})
            self._connection.send(NoteSource(self._project, offer.source, tips)).result()
        if names := sorted(files.keys() & lacking.files):
            with self._reporter.progress(
                f"Sending {len(names)} file(s) to {self._connection.name}"
            ):
                for name in names:
                    with files[name].open("rb") as file:
                        self._write(name, file)

    def _send_objects(
        self, source: Source, worktree: Worktree, wanted: list[str], theirs: set[str]
    ) -> list[str]:
        """Returns the tips: each an id, and a name for where its history was cut, if it was."""
        repositories = [*_repositories(source, worktree).values()]
        shallow = {commit for each in repositories for commit in each.shallow()}
        cut = fingerprint(sorted(shallow)) if shallow else ""
        with tempfile.TemporaryDirectory() as scratch:
            packs = _written(worktree.snapshot.packs if worktree.snapshot else {}, Path(scratch))
            objects = PackReader(Path(scratch), repositories).holding(packs, str(source.tree))
            write_shallow(objects, shallow)
            ids = sorted({*objects.whole_ids(wanted).values()})
            known = (
                it for it, _, its_cut in (t.partition(" ") for t in theirs) if its_cut in ("", cut)
            )
            lines = (*ids, *(f"^{each}" for each in objects.whole_ids(known).values()))
            ask = ("rev-list", "--objects", "--missing=allow-any", "--stdin")
            listed = objects.git(*ask, stdin="".join(f"{e}\n" for e in lines)).split("\n")[:-1]
            if theirs and listed:  # it may have them from earlier uncommitted changes
                by_id = {line.partition(" ")[0]: line for line in listed}
                missing = self._connection.ask(OfferObjects(self._project, [*by_id]), list[str])
                listed = [by_id[each] for each in missing if each in by_id]
            if listed:
                with Path(scratch, PACK).open("w+b") as pack:
                    objects.write_pack("".join(f"{each}\n" for each in listed), pack)
                    pack.seek(0)
                    self._write(PACK, pack)
        trees = {*_trees_in(source)}
        return [f"{each} {'' if each in trees else cut}" for each in ids]

    def _write(self, name: str, file: IO[bytes]) -> None:
        under_way: list[Answer] = []
        is_last = False
        while not is_last:
            is_last = not (chunk := file.read(CHUNK))
            under_way.append(self._connection.send(Write(self._project, name), chunk))
            while len(under_way) > (0 if is_last else _CHUNKS_UNDER_WAY):
                under_way.pop(0).result()


def _trees_in(source: Source) -> Iterable[str]:
    return filter(
        None, (t for each in source.with_submodules() for t in (each.tree, each.commit_tree))
    )


def _ids_in(source: Source) -> Iterator[str]:
    """Some are abbreviated, and some lead nowhere, as the parents do in a shallow clone."""
    yield from _trees_in(source)
    for each in source.with_submodules():
        yield from filter(None, (each.commit, each.refs and each.refs.head, *each.parents))
        yield from each.layout.objects if each.layout else ()
        refs = each.refs.by_name().values() if each.refs else ()
        yield from (ref.id for ref in refs if not ref.id.startswith(SYMBOLIC))


def _repositories(source: Source, worktree: Worktree) -> dict[str, Repository]:
    top = worktree.repository
    assert top
    found = {path: top.nested_at(path) if path else top for path in source.by_path()}
    return {path: each for path, each in found.items() if each}


def _lfs_data(source: Source, worktree: Worktree) -> dict[str, Path]:
    layouts = {path: each.layout for path, each in source.by_path().items()}
    if not any(each and (each.lfs or each.lfs_exceptions) for each in layouts.values()):
        return {}
    from tfci.source.lfs import data_in

    repositories = [*_repositories(source, worktree).values()]
    return {
        name: path for each in repositories for name, path in data_in(each, repositories[0]).items()
    }


def _written(packs: Mapping[str, bytes], folder: Path) -> list[Path]:
    for name, pack in packs.items():
        (folder / name).write_bytes(pack)
    return [folder / name for name in packs]
