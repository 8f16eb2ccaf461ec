"""Replays that start from cold, in surroundings that a reproducible build does not depend on."""

import os
import stat
import time
from pathlib import Path

from msgspec import Struct

from tfci.model.plan import STEP_UMASK


class Rebuild(Struct, frozen=True, kw_only=True):
    name: str  # part of the clone's path
    umask: int = STEP_UMASK
    days_old: int = 0  # the checkout's files

    def vary(self, top: Path) -> None:
        """Makes the files look as if they were checked out with this umask, that long ago."""
        moment = time.time() - self.days_old * 86400
        for parent, folders, names in os.walk(top):
            folders[:] = [name for name in folders if name != ".git"]
            for path in (Path(parent, name) for name in (*folders, *names)):
                if not path.is_symlink():
                    mode = 0o777 if path.stat().st_mode & stat.S_IXUSR else 0o666
                    path.chmod(mode & ~self.umask)
                    os.utime(path, (moment, moment))


FIRST_BUILD = Rebuild(name="first")
SECOND_BUILD = Rebuild(name="somewhere-else", umask=0o002, days_old=400)
