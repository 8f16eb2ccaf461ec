"""Solving and fetching conda packages through py-rattler, which is slow to import."""

import asyncio
import errno
import os
import shutil
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from pathlib import Path
from typing import TypeVar

import rattler
from rattler import exceptions
from rattler.install import InstallerReporter
from rattler.networking import Client

from tfci.config.settings import TOOLS, TOOLS_CHANNEL
from tfci.model.plan import CondaPackage, Toolchain
from tfci.toolchain.specs import GLIBC, PLATFORM, package_name
from tfci.util import files
from tfci.util.errors import InfrastructureError, TransientError, UsageError, is_transient
from tfci.util.folders import Cache

T = TypeVar("T")

# Fixed, so that a lock is the same whichever machine wrote it.
_VIRTUAL_PACKAGES = {"__glibc": GLIBC, "__linux": "4.18", "__unix": "0"}
STALL_SECONDS = 120
_INDEX_SECONDS = 600
_FULL_BELOW_BYTES = 1 << 20
_NETWORK_HINT = f"check the network and proxy settings, or set {TOOLS_CHANNEL.name} to a mirror."


class Solver:
    """It reads the channel's index once."""

    def __init__(self, channel: str, cache: Cache) -> None:
        self._name, self._channels = channel, [_channel(channel)]
        self._gateway = rattler.Gateway(cache_dir=cache.repodata, client=_index_client())
        self._platforms = [rattler.Subdir(PLATFORM), rattler.Subdir("noarch")]

    def solve(
        self,
        specs: Sequence[str],
        constraints: Sequence[str] = (),
        favoured: Sequence[CondaPackage] = (),
    ) -> tuple[CondaPackage, ...]:
        """The newest packages, except that the `favoured` builds stay where they fit."""
        try:
            records = self._records(specs, constraints, favoured)
        except (exceptions.SolverError, exceptions.InvalidMatchSpecError) as error:
            raise UsageError(
                f"no set of packages satisfies {' '.join(specs)}\n{str(error).strip()}",
                f"check the names and versions in {TOOLS.name} and the job's tools.",
            ) from None
        return tuple(sorted(map(_package, records), key=lambda package: package.name))

    def try_to_solve(
        self, specs: Sequence[str], constraints: Sequence[str] = ()
    ) -> tuple[CondaPackage, ...] | None:
        try:
            return tuple(map(_package, self._records(specs, constraints, ())))
        except (exceptions.SolverError, exceptions.InvalidMatchSpecError):
            return None

    def solve_among(
        self, names: Sequence[str], allowed: Sequence[CondaPackage]
    ) -> tuple[CondaPackage, ...] | None:
        """These packages and what they need, if that takes none but the `allowed` ones."""
        if (solved := self.try_to_solve(names, [*map(exactly, allowed)])) is None:
            return None
        needed = {each.name for each in solved}
        found = sorted((p for p in allowed if p.name in needed), key=lambda each: each.name)
        return tuple(found) if len(found) == len(needed) else None

    def python_packages(self, specs: Sequence[str]) -> set[str]:
        """The names of those that the channel has, and that are for Python."""
        records = self._query(specs)
        return {r.name.normalized for r in records if "python" in map(package_name, r.depends)}

    def _query(self, specs: Sequence[str]) -> list[rattler.RepoDataRecord]:
        query = self._gateway.query(self._channels, self._platforms, specs, recursive=False)
        return [record for subdir in self._answer(query) for record in subdir]

    def _records(
        self, specs: Sequence[str], constraints: Sequence[str], favoured: Sequence[CondaPackage]
    ) -> list[rattler.RepoDataRecord]:
        virtual_packages = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
            )
            for name, version in _VIRTUAL_PACKAGES.items()
        ]
        files_of = {each.file for each in favoured}
        builds = self._query([*map(exactly, favoured)]) if favoured else []
        solving = rattler.solve(
            self._channels,
            specs,
            gateway=self._gateway,
            platforms=self._platforms,
            locked_packages=[each for each in builds if each.file_name in files_of],
            virtual_packages=virtual_packages,
            constraints=constraints,
        )
        return self._answer(solving)

    def _answer(self, asking: Coroutine[object, object, T]) -> T:
        try:
            return asyncio.run(asking)
        except (exceptions.GatewayError, exceptions.FetchRepoDataError) as error:
            raise _unreadable(self._name, error) from None


def exactly(package: CondaPackage) -> str:
    return f"{package.name} =={package.version} {package.build}"


def _index_client() -> Client:
    return Client.default_client(timeout=_INDEX_SECONDS)


def _unreadable(channel: str, error: Exception) -> InfrastructureError:
    return InfrastructureError(
        f"cannot read the channel {channel}: {_one_line(error)}", _NETWORK_HINT
    )


