"""The types of options' values. argparse puts their names into its error messages."""

import argparse
import re
from typing import TYPE_CHECKING

from tfci.util.sizes import parse_size

if TYPE_CHECKING:
    from datetime import date


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise ValueError
    return int(text)


def port(text: str) -> int:
    if number(text) > 65535:
        raise ValueError
    return int(text)


def day(text: str) -> "date":
    from datetime import date

    match = re.fullmatch(r"([1-9]\d{3})-?(\d\d)-?(\d\d)", text, re.ASCII)
    try:
        return date(*map(int, match.groups() if match else (0, 0, 0)))
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a day such as 2026-01-31") from None


def shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"'{text}' is not I/N with I from 1 to N, as in 1/2")
    return int(match[1]), int(match[2])


def size(text: str) -> int:
    try:
        if not text.isdecimal() or text == "0":  # 20 is more likely to mean 20G than 20 bytes
            return parse_size(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a size with its unit, such as 20G")
