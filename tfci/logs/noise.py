"""Taking out of a line what differs between two honest repeats of a run."""

import re
from collections.abc import Callable, Sequence
from datetime import timedelta

from tfci.model.paths import Paths
from tfci.model.record import Record, parse_time

LONGEST_LINE = 2000  # the rest of a line is not examined
_DAY = 86400
_IN_A_PATH = r"[^\s:'\"`(),;<>\[\]]"
_CACHE = rf"(?<!{_IN_A_PATH}){_IN_A_PATH}*/tfci"
_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: ?(?:Z\b|UTC|[+-]\d\d:?\d\d))?"
_DATE = r"\d{4}[-/]\d\d[-/]\d\d"
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +"
_UNIT = r" ?(?:[nuµm]?s|secs?|seconds?|min|minutes?)\b"
_DURATION = rf"(?:\d+m ?)?\d+(?:\.\d+)?{_UNIT}"

# Where a test says what it wanted and what it got, a date or a duration may be the very point.
_COMPARISON = re.compile(r"(?i)assert|expect|actual|received|\b(?:want|got|but was)\b|which is|!=")
_OUTSIDE_COMPARISONS = [
    (re.compile(rf"\b{_DATE}(?:[T ]{_CLOCK})?|(?<![\w:.]){_CLOCK}(?![\w:])"), "<time>"),
    (re.compile(rf"\b(?:\d+m)?\d+\.\d+{_UNIT}"), "<duration>"),
]
_EVERYWHERE = [
    (re.compile(pattern), placeholder)
    for pattern, placeholder in (
        (rf"{_CACHE}/toolchains/[\w-]+|/opt/tools\b", "<tools>"),
        (rf"{_CACHE}/slots/[\w-]+/work\b", "<slot>"),
        (rf"{_CACHE}/clones/[\w-]+", "<checkout>"),
        (rf"{_CACHE}/(?:foreign-bazel/\w+|bazel)\b", "<cache>"),
        (r"(?<=/bazel/)[0-9a-f]{32}(?:/sandbox/[\w-]+/\d+)?|(?<=/_tmp/)[0-9a-f]{32}", "<id>"),
        (r"(?<=/pytest-of-)[^/]+/pytest-\d+(?:/popen-gw\d+)?", "<id>"),
        (r"(/deps/\w+-)[0-9a-f]{16}\b", r"\1<id>"),  # Cargo's
        (r"(?<=environ)\(\{.*\}\)", "(...)"),  # pytest shows it whole for `os.environ.get`
        # pytest cuts the lines of its summary, and shortens a long value in its middle.
        (r"^((?:FAILED|ERROR) \S+::.*?) - .*\.\.\.$", r"\1"),
        (r"(?<=['\"])(?:/|<\w+>)[^'\"]*\.\.\.(?:[^'\"]*/)?", ".../"),
        (r"(?<=\.\.\.)(?:[a-z ]* )?0?x?[0-9a-f]+(?=>)", "<address>"),
        (rf"^\W?(?:{_DATE}[T ]?|[IWEF]\d{{4}} )?{_CLOCK}(?: +\d+(?= \S+:\d+\]))?", "<time>"),
        (rf"\b{_WEEKDAY}\w{{3}} +\d+ {_CLOCK}(?: \w+)? \d{{4}}", "<time>"),
        (rf"\b{_WEEKDAY}\d+ \w{{3}} \d{{4}}(?: {_CLOCK})?", "<time>"),
        (
            rf"(?i)(\b(?:in|after|took|elapsed|time|duration)[ :=]+|[(\[] *){_DURATION}",
            r"\1<duration>",
        ),
        (rf"(?<=\t){_DURATION}$| \(<duration>\)$", ""),  # jest leaves a short one out
        # A Go frame's arguments are machine words, and one with `?` is whatever a register held.
        (r"^(\S+\.\S+|panic)\((?:0x[0-9a-f]+\??|[{}_, ]|\.\.\.)+\)$", r"\1(...)"),
        # Longer and shorter numbers are more likely values than addresses.
        (r"\b0x0*[1-9a-fA-F][0-9a-fA-F]{8,11}\b|(?:(?<=at )|(?<=\+)|(?<=pc ))0x\w+", "<address>"),
        (r"\b(?:1[2-4]\d{13}|9[34]\d{12}|281\d{12})\b", "<address>"),  # Python's id()
        (r"(?<=[\w;$]@)[0-9a-f]{5,8}\b(?!\.\w)", "<id>"),  # Java's toString()
        (
            r"(?i)\b[0-9a-f]{8}-?[0-9a-f]{4}-?[147][0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}\b",
            "<id>",
        ),
        (r"(?i)((?:\b|_)id[ =:]+['\"]?)(?=[a-f]*\d)[0-9a-f]{8,}\b", r"\1<id>"),
        (r"(?i)(\b(?:pid|tid|process|thread|goroutine|seed)[ =:#-]+|\[gw)\d+", r"\1<id>"),
        (r"(?<===)\d+(?===)|(?<=' \()\d+(?=\) panicked)|(?<=node:)\d+(?=\))", "<id>"),
        (r"(?<!\d)\d+(?= +(?:Aborted|Killed|Segmentation|Illegal|Bus error))", "<id>"),
        # The kernel picks ports from this range.
        (
            r"(?i)((?:localhost|\.\d+|\]):|\bport[ =:]+|\.\d+', )(?:3[2-9]|[45]\d|6[0-5])\d{3}\b",
            r"\1<port>",
        ),
        (r"^\[?\d+/\d+\]? |\(\d+/\d+\) ", ""),  # its turn among parallel work
        (r"(?<![A-Za-z0-9])cc[A-Za-z0-9]{6}(?=\.(?:o|s|res|ltrans))", "<tmp>"),
    )
]
_TEMPORARY = re.compile(r"(/tmp/|<slot>/scratch/tmp/)([\w.-]+)|(?<![A-Za-z])(tmp[.-]?)(\w{6,12})\b")
_LAST_PART = re.compile(r"([a-z]{3,}_(?=\w{6}))?([A-Za-z0-9_]{5,})(?=(?:\.\w{1,5}){0,2}$)")
_NUMBERED_WORD = re.compile(r"([a-z]+(_[a-z]{3,})*|[a-z]*([A-Z][a-z]{3,})+|[A-Z]+)_?\d{0,3}")
_UNSPEAKABLE = re.compile(r"[^aeiouy_\d]{5}|q[^u]|[jvxz][^aeiouy_\d]|[^aeiouynrdb_\d][jvz]")
_SET_OF_TEXTS = re.compile(r"\{'[^'{}]*'(?:, '[^'{}]*')+\}")  # Python orders one by chance
_MOMENT = re.compile(rf"\b({_DATE})(?:[T ]{_CLOCK})?|\b(\d{{10}})(?:\d{{3}}){{0,3}}(?:\.\d+)?\b")
_LINE_NUMBER = re.compile(
    r"((?:\.[A-Za-z]\w*|akefile|BUILD|>):|\bline |^> )(?:\d+(?::\d+)?\b|\[\d+,\d+\])|^\d+(?= \|)"
)


