"""The functions that the public headers declare, as a test's runfiles have them."""

import re
from pathlib import Path

LIBRARY = "runtime/c/libtfci_runtime.so"


def declarations() -> dict[str, tuple[str, list[str]]]:
    """For each function, the types of its result and of its parameters."""
    text = "".join(path.read_text() for path in sorted(Path("runtime/c").rglob("*.h")))
    text = re.sub(r"(?s)/\*.*?\*/", "", text)
    text = re.sub(r"void \(\*(\w+)\)\([^)]*\)", r"callback \1", text)
    return {
        name: (
            result,
            [each.strip().rpartition(" ")[0] for each in listed.split(",") if " " in each],
        )
        for result, name, listed in re.findall(r"(?m)^(\w[\w *]*) (TFE?_\w+)\(([^)]*)\);", text)
    }
