"""How the user wants a replay to differ from the original."""

from pathlib import Path

from msgspec import Struct

from tfci.replay.rebuild import Rebuild


class ReplayOptions(Struct, frozen=True, kw_only=True):
    here: bool = False
    failed: bool = False
    settings: dict[str, str] = {}
    commit: str | None = None
    job: str | None = None
    offline: bool = False
    live: bool = False
    as_of_run: bool = False
    rebuild: Rebuild | None = None
    clone: Path | None = None  # one that the caller has reserved for several replays