def without_line_numbers(line: str) -> str:
    """An edit above a failing line moves it."""
    return _LINE_NUMBER.sub(r"\1<line>", line)


def denoiser(record: Record) -> Callable[[str], str]:
    """For the lines of this run's logs."""
    roots = [record.machine.checkout, record.process.path if record.process else ""]
    tops = [root.removesuffix(f"/{record.root}") for root in roots]
    moves = [Paths(checkout=top) for top in sorted({*tops}, key=len, reverse=True)]
    return denoiser_for(record.started, record.id, [*moves, Paths(home=record.machine.home)])


def denoiser_for(
    start: str, run_id: str = "<run>", moves: Sequence[Paths] = ()
) -> Callable[[str], str]:
    anywhere = Paths(checkout="<checkout>", home="<home>")
    try:
        started = parse_time(start)
        days = {(started + timedelta(days=n)).date().isoformat() for n in (-1, 0, 1)}
        seconds = started.timestamp()
    except (ValueError, OverflowError):
        days, seconds = set(), 0

    def if_now(found: "re.Match[str]") -> str:
        is_now = (
            found[1].replace("/", "-") in days if found[1] else abs(int(found[2]) - seconds) < _DAY
        )
        return "<time>" if is_now else found[0]

    def denoised(line: str) -> str:
        line = line.strip().replace(run_id, "<run>")
        for paths in moves if "/" in line else ():
            line = paths.move(line, anywhere)
        for pattern, placeholder in _EVERYWHERE:
            line = pattern.sub(placeholder, line)
        line = _TEMPORARY.sub(_without_a_random_name, _MOMENT.sub(if_now, line))
        for pattern, placeholder in () if _COMPARISON.search(line) else _OUTSIDE_COMPARISONS:
            line = pattern.sub(placeholder, line)
        line = _SET_OF_TEXTS.sub(
            lambda it: f"{{{', '.join(sorted(it[0][1:-1].split(', ')))}}}", line
        )
        return " ".join(line.split())

    return lambda line: denoised(line[:LONGEST_LINE]) + line[LONGEST_LINE:]


def _without_a_random_name(found: "re.Match[str]") -> str:
    folder, name, prefix, rest = found.groups()
    if prefix:
        return f"{prefix}<tmp>" if len(rest) == 8 or _is_random(rest.lstrip("_")) else found[0]
    if re.match(r"\.?tmp", name):
        return f"{folder}<tmp>" + "".join(re.findall(r"(?<=\w{6})\.\w{1,5}$", name))
    last = _LAST_PART.search(name)
    if last and _is_random(last[2]):
        name = f"{name[: last.start(2)]}<tmp>{name[last.end() :]}"
    return f"{folder}{name}"


def _is_random(word: str) -> bool:
    return not _NUMBERED_WORD.fullmatch(word) or _UNSPEAKABLE.search(word.lower()) is not None