def _channel(name_or_url: str) -> rattler.Channel:
    try:
        return rattler.Channel(name_or_url)
    except exceptions.InvalidChannelError as error:
        raise UsageError(
            f"'{name_or_url}' is not a channel: {error}",
            f"set {TOOLS_CHANNEL.name} to a channel's name or URL.",
        ) from None


def _package(record: rattler.RepoDataRecord) -> CondaPackage:
    if record.sha256 is None:
        raise UsageError(
            f"the channel gives no sha256 for {record.file_name}",
            "ask for a newer version of that package, or use a channel that lists hashes.",
        )
    return CondaPackage(
        name=record.name.normalized,
        version=str(record.version),
        build=str(record.build),
        subdir=str(record.subdir),
        file=record.file_name,
        sha256=record.sha256.hex(),
        size=record.size or 0,
        noarch="python" if record.noarch.python else "generic" if record.noarch.generic else None,
        site_packages=record.python_site_packages_path,
    )


def link(
    toolchain: Toolchain,
    folder: Path,
    prefix: Path,
    channel: str,
    cache: Cache,
    on_progress: Callable[[int], None],
) -> None:
    """Puts the packages in `folder`, ready to be used at `prefix`. Progress is in bytes."""
    base_url = _channel(channel).base_url.rstrip("/")
    progress = _Progress(toolchain, on_progress)  # type: ignore[abstract]
    installing = rattler.install(
        [_record(package, base_url) for package in toolchain.conda],
        folder,
        alternative_target_prefix=prefix,
        cache_dir=cache.packages,
        platform=rattler.Subdir(toolchain.platform),
        client=Client.default_client(max_retries=0),  # a run retries, and records that
        reporter=progress,
    )
    try:
        asyncio.run(_unless_stalled(installing, progress))
    except (exceptions.InstallerError, exceptions.IoError, TimeoutError) as error:
        kind = TransientError if is_transient(str(error)) else InfrastructureError
        hint = f"a first install downloads from {channel}: {_NETWORK_HINT}"
        raise kind(f"cannot install the toolchain: {_one_line(error)}", hint) from None
    finally:
        _refuse_a_full_disk(toolchain, folder, cache)


def _refuse_a_full_disk(toolchain: Toolchain, folder: Path, cache: Cache) -> None:
    """py-rattler can then leave files cut short without a word, in its cache too."""
    for place in map(files.nearest_existing, (folder, cache.packages)):
        if shutil.disk_usage(place).free < _FULL_BELOW_BYTES:
            for each in toolchain.conda:
                files.discard(cache.packages / f"{each.name}-{each.version}-{each.build}")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(place))


async def _unless_stalled(installing: Awaitable[None], progress: "_Progress") -> None:
    """py-rattler's own time limit is for a whole download, however big."""
    task = asyncio.ensure_future(installing)
    while not (await asyncio.wait([task], timeout=0.5))[0]:
        if progress.downloading and time.monotonic() - progress.last_sign > STALL_SECONDS:
            raise TimeoutError(f"a download timed out, with no data for {STALL_SECONDS} s")
    await task


def _record(package: CondaPackage, base_url: str) -> rattler.RepoDataRecord:
    record = rattler.PackageRecord(
        name=package.name,
        version=package.version,
        build=rattler.BuildString(package.build),
        build_number=0,
        subdir=package.subdir,
        noarch=package.noarch,
        sha256=bytes.fromhex(package.sha256),
        size=package.size or None,
        python_site_packages_path=package.site_packages,
    )
    url = f"{base_url}/{package.subdir}/{package.file}"
    return rattler.RepoDataRecord(record, package.file, url, base_url)


def _one_line(error: Exception) -> str:
    """What failed and the root cause, without the layers between them."""
    what, *causes = " ".join(str(error).split()).split(" Caused by: ")
    return ": ".join([what, *causes[-1:]])


class _Progress(InstallerReporter):
    def __init__(self, toolchain: Toolchain, on_progress: Callable[[int], None]) -> None:
        self._packages = toolchain.conda
        self._index = {package.name: n for n, package in enumerate(toolchain.conda)}
        self._fetched = [0] * len(toolchain.conda)
        self._on_progress = on_progress
        self.downloading: set[int] = set()
        self.last_sign = time.monotonic()

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        self.downloading.add(self._index[package_name])
        return self._index[package_name]

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._fetched[download_idx], self.last_sign = progress, time.monotonic()
        self._on_progress(sum(self._fetched))

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        self.downloading.discard(cache_entry)
        self.on_download_progress(cache_entry, self._packages[cache_entry].size, None)
