"""Telling a step which tests failed, so that it can run only those."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfci.config import settings
from tfci.integrations.reports.junit import UNFINISHED
from tfci.model.outcome import failed_step, last_results
from tfci.model.plan import Narrowing
from tfci.model.record import Record

_MOST_BYTES = 30_000  # Linux limits a variable to 128 KiB, and the other forms are longer
_TELLS_APART = re.compile(r"( \(in .*\))?( \(#\d+\))?$")


def narrowings(record: Record) -> Iterator[Narrowing]:
    """Nothing unless the failed tests of its reports can all be named."""
    step = failed_step(record)
    if step is None or record.narrowed_to or not record.report_globs:
        return
    if any(call.step == step.name for call in record.bazel_calls):
        return
    labels = [t.label for t in last_results(record, step.name) if t.status in ("failed", "timeout")]
    names = tuple(sorted({_TELLS_APART.sub("", each, count=1) for each in labels}))
    text = "".join(names)
    if (
        names
        and UNFINISHED not in names
        and text.isprintable()
        and len(text.encode()) < _MOST_BYTES
    ):
        yield Narrowing(call=0, command="tests", patterns=names, step=step.name)


def variables_for(names: Sequence[str], root: Path) -> dict[str, str]:
    cases = dict.fromkeys(name.split("::", 1)[-1].strip() for name in names)
    # A backslash before a letter or a space means something else to each runner.
    escaped = (re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", each) for each in cases)
    variables = {
        settings.FAILED_TESTS_VARIABLE: "\n".join(names),
        settings.FAILED_PATTERN_VARIABLE: f"^({'|'.join(escaped)})$",
    }
    node_ids = [each for name in names if (each := _node_id(name, root))]
    if len(node_ids) == len(names):
        variables[settings.FAILED_NODES_VARIABLE] = "\n".join(node_ids)
    return variables


def _node_id(label: str, root: Path) -> str | None:
    """pytest's report has dots both between folders and between classes."""
    dotted, _, name = label.partition("::")
    parts = dotted.split(".")
    for count in range(len(parts), 0, -1):
        file = "/".join(parts[:count]) + ".py"
        if not file.startswith(("-", "/", "@")) and os.path.isfile(root / file):  # noqa: PTH113
            return "::".join(filter(None, (file, *parts[count:], name)))
    return None
