"""Sizes as people write them."""

import re


def parse_size(text: str) -> int:
    """Bytes, from a text such as 512m or 1.5GiB. Raises ValueError."""
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?)([kmgt]?)i?b?", text.lower())
    if not match:
        raise ValueError
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))
