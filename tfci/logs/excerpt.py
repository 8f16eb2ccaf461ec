"""Finding a failure's own message, wherever it stands in a log."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile

from tfci.logs.line_kinds import LineKind, kind_of
from tfci.logs.long_logs import Extent
from tfci.logs.noise import LONGEST_LINE, without_line_numbers
from tfci.model.record import Excerpt, Signature
from tfci.util.fingerprint import fingerprint
from tfci.util.plain_text import without_codes

MAX_LINES = 200_000
MAX_COMPARED_LINES = 20_000
_LONGEST_SHOWN, _MOST_SHOWN = 300, 20
_LONGEST_BLOCK = 200
_SHORT_PARAGRAPH = 4
_NEAR = 10

# What follows these is their message, however it is indented.
_OPENS_A_BLOCK = re.compile(r": Failure$|panicked at |^\s*● ")
_HUNK = re.compile(r"@@ -\d|\d+(,\d+)?[acd]\d+(,\d+)?$")
_GTEST_MARK = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\]")
_LIBRARY_FRAME = re.compile(
    r"org\.junit|junit\.|org\.opentest4j|\bjava\.|\bjdk\.|node_modules|node:|<anonymous>\)"
    r"|/(?:runtime|testing|reflect)/|/rustc/|\b(?:core|std)::|^\s*(?:testing|runtime)\."
)

Block = list[str]


def find_excerpt(
    text: str, denoised: Callable[[str], str], *, message: str = "", extent: Extent = "whole"
) -> Excerpt:
    """`message` is what a report gives as the reason."""
    log = _Log(text)
    said = [
        line
        for line in message.splitlines()
        if line.strip() and kind_of(line) not in ("tally", "frame")
    ]
    errors = [*log.blocks("error"), *([said] if said else [])]
    names, complaints = log.blocks("name"), log.blocks("complaint")
    if errors and (unfinished := log.unfinished_test()):
        errors.append([unfinished])
    # What a test printed under its name is its message, whatever the words.
    errors += [block for block in names if block[1:]]
    last_words = [[line] for line in log.last_words(has_errors=bool(errors))]
    if errors:
        shown, context = errors, [*complaints, *last_words, *log.neighbours(), *log.diffs()]
    else:
        # Nothing says which lines are the reason, so no other line may differ either.
        shown, context = [*complaints, *last_words], [[line] for line in log.all_but_progress()]
    compared = [*shown, *(block[:1] for block in names)]
    context += ([line] for line in log.own_frames())
    is_whole = extent == "whole" or (extent == "errors" and bool(errors))
    is_whole &= log.is_whole and sum(map(len, (*compared, *context))) <= MAX_COMPARED_LINES
    steady = cache(denoised)

    def digest(blocks: Sequence[Block], edit: Callable[[str], str]) -> str:
        kept = blocks if is_whole else blocks[:_MOST_SHOWN]
        found = {tuple(edit(steady(line)) for line in each) for each in kept if each}
        return fingerprint(sorted(found))[:8]

    signature = Signature(
        message=digest(compared, without_line_numbers),
        places=digest(compared, str),
        context=digest(context, str),
        gap=("silent" if not shown else None) if is_whole else "too_long",
    )
    return Excerpt(lines=_to_show(log.in_order(shown), said), signature=signature)


def _to_show(lines: Iterable[str], said: Sequence[str]) -> tuple[str, ...]:
    found = list(dict.fromkeys(lines))
    found[:0] = [each for each in said[:_MOST_SHOWN] if not any(each.strip() in x for x in found)]
    if len(found) > _MOST_SHOWN:
        head, left_out = _MOST_SHOWN * 3 // 5, len(found) - _MOST_SHOWN
        found[head : head + left_out] = [f"({left_out:,} more lines)"]
    return tuple(line[:_LONGEST_SHOWN] for line in found)


def _indent(line: str) -> int:
    return len(line.expandtabs()) - len(line.expandtabs().lstrip())


class _Log:
    def __init__(self, text: str) -> None:
        # A progress bar writes over its line.
        lines = [x.rstrip().rpartition("\r")[2] for x in without_codes(text).split("\n")]
        self.is_whole = len(lines) <= MAX_LINES
        self._lines = lines if self.is_whole else lines[: MAX_LINES // 2] + lines[-MAX_LINES // 2 :]
        kind = cache(kind_of)
        self._kinds: list[LineKind] = [kind(line[:LONGEST_LINE]) for line in self._lines]
        self._taken: set[int] = set()
        self._errors: list[tuple[int, int]] = []  # the first and the last line of each
        self._blocks: dict[LineKind, list[Block]] = {"error": [], "name": [], "complaint": []}
        for number, each in enumerate(self._kinds):
            if each in self._blocks and number not in self._taken:
                numbers = [*self._last_call(number), number, *self._continuation(number)]
                self._taken.update(numbers)
                self._errors += [(numbers[0], numbers[-1])] * (each == "error")
                self._blocks[each].append([self._lines[n] for n in numbers])

    def blocks(self, kind: LineKind) -> list[Block]:
        """Each line of that kind, with those that go on from it."""
        return self._blocks[kind]

    def in_order(self, blocks: Sequence[Block]) -> Iterator[str]:
        wanted = {line for block in blocks for line in block}
        return (line for line in self._lines if line in wanted)

    def all_but_progress(self) -> Iterator[str]:
        return (x for x, kind in zip(self._lines, self._kinds, strict=True) if kind != "progress")

    def neighbours(self) -> Iterator[Block]:
        """The plain lines just above and below each error, where a script may print the facts."""
        for first, last in self._errors:
            above = range(first - 1, max(first - _NEAR, 0) - 1, -1)
            for near in (above, range(last + 1, min(last + 1 + _NEAR, len(self._lines)))):
                plain = takewhile(
                    lambda n: self._kinds[n] == "other" and n not in self._taken, near
                )
                lines = [self._lines[n] for n in plain]
                # A long run of them is more likely a listing, with counts that vary.
                yield lines if len(lines) < _NEAR else [re.sub(r"\d+", "#", lines[0])]

    def diffs(self) -> Iterator[Block]:
        is_within = False
        for line in self._lines:
            is_within = bool(_HUNK.match(line)) or (is_within and line[:1] in " +-<>\\")
            yield from [[line]] if is_within else []

    def own_frames(self) -> Iterator[str]:
        frames = (x for x, kind in zip(self._lines, self._kinds, strict=True) if kind == "frame")
        return (line for line in frames if not _LIBRARY_FRAME.search(line))

    def unfinished_test(self) -> str | None:
        """gtest says no more than that of one which crashes."""
        marks = (x for x in reversed(self._lines) if _GTEST_MARK.match(x))
        return last if "RUN" in (last := next(marks, ""))[:6] else None

    def last_words(self, *, has_errors: bool) -> Iterator[str]:
        """The last plain line, and that before each place where a tool reports a failed command."""
        plain = ("other",) if has_errors else ("other", "aside", "frame")
        stops = [n for n, kind in enumerate(self._kinds) if kind in ("name", "tally")]
        for stop in (*stops, len(self._lines)):
            before = (n for n in range(stop - 1, -1, -1) if self._kinds[n] != "progress")
            number = next(before, None)
            if number is None or number in self._taken or self._kinds[number] not in plain:
                continue
            near = self._kinds[max(number - _NEAR, 0) : number]
            if stop == len(self._lines) or "error" not in near:
                yield self._lines[number]

    def _last_call(self, number: int) -> list[int]:
        """Python names the place above its message."""
        if _indent(self._lines[number]):
            return []
        for above in range(number - 1, max(number - _SHORT_PARAGRAPH, -1), -1):
            if self._lines[above].startswith('  File "'):
                return [n for n in range(above, number) if self._kinds[n] != "progress"]
        return []

    def _continuation(self, start: int) -> Iterator[int]:
        lines, kinds, head = self._lines, self._kinds, self._lines[start]
        is_open = _OPENS_A_BLOCK.search(head) or (kinds[start] == "error" and head.endswith(":"))
        # jest leaves empty lines within a message, and pytest has source code under a name.
        spans_gaps, takes_lines = "●" in head or head.startswith("panic"), not head.startswith("_")
        frames = 0
        for number in range(start + 1, min(start + _LONGEST_BLOCK, len(lines)) * takes_lines):
            line, kind = lines[number], kinds[number]
            is_inner = _indent(line) > _indent(head)
            if kind == "frame" and (is_inner or spans_gaps):
                self._taken.add(number)
                # The project's own top frame says where. The rest says how it got there.
                if frames < 1 + spans_gaps and not _LIBRARY_FRAME.search(line):
                    frames += 1
                    yield number
            elif kind == "progress":
                if not (spans_gaps if not line.strip() else is_inner or spans_gaps):
                    return
                if is_inner and line.strip():
                    yield number
            elif kind in ("name", "tally") or not (is_inner or (is_open and not spans_gaps)):
                return
            else:
                yield number
