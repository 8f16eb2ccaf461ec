"""Solving and fetching conda packages through py-rattler, which is slow to import."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

import rattler
from rattler import exceptions
from rattler.install import InstallerReporter
from rattler.networking import Client

from tfci.config.settings import TOOLS, TOOLS_CHANNEL
from tfci.model.errors import InfrastructureError, UsageError
from tfci.model.folders import Cache
from tfci.model.plan import CondaPackage, Toolchain
from tfci.toolchain.specs import GLIBC, PLATFORM, package_name

# Fixed, so that a lock is the same whichever machine wrote it.
_VIRTUAL_PACKAGES = {"__glibc": GLIBC, "__linux": "4.18", "__unix": "0"}
_NETWORK_HINT = f"check the network and proxy settings, or set {TOOLS_CHANNEL.name} to a mirror."


def solve(
    specs: Sequence[str], like: Toolchain | None, channel: str, cache: Cache
) -> tuple[CondaPackage, ...]:
    """Picks the newest packages, except that those of `like` stay as they are if they can."""
    kept = []
    if like:
        changed = set(map(package_name, set(specs) ^ set(like.specs)))
        kept = [
            f"{package.name} =={package.version} {package.build}"
            for package in like.conda
            if package.name not in changed
        ]
    try:
        try:
            records = _solve(specs, kept, channel, cache)
        except exceptions.SolverError:
            records = _solve(specs, [], channel, cache)
    except (exceptions.SolverError, exceptions.InvalidMatchSpecError) as error:
        raise UsageError(
            f"no set of packages satisfies {' '.join(specs)}\n{str(error).strip()}",
            f"check the names and versions in {TOOLS.name} and the job's tools.",
        ) from None
    except (exceptions.GatewayError, exceptions.FetchRepoDataError) as error:
        raise _unreadable(channel, error) from None
    return tuple(sorted(map(_package, records), key=lambda package: package.name))


def _solve(
    specs: Sequence[str], constraints: Sequence[str], channel: str, cache: Cache
) -> list[rattler.RepoDataRecord]:
    virtual_packages = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _VIRTUAL_PACKAGES.items()
    ]
    return asyncio.run(
        rattler.solve(
            [_channel(channel)],
            specs,
            gateway=rattler.Gateway(cache_dir=cache.repodata, client=Client.default_client()),
            platforms=[rattler.Subdir(PLATFORM), rattler.Subdir("noarch")],
            virtual_packages=virtual_packages,
            constraints=constraints,
        )
    )


def python_packages(specs: Sequence[str], channel: str, cache: Cache) -> set[str]:
    """The names of those that the channel has, and that are for Python."""
    gateway = rattler.Gateway(cache_dir=cache.repodata, client=Client.default_client())
    platforms = [rattler.Subdir(PLATFORM), rattler.Subdir("noarch")]
    try:
        found = asyncio.run(gateway.query([_channel(channel)], platforms, specs, recursive=False))
    except (exceptions.GatewayError, exceptions.FetchRepoDataError) as error:
        raise _unreadable(channel, error) from None
    records = (record for subdir in found for record in subdir)
    return {r.name.normalized for r in records if "python" in map(package_name, r.depends)}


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
    try:
        asyncio.run(
            rattler.install(
                [_record(package, base_url) for package in toolchain.conda],
                folder,
                alternative_target_prefix=prefix,
                cache_dir=cache.packages,
                platform=rattler.Subdir(toolchain.platform),
                client=Client.default_client(),
                reporter=_Progress(toolchain, on_progress),  # type: ignore[abstract]
            )
        )
    except (exceptions.InstallerError, exceptions.IoError) as error:
        raise InfrastructureError(
            f"cannot install the toolchain: {_one_line(error)}",
            f"a first install downloads from {channel}: {_NETWORK_HINT}",
        ) from None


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

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return self._index[package_name]

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._fetched[download_idx] = progress
        self._on_progress(sum(self._fetched))

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        self.on_download_progress(cache_entry, self._packages[cache_entry].size, None)
