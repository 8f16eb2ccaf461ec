"""What TensorFlow's dashboards give: BUILD_CONFIG text, a console log, a GitHub Actions log."""

import codecs
import re

from tfci.config import settings
from tfci.config.pass_env import passed_variables
from tfci.integrations.tensorflow import actions_log
from tfci.model.outcome import FailedTest, Outcome, failure_of
from tfci.model.paths import Paths
from tfci.model.recipe import Recipe
from tfci.util.lists import split_list
from tfci.util.plain_text import with_escapes, without_codes

_GH_PREFIX = re.compile(r"([^\t]*)\t[^\t]*\t\ufeff?(?=\d{4}-\d\d-\d\dT)")  # job, then step
_TIMESTAMP = re.compile(r"\ufeff?\[?(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d:[\d.]+Z?\]? ?")
_STRING = r"""(?<!\\)("[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*')"""
_KEY, _VALUE, _BUILD_FILE = (
    rf"""["']?\b{field}["']?\s*[:=]\s*{_STRING}""" for field in ("key", "value", "build_file")
)
_DECLARED = re.compile(r"""declare -x (TFCI\w*)=("(?:[^"\\]|\\.)*"|\$'(?:[^'\\]|\\.)*')\s*$""")
_FAILED_TEST = re.compile(r"(?m)^(@*[\w.~+-]*//\S+) +(FAILED|TIMEOUT) in ")
MAX_LINE_LENGTH = 1 << 17  # also Linux's, for one variable
_HIDDEN = "***"  # how GitHub shows a secret

Invocation = tuple[Recipe, tuple[str, ...]]  # with what was assumed


def read(text: str) -> list[Invocation]:
    """One for each job in the text that has an invocation, those that failed last."""
    if "TFCI" not in text and "build_file" not in text:
        return []
    jobs: dict[str, list[str]] = {}
    dates: dict[str, str] = {}
    for line in without_codes(with_escapes(text)).splitlines():
        job = ""
        if prefix := _GH_PREFIX.match(line):
            job, line = prefix[1], line[prefix.end() :]
        if stamp := _TIMESTAMP.match(line):
            dates.setdefault(job, stamp[1])
            line = line[stamp.end() :]
        if len(line) <= MAX_LINE_LENGTH:
            jobs.setdefault(job, []).append(line)
    texts = {job: "\n".join(lines) for job, lines in jobs.items()}
    in_order = sorted(texts, key=lambda job: "##[error]" in texts[job])
    return [found for job in in_order if (found := _invocation(texts[job], dates.get(job)))]


def _invocation(text: str, date: str | None) -> Invocation | None:
    config_script, config_variables = _build_config(text)
    step_script, step_variables = actions_log.tfci_step(text)
    variables = config_variables | step_variables | _console_variables(text)
    script = step_script or config_script
    if not config_script and not any(name.startswith("TFCI") for name in variables):
        return None
    variables = {name: value for name, value in variables.items() if _HIDDEN not in value}
    selection = variables.get("TFCI")
    envs = None if selection is None else tuple(split_list(selection))
    overrides = {
        name: value
        for name, value in variables.items()
        if name.startswith("TFCI_") and name not in settings.SET_FOR_STEPS
    }
    notes = []
    if step_variables and "no_docker" in (envs or ()):
        notes.append(actions_log.into_job_container(text, overrides))
    recipe = Recipe(
        job=script,
        envs=envs,
        overrides=overrides,
        passed_env=passed_variables(variables, ["*"]),
        date=date,
        source=actions_log.checked_out(text, variables),
        paths=Paths(checkout=variables.get(settings.ROOT_VARIABLE, "")),
        remote_uses=("execution",) if "rbe" in (envs or ()) else (),
        outcome=_outcome(text),
    )
    return recipe, tuple(notes)


def _build_config(text: str) -> tuple[str | None, dict[str, str]]:
    if "build_file" not in text and "env_vars" not in text:
        return None, {}
    text = re.sub(rf"{_STRING}|#.*", lambda match: match[1] or "", text)
    pairs = re.findall(rf"\{{\s*{_KEY}[\s,;]*{_VALUE}", text)
    pairs += [pair[::-1] for pair in re.findall(rf"\{{\s*{_VALUE}[\s,;]*{_KEY}", text)]
    script = re.search(_BUILD_FILE, text)
    variables = {_unquote(key): _unquote(value) for key, value in pairs}
    return _unquote(script[1]) if script else None, variables


def _unquote(quoted: str) -> str:
    """Reads a string with C's escapes."""
    raw = quoted.removeprefix("$")[1:-1].encode(errors="surrogateescape")
    known = re.sub(
        rb"""\\(?![\\'"abfnrtv0-3]|[4-7](?![0-7]{2})|x[0-9a-fA-F]{2})|(\\\\)""", rb"\\\\", raw
    )
    return codecs.escape_decode(known)[0].decode(errors="surrogateescape")


def _console_variables(text: str) -> dict[str, str]:
    """The resolved values, with the caller's overrides, which the log has after them, on top."""
    lines = text[text.find("==TFCI==") :].splitlines() if "==TFCI==" in text else []
    return {
        found[1]: _unquote(found[2])
        if found[2].startswith("$")
        else re.sub(r'\\(["$`\\])', r"\1", found[2][1:-1])
        for found in map(_DECLARED.search, lines)
        if found
    }


def _outcome(text: str) -> Outcome | None:
    tests = [
        FailedTest(label=label, status="timeout" if word == "TIMEOUT" else "failed")
        for label, word in dict(_FAILED_TEST.findall(text)).items()
    ]
    return failure_of(tests) if tests else None
