"""The names of the tests that a runner's output says have failed."""

import re
from collections.abc import Iterable

_FAILED = re.compile(
    "|".join(
        (
            # pytest
            r"(?:FAILED|ERROR) (\S+\.py(?:::[^\s\[]+(?:\[.*?\](?= - |$))?)?)(?: - |$| \.\.\.)",
            r"(?:FAIL|ERROR): (\w+ \([\w.]+\))",  # unittest
            r"--- FAIL: (\S+)",  # Go
            r"test (\S+) \.\.\. FAILED",  # Cargo
            r"\[ +FAILED +\] ([\w/]+\.[\w/]+)",  # gtest
            r"\d+ - (\S+) \((?:Failed|SEGFAULT|Timeout)\)",  # ctest
            r"(@*[\w.~+-]*//\S+) +(?:FAILED|TIMEOUT) in ",  # Bazel
            r"● (.+ › .+)",  # jest  # noqa: RUF001
        )
    )
)


def failed_tests(lines: Iterable[str]) -> tuple[str, ...]:
    found = filter(None, (_FAILED.match(line.strip()[:1000]) for line in lines))
    return tuple(sorted({"".join(filter(None, each.groups())) for each in found}))
