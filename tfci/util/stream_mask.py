"""Masking output that arrives in pieces, fast enough for gigabytes."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping

# What each sieve throws away: all but the capitals, or all but the digits. Logs have few of those.
_SIEVES = [bytes(b for b in range(256) if not first <= b <= last) for first, last in (b"AZ", b"09")]
_TELLING_LENGTH = 3
_WORTH_SIEVING = 4  # secrets
_WORTH_A_FINDER = 1 << 14  # bytes


class _Finder:
    """A text can have a secret only if its sieved form has the secret's sieved form."""

    def __init__(self, values: Collection[bytes]) -> None:
        self._plain = set(values)
        self._sieved: dict[bytes, dict[bytes, bytes]] = {}
        for sieve in _SIEVES:
            kept = {value: value.translate(None, sieve) for value in self._plain}
            telling = {value: rest for value, rest in kept.items() if len(rest) >= _TELLING_LENGTH}
            if len(telling) >= _WORTH_SIEVING:
                self._sieved[sieve] = telling
                self._plain -= telling.keys()

    def possible_in(self, data: bytes) -> Iterator[bytes]:
        yield from self._plain
        for sieve, telling in self._sieved.items():
            kept = data.translate(None, sieve)
            yield from (value for value, rest in telling.items() if rest in kept)


def _occurrences(values: Iterable[bytes], data: bytes) -> Iterator[tuple[int, bytes]]:
    """Leftmost first, then longest, without overlaps. `re` is slower on the text between."""
    ahead = sorted((at, -len(value), value) for value in values if (at := data.find(value)) >= 0)
    end = 0
    while ahead:
        start, rank, value = heapq.heappop(ahead)
        if start >= end:
            yield start, value
            end = start + len(value)
        if (start := data.find(value, end)) >= 0:
            heapq.heappush(ahead, (start, rank, value))


class StreamMask:
    """It holds back only what may yet become a secret."""

    def __init__(self, references: Mapping[bytes, bytes]) -> None:
        self._references = dict(references)
        self._held = b""
        self._finder: _Finder | None = None

    def feed(self, chunk: bytes, *, last: bool = False) -> bytes:
        data = self._held + chunk
        undecided = len(data) if last else self._first_unfinished(data)
        pieces, done = [], 0
        for start, value in _occurrences(self._possible_in(data), data):
            if start >= undecided:
                break
            pieces += [data[done:start], self._references[value]]
            done = start + len(value)
        self._held = data[max(done, undecided) :]
        return b"".join([*pieces, data[done:undecided]])

    def _possible_in(self, data: bytes) -> Iterable[bytes]:
        if len(data) < _WORTH_A_FINDER:
            return self._references
        self._finder = self._finder or _Finder(self._references)
        return self._finder.possible_in(data)

    def _first_unfinished(self, data: bytes) -> int:
        first = len(data)
        for value in self._references:
            start = data.find(value[:1], max(0, len(data) - len(value) + 1), first)
            while start != -1 and not value.startswith(data[start:]):
                start = data.find(value[:1], start + 1, first)
            if start != -1:
                first = start
        return first
