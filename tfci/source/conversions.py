"""Finding the files that git or LFS converts between the tree and the checkout."""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.git_state import Content, Layout
from tfci.model.plan import Source
from tfci.source.scratch import ScratchObjects
from tfci.source.unpushed import unpushed_objects

MAX_CONTENTS_MB = 100
LFS_POINTER = b"version https://git-lfs."
LONGEST_POINTER = 1024


class _File(NamedTuple):
    path: str
    blob: str
    size: int  # in the checkout
    blob_size: int
    filter: str  # its attributes
    text: str
    eol: str

    @property
    def is_converted(self) -> bool:
        return self.size != self.blob_size

    @property
    def follows_settings(self) -> bool:
        return self.text != "unset" and self.eol not in ("lf", "crlf")

    def gets_crlf(self, by_settings: bool) -> bool:
        return by_settings if self.follows_settings else self.text != "unset" and self.eol == "crlf"


class Conversions(Struct):
    """`source` has its tree, whose new objects are among the `objects`."""

    objects: ScratchObjects
    source: Source
    filtered: list[str] = []  # what another filter has rewritten; it may be a secret in the clear
    _room: int = MAX_CONTENTS_MB << 20

    def added_to(self, layout: Layout, present: Mapping[str, os.stat_result]) -> Layout:
        omitted = {each.path for each in self.source.changes if each.omitted}
        found = self._files({n: s.st_size for n, s in present.items() if n not in omitted})
        unfiltered = [each for each in found if each.filter in ("unspecified", "unset", "set")]
        lfs = [each for each in found if each.filter == "lfs" and each.blob_size < LONGEST_POINTER]
        others = {*found} - {*unfiltered, *lfs}
        self.filtered += sorted(each.path for each in others if each.is_converted)
        return self._with_lfs(self._with_line_ends(layout, unfiltered), lfs)

    def _files(self, sizes: Mapping[str, int]) -> list[_File]:
        git, tree = self.objects.git, self.objects.entries(self.source.tree)
        # Only those that are present, since a partial clone would fetch the others.
        blobs = {path: entry.id for path, entry in tree.items() if path in sizes}
        asked = "".join(f"{each}\n" for each in blobs.values())
        blob_sizes = git("cat-file", "--batch-check=%(objectsize)", stdin=asked).splitlines()
        names = "".join(f"{each}\0" for each in blobs)
        ask = ("-c", "core.attributesFile=/dev/null", "check-attr", "-z", "--stdin")
        values = git(*ask, "filter", "text", "eol", stdin=names).split("\0")[2::3]
        return [
            _File(path, blob, sizes[path], int(size), *values[3 * n : 3 * n + 3])
            for n, ((path, blob), size) in enumerate(zip(blobs.items(), blob_sizes, strict=True))
            if size.isdecimal()
        ]

    def _with_line_ends(self, layout: Layout, found: list[_File]) -> Layout:
        undecided = [each for each in found if each.follows_settings]
        crlf = 2 * sum(each.is_converted for each in undecided) > len(undecided)
        # A replay lacks the attributes that are in .git, so it cannot be left to follow them.
        is_sure = not (self.objects.repository.common_dir / "info/attributes").exists()
        exceptions, mixed = [], []
        for each in found:
            expected = each.gets_crlf(crlf)
            if not (each.is_converted or expected or (crlf and not is_sure)):
                continue
            data = self._read(each)
            lines = data.count(b"\n")
            if not each.is_converted:
                is_text = each.text == "set" or each.eol == "crlf" or b"\0" not in data
                exceptions += [(each.path, "lf")] * (lines > data.count(b"\r\n") and is_text)
            elif data.count(b"\r\n") == lines == each.size - each.blob_size:
                exceptions += [(each.path, "crlf")] * (not expected or not is_sure)
            else:
                mixed.append(each)
        verbatim = self._kept(mixed)
        is_partial = layout.is_partial or len(verbatim) < len(mixed)
        return replace(
            layout, crlf=crlf, line_ends=tuple(exceptions), verbatim=verbatim, is_partial=is_partial
        )

    def _with_lfs(self, layout: Layout, found: list[_File]) -> Layout:
        data = [each for each in found if each.size and not self._is_pointer(each)]
        if not data:
            return layout
        lfs = 2 * len(data) >= len(found)
        exceptions = {*found} - {*data} if lfs else data
        changed = {each.path for each in self.source.changes}
        unpushed = unpushed_objects(self.objects.repository, self.source.commit)
        return replace(
            layout,
            lfs=lfs,
            lfs_exceptions=tuple(sorted(each.path for each in exceptions if each.size)),
            lfs_data=self._kept([e for e in data if e.path in changed or e.blob in unpushed]),
        )

    def _is_pointer(self, file: _File) -> bool:
        return file.size < LONGEST_POINTER and self._read(file).startswith(LFS_POINTER)

    def _read(self, file: _File) -> bytes:
        try:
            return (self.objects.repository.top / file.path).read_bytes()
        except (FileNotFoundError, PermissionError):
            return b""

    def _kept(self, wanted: Collection[_File]) -> tuple[Content, ...]:
        """Small files go first, so that one big one costs only itself."""
        kept = []
        for each in sorted(wanted, key=lambda it: it.size):
            if each.size <= self._room:
                self._room -= each.size
                kept.append(each)
        blobs = self.objects.add_unconverted([each.path for each in kept])
        found = (Content(e.path, e.blob, blob) for e, blob in zip(kept, blobs, strict=True))
        return tuple(sorted(found, key=lambda each: each.path))
