"""Writing a tree's files into a private clone, in the form that the run had them."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from tfci.model.git_state import Layout
from tfci.model.plan import Source
from tfci.source.git import Entry, Repository
from tfci.source.kept_files import KeptFiles
from tfci.source.lfs import LfsObjects
from tfci.source.write_refs import add_settings

# No filter and no conversion that the user has set up for their own checkouts.
_OWN_SETTINGS_ONLY = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
# Git takes a file for unchanged if its filter gives what the index has.
_AS_UNCHANGED = ("-c", "core.autocrlf=true", "-c", "filter.lfs.clean=git cat-file blob :0:%f")
_SETTLED_SECONDS = 2  # git trusts its index only for files that are older than that


class FileWriter(Struct, dict=True):
    clone: Repository
    source: Source
    layout: Layout
    kept: KeptFiles | None = None
    _rewritten: list[str] = []

    def write(self, lfs: LfsObjects) -> list[str]:
        """Returns the LFS files whose data cannot be had."""
        layout = self.layout
        if layout.sparse is not None:
            (self.clone.git_dir / "info").mkdir(exist_ok=True)
            patterns = "".join(f"{each}\n" for each in layout.sparse)
            (self.clone.git_dir / "info/sparse-checkout").write_bytes(os.fsencode(patterns))
            cone = ("core.sparseCheckoutCone", str(layout.cone))
            add_settings(self.clone, [("core.sparseCheckout", "true"), cone])
        with self.kept.reused() if self.kept else nullcontext():
            self._git(*self._line_ends, "read-tree", "--reset", "-u", str(self.source.tree))
        self._follow_exceptions()
        return self._fill_in_lfs(lfs) if layout.lfs or layout.lfs_exceptions else []

    def finish(self, head: str | None, days_old: int) -> None:
        """Leaves `git status` saying what it said in the recorded checkout."""
        top, layout = self.clone.top, self.layout
        if self._rewritten or layout.crlf or days_old:
            moment = time.time() - days_old * 86400 - _SETTLED_SECONDS
            for name in (*self._present, *self._folders):
                os.utime(top / name, (moment, moment))
        top.chmod(0o777 & ~layout.umask)
        for name, mode in sorted(layout.modes, reverse=True):
            if name in self._present or name in self._folders:
                (top / name).chmod(mode | 0o700 if name in self._folders else mode & 0o777)
        if self._rewritten:  # or else the size that git noted would say that they have changed
            lines = (f"{' '.join(self._entries[name])}\t{name}\0" for name in self._rewritten)
            self._git("update-index", "-z", "--index-info", stdin="".join(lines))
        if self._rewritten or layout.crlf or layout.modes or days_old:
            self._git(*_AS_UNCHANGED, "update-index", "-q", "--refresh")
        if self.source.changes:
            self._git("read-tree", *(["--reset", head] if head else ["--empty"]))
            added = (each.path for each in self.source.changes if each.kind == "added")
            known = (path for path in added if path in self._entries)
            lines = (f"{' '.join(self._entries[path])}\t{path}\0" for path in known)
            self._git("update-index", "--replace", "-z", "--index-info", stdin="".join(lines))

    def _git(self, *arguments: str, stdin: str = "") -> str:
        return self.clone.git(
            *arguments, stdin=stdin, env=_OWN_SETTINGS_ONLY, umask=self.layout.umask
        )

    @property
    def _line_ends(self) -> tuple[str, ...]:
        return "-c", f"core.autocrlf={self.layout.crlf}", "-c", "core.eol=lf"

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return self.clone.entries(str(self.source.tree))

    @cached_property
    def _present(self) -> dict[str, Entry]:
        """A record names paths, so nothing is touched but the plain files that git has written."""
        top = self.clone.top
        return {
            name: entry
            for name, entry in self._entries.items()
            if entry.mode.startswith("100") and _is_plain_file(top / name)
        }

    @cached_property
    def _folders(self) -> set[str]:
        return {".", *(str(parent) for name in self._present for parent in Path(name).parents)}

    def _follow_exceptions(self) -> None:
        layout = self.layout
        if layout.sparse is not None:  # the run had these, whatever its patterns say
            wanted = (*layout.present, *(each.path for each in self.source.changes))
            changed = "".join(f"{path}\0" for path in wanted if path in self._entries)
            self._git("update-index", "--no-skip-worktree", "-z", "--stdin", stdin=changed)
            self._git(
                *self._line_ends,
                "checkout-index",
                "--quiet",
                "--force",
                "-z",
                "--stdin",
                stdin=changed,
            )
        if absent := [name for name in layout.absent if name in self._present]:
            listed = "".join(f"{name}\0" for name in absent)
            self._git("update-index", "--skip-worktree", "-z", "--stdin", stdin=listed)
            for name in absent:
                (self.clone.top / name).unlink()
                del self._present[name]
        forms = {name: form for name, form in layout.line_ends if name in self._present}
        blobs = self.clone.blobs(self._present[name].id for name in forms)
        for name, form in forms.items():
            data = blobs[self._present[name].id]
            self._rewrite(name).write_bytes(
                data.replace(b"\n", b"\r\n") if form == "crlf" else data
            )
        blobs = self.clone.blobs(each.actual for each in layout.verbatim)
        for each in layout.verbatim:
            entry = self._present.get(each.path)
            if entry and entry.id == each.stored and each.actual in blobs:
                self._rewrite(each.path).write_bytes(blobs[each.actual])

    def _fill_in_lfs(self, lfs: LfsObjects) -> list[str]:
        pointers = dict(self._lfs_files())
        found = lfs.data_of(pointers, self.layout)
        for name, data in found.items():
            if data:
                shutil.copyfile(data, self._rewrite(name))
        return [name for name, data in found.items() if data is None]

    def _lfs_files(self) -> Iterator[tuple[str, str]]:
        """Those that are to be data, each with its blob."""
        exceptions = {*self.layout.lfs_exceptions}
        for name in self._git("ls-files", "-z", "--", ":(attr:filter=lfs)").split("\0")[:-1]:
            if name in self._present and self.layout.lfs != (name in exceptions):
                yield name, self._present[name].id

    def _rewrite(self, name: str) -> Path:
        self._rewritten.append(name)
        return self.clone.top / name


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and path.resolve() == path
