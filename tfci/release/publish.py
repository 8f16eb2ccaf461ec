"""Publishing a complete release: every check first, then the files, and `latest` last."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from twine.package import PackageFile

from tfci.config import settings
from tfci.config.compose import Config
from tfci.jobs.output_folder import output_folder
from tfci.jobs.staging import StagedRun
from tfci.model.plan import Release
from tfci.model.record import Artifact
from tfci.release import provenance
from tfci.release.channel import CLAIM, MANIFEST, RECORDS, ChannelFolder, Manifest
from tfci.release.contents import ReleaseContents
from tfci.release.index import Index, package_at
from tfci.run.identity import unrecorded
from tfci.session import Session
from tfci.store.bundle import write_bundle
from tfci.store.place import Place
from tfci.util import codec, files
from tfci.util.errors import ReleaseError, UsageError

_RESPIN_HINT = (
    "a published file never changes. Build again with --respin 1 or higher for a nightly, "
    "or else with a new version."
)


class Transfer(Struct, frozen=True, kw_only=True):
    name: str
    sha256: str
    to: str
    was_there: bool


class Publication(Struct, frozen=True, kw_only=True):
    channel: str
    version: str
    folder: str | None
    index: str | None
    latest: str | None
    files: tuple[Transfer, ...]
    left_out: dict[str, str]
    dry_run: bool


class _File(Struct, frozen=True):
    artifact: Artifact
    run: StagedRun
    path: Path
    package: PackageFile | None


class Publisher:
    def __init__(self, session: Session, config: Config, release: Release) -> None:
        root = session.checkout.project.root
        self._release = release
        self._reporter = session.reporter
        self._output = output_folder(session.checkout, config)
        self._index = Index.of(config, session.secrets)
        self._folder = None
        if settings.FINAL_ENABLE.is_on(config.values):
            default = self._output / "published" / release.channel
            text = settings.FINAL_URI.text(config.values) or str(default)
            top = Place.at(text, root, settings.FINAL_URI.name)
            self._folder = ChannelFolder(top, release.version)
        if not self._folder and not self._index:
            raise UsageError(
                "publishing is turned off",
                f"leave out no_upload, or set {settings.FINAL_ENABLE.name}=1.",
            )
        if self._index and self._index.is_pypi and "+" in release.version:
            raise UsageError(
                f"PyPI takes no local version, and {release.version} is one",
                f"set {settings.INDEX_ENABLE.name}=0 to publish a respin to the folder alone.",
            )

    def refuse_if_taken(self, commit: str | None) -> None:
        """What can be known before anything is built."""
        sealed = self._folder and self._folder.manifest()
        if sealed and sealed.commit != commit:
            raise ReleaseError(
                f"{sealed.version} is already published, from commit {sealed.commit}", _RESPIN_HINT
            )

    def publish(self, contents: ReleaseContents, *, dry_run: bool = False) -> Publication:
        folder, index = self._folder, self._index
        with tempfile.TemporaryDirectory() as scratch:
            with self._reporter.progress(f"Checking the files of {self._release.version}"):
                ready = list(self._gather(contents, Path(scratch)))
                sealed = self._check_folder(folder, ready) if folder else None
                transfers = [each for file in ready for each in self._transfers(file)]
            if (
                index
                and not dry_run
                and any(t.to == index.url and not t.was_there for t in transfers)
            ):
                index.log_in()
            claim = (folder / CLAIM) if folder else contents.staging.claim_of(self._release)
            if not sealed:
                _claim(claim, contents, ready, dry_run=dry_run)
            latest = (
                None if dry_run else self._send(contents, ready, transfers, sealed, Path(scratch))
            )
        return Publication(
            channel=self._release.channel,
            version=self._release.version,
            folder=str(folder.top) if folder else None,
            index=index.url if index else None,
            latest=latest,
            files=tuple(transfers),
            left_out=contents.left_out,
            dry_run=dry_run,
        )

    def _send(
        self,
        contents: ReleaseContents,
        ready: list[_File],
        transfers: list[Transfer],
        manifest: Manifest | None,
        scratch: Path,
    ) -> str | None:
        """Returns the version that is the latest afterwards."""
        folder, index = self._folder, self._index
        missing = {(each.name, each.to) for each in transfers if not each.was_there}
        if folder:
            self._copy_files(folder, ready, missing)
            manifest = manifest or self._copy_records(folder, contents, ready, scratch)
        for file in ready:
            if index and file.package and (file.artifact.name, index.url) in missing:
                with self._reporter.progress(f"Uploading {file.artifact.name}"):
                    index.upload(file.package)
        if folder is None or manifest is None:
            return None
        (folder / MANIFEST).write(codec.to_json(manifest).encode())
        return folder.move_latest(manifest)

    def _gather(self, contents: ReleaseContents, scratch: Path) -> Iterator[_File]:
        for number, (name, (artifact, run)) in enumerate(contents.files().items()):
            if name.partition("/")[0] in (MANIFEST, RECORDS, CLAIM) or name.endswith(
                provenance.SUFFIX
            ):
                raise ReleaseError(f"tfci itself publishes a file like {name}", "rename it.")
            if not name.isprintable():
                raise ReleaseError(f"{name!a} cannot be a published file's name", "rename it.")
            # twine and the buckets go by a file's name.
            path = scratch / str(number) / name.rpartition("/")[2]
            path.parent.mkdir()
            path.symlink_to(run.fetch(artifact, scratch))
            package = package_at(path) if self._index else None
            if self._index and package:
                self._index.refuse_if_unfit(package)
            yield _File(artifact, run, path, package)
        sources = (
            each for run in contents.runs.values() for each in run.record.source.with_submodules()
        )
        if changed := next(
            (c.path for s in sources for c in s.changes if c.kind != "untracked"), None
        ):
            self._reporter.warning(
                f"this release has uncommitted changes, as to {changed}. "
                "They are not published, so nobody else can rebuild it."
            )
        for cell, run in contents.runs.items():
            for text in unrecorded(run.record):
                self._reporter.warning(f"the record of {cell} does not describe all of it: {text}.")

    def _check_folder(self, folder: ChannelFolder, ready: list[_File]) -> Manifest | None:
        folder.latest()  # which refuses a folder that is not a channel's
        if (sealed := folder.manifest()) is None:
            _refuse_unclaimed_files(folder, ready)
            return None
        listed = {each.name: each.sha256 for each in sealed.files}
        for ours in (file.artifact for file in ready):
            if ours.name not in listed:
                raise ReleaseError(
                    f"{sealed.version} is already published, and without {ours.name}", _RESPIN_HINT
                )
            if listed[ours.name] != ours.sha256:
                raise _clash(str(folder.top), ours, listed[ours.name])
        return sealed

    def _transfers(self, file: _File) -> Iterator[Transfer]:
        name, ours, held = file.artifact.name, file.artifact.sha256, {}
        if self._folder:
            held[str(self._folder.top)] = (self._folder / name).sha256()
        if self._index and file.package:
            held[self._index.url] = self._index.sha256(file.package)
        for where, theirs in held.items():
            if theirs not in (None, ours):
                raise _clash(where, file.artifact, theirs)
            yield Transfer(name=name, sha256=ours, to=where, was_there=theirs is not None)

    def _copy_files(
        self, folder: ChannelFolder, ready: list[_File], missing: set[tuple[str, str]]
    ) -> None:
        if folder.top.local and folder.top.local.is_relative_to(self._output):
            files.make_ignored(self._output)
        for file in ready:
            name, place = file.artifact.name, folder / file.artifact.name
            if (name, str(folder.top)) in missing:
                with self._reporter.progress(f"Copying {name}"):
                    if not place.write(file.path) and place.sha256() != file.artifact.sha256:
                        raise _clash(str(folder.top), file.artifact, place.sha256())

    def _copy_records(
        self, folder: ChannelFolder, contents: ReleaseContents, ready: list[_File], scratch: Path
    ) -> Manifest:
        """A statement from an earlier try stays: it is about the same bytes, and has its record."""
        for run in contents.runs.values():
            # Without the source pack, which has the builder's private files.
            write_bundle(run.record, run.folder, None, scratch / "record.zip", artifacts=False)
            (folder / _record_name(run)).write(scratch / "record.zip")
        for file in ready:
            statement = provenance.statement(file.artifact, file.run.record, _record_name(file.run))
            (folder / (file.artifact.name + provenance.SUFFIX)).write(
                codec.to_json(statement).encode()
            )
        return Manifest(
            channel=self._release.channel,
            version=self._release.version,
            commit=ready[0].run.record.source.commit,
            files=tuple(file.artifact for file in ready),
            runs={cell: _record_name(run) for cell, run in contents.runs.items()},
        )


def _claim(place: Place, contents: ReleaseContents, ready: list[_File], *, dry_run: bool) -> None:
    """Of two publishers, only one can create the file. The same one may come back to finish."""
    commit, hashes = (
        ready[0].run.record.source.commit,
        {f.artifact.name: f.artifact.sha256 for f in ready},
    )
    ours = (
        json.dumps({"commit": commit, "files": hashes}, indent=2, sort_keys=True).encode() + b"\n"
    )
    if not dry_run:
        place.write(ours)
    if (theirs := place.read()) not in (None, ours):
        other = ""
        with suppress(ValueError, KeyError, TypeError):
            other = f", from commit {json.loads(theirs or b'')['commit']}"
        raise ReleaseError(
            f"nothing is published: {contents.release.version} is taken by other files{other}",
            f"{place} lists them, and `tfci publish` of just those finishes that release. To "
            "publish the new files, build again with a new version, or with --respin N for a "
            "nightly.",
        )


def _refuse_unclaimed_files(folder: ChannelFolder, ready: list[_File]) -> None:
    """An earlier tfci made no claim, so its unfinished release has only its files to show."""
    present = (folder.top / folder.version).names()
    ours = {RECORDS, *(each.artifact.name.partition("/")[0] for each in ready)}
    others = [n for n in present if n.removesuffix(provenance.SUFFIX) not in ours and n[0] != "."]
    if others and CLAIM not in present and not (folder / CLAIM).exists():
        has = f"{folder.top / folder.version} has {others[0]}"
        raise ReleaseError(f"nothing is published: {has} of another release", _RESPIN_HINT)


def _record_name(run: StagedRun) -> str:
    return f"{RECORDS}/{run.record.id}.zip"


def _clash(where: str, ours: Artifact, theirs: str | None) -> ReleaseError:
    return ReleaseError(
        f"{where} already has another {ours.name}:\n"
        f"  published  sha256:{theirs}\n  staged     sha256:{ours.sha256}",
        _RESPIN_HINT,
    )
