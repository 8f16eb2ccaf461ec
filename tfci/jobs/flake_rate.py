"""How often runs of one Plan failed."""

import math
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from tfci.model.record import Record

_Z_95 = 1.96


class TestRate(Struct, frozen=True):
    label: str
    failed: int  # runs in which any attempt did
    runs: int


class FlakeRate(Struct, frozen=True, kw_only=True):
    ids: tuple[str, ...]
    runs: int
    failed: int
    rate: float
    interval: tuple[float, float]  # Wilson's, for 95%
    tests: tuple[TestRate, ...]


def flake_rate(records: Sequence[Record]) -> FlakeRate:
    decided = [each for each in records if each.repeated and each.status in ("passed", "failed")]
    runs, failed = len(decided), sum(each.status == "failed" for each in decided)
    ran: Counter[str] = Counter()
    broke: Counter[str] = Counter()
    for record in decided:
        ran.update({test.label for test in record.tests if test.status != "skipped"})
        broke.update({t.label for t in record.tests if t.status not in ("passed", "skipped")})
    worst_first = sorted(broke, key=lambda label: (-broke[label], label))
    return FlakeRate(
        ids=tuple(each.id for each in decided),
        runs=runs,
        failed=failed,
        rate=failed / runs if runs else 0,
        interval=_wilson(failed, runs) if runs else (0, 1),
        tests=tuple(TestRate(label, broke[label], ran[label]) for label in worst_first),
    )


def _wilson(hits: int, runs: int) -> tuple[float, float]:
    square = _Z_95**2
    middle = (hits + square / 2) / (runs + square)
    reach = _Z_95 * math.sqrt(hits * (runs - hits) / runs + square / 4) / (runs + square)
    return round(abs(middle - reach), 4), round(middle + reach, 4)
