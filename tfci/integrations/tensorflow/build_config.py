"""A run as the BUILD_CONFIG that TensorFlow's dashboards show, and `tfci repro` reads."""

import os
import re

from tfci.model.record import Record

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}


def build_config(record: Record) -> str:
    variables = {"TFCI": ",".join(record.envs)} | record.overrides | record.passed_env
    variables |= record.matrix_values
    lines = [f"build_file: {_quoted(_script(record))}"]
    lines += [
        f"env_vars: {{ key: {_quoted(name)} value: {_quoted(value)} }}"
        for name, value in variables.items()
    ]
    return "\n".join(lines)


def _script(record: Record) -> str:
    """The job's name, unless the job is one script."""
    first, *others = record.steps
    is_script = not others and re.fullmatch(r"[\w.-]+(/[\w.-]+)+", first.run)
    return first.run.removeprefix("./") if is_script else record.job


def _quoted(text: str) -> str:
    def escaped(found: re.Match[str]) -> str:
        return _ESCAPES.get(found[0]) or "".join(f"\\{byte:03o}" for byte in os.fsencode(found[0]))

    return '"{}"'.format(re.sub(r'[\\"\x00-\x1f\x7f\udc80-\udcff]', escaped, text))
