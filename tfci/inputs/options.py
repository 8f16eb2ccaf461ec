"""The single options in which two command lines differ."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tfci.config import settings
from tfci.sandbox.docker.args import asks_for_gpus, split_options
from tfci.util.errors import UsageError

# Docker's options that are limits. One for swap is invalid without one for memory.
LIMITS = {"--memory": "memory", "--memory-swap": "memory", "--cpus": "cpus", "--gpus": "gpus"}
LIMITS |= {"--cpuset-cpus": "cpuset", "--shm-size": "shm_size", "--pids-limit": "pids"}


class OptionPair(NamedTuple):
    """What each side has in one place of the line. Empty if it has nothing there."""

    good: str
    bad: str
    limit: str | None = None


def rendered(pairs: Sequence[OptionPair], taken: Collection[int | None]) -> str:
    return " ".join(filter(None, (s.bad if n in taken else s.good for n, s in enumerate(pairs))))


def has(line: str, option: str) -> bool:
    ours, wanted = (" ".join(each.replace("=", " ").split()) for each in (line, option))
    return f" {wanted} " in f" {ours} "


def pairs_in(variable: str, good: str, bad: str) -> list[OptionPair]:
    """Empty unless the variable holds options."""
    if variable == settings.DOCKER_ARGS.name:
        return _docker_pairs(good, bad)
    return _aligned(_options(good), _options(bad)) if variable.endswith("_ARGS") else []


def _docker_pairs(good: str, bad: str) -> list[OptionPair]:
    try:
        sides = [[f"{n}={v}" for n, v in split_options(each.split())] for each in (good, bad)]
    except UsageError:  # a run on the host never reads them
        return _aligned(_options(good), _options(bad))

    def only(limit: str | None) -> list[list[str]]:
        return [[each for each in side if _limit_of(each) == limit] for side in sides]

    limits = [
        OptionPair(" ".join(only(n)[0]), " ".join(only(n)[1]), n)
        for n in sorted({*LIMITS.values()})
    ]
    return [*_aligned(*only(None)), *limits]


def _limit_of(option: str) -> str | None:
    name, _, value = option.partition("=")
    return LIMITS.get("--gpus" if asks_for_gpus(name, value) else name)


def _options(text: str) -> list[str]:
    """`--config cuda` is one."""
    options: list[str] = []
    for word in text.split():
        last = options[-1] if options else ""
        if last.startswith("-") and not word.startswith("-") and not {*last} & {*"= "}:
            options[-1] += f" {word}"
        else:
            options.append(word)
    return options


def _name(option: str) -> str:
    return option.replace("=", " ").split()[0]


def _aligned(good: list[str], bad: list[str]) -> list[OptionPair]:
    pairs: list[OptionPair] = []
    for _, start, end, other_start, other_end in _blocks(good, bad):
        ours, theirs = good[start:end], bad[other_start:other_end]
        # Within what differs, an option that only changes its value is one change.
        for tag, a, b, c, d in _blocks([*map(_name, ours)], [*map(_name, theirs)]):
            if tag == "equal":
                pairs += map(OptionPair, ours[a:b], theirs[c:d])
            else:
                pairs += [
                    *(OptionPair(o, "") for o in ours[a:b]),
                    *(OptionPair("", o) for o in theirs[c:d]),
                ]
    return pairs


def _blocks(a: list[str], b: list[str]) -> Sequence[tuple[str, int, int, int, int]]:
    import difflib  # only a search needs it

    return difflib.SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
