"""What TensorFlow's dashboards give: BUILD_CONFIG text, a console log, a GitHub Actions log."""

import codecs
import re
from collections.abc import Iterator

from tfci.config import settings
from tfci.model.outcome import FailedTest, Outcome, failure_of
from tfci.model.paths import Paths
from tfci.model.plan import Source
from tfci.model.recipe import Recipe
from tfci.model.signature import COLOUR
from tfci.replay.original import Original
from tfci.run.environment import passed_variables

_GH_PREFIX = re.compile(r"([^\t]*)\t[^\t]*\t\ufeff?(?=\d{4}-\d\d-\d\dT)")  # job, then step
_TIMESTAMP = re.compile(r"\ufeff?\[?(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d:[\d.]+Z?\]? ?")
_STRING = r"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""
_KEY, _VALUE, _BUILD_FILE = (
    rf"""["']?\b{field}["']?\s*[:=]\s*{_STRING}""" for field in ("key", "value", "build_file")
)
_DECLARED = re.compile(r"""declare -x (TFCI\w*)=("(?:[^"\\]|\\.)*"|\$'(?:[^'\\]|\\.)*')\s*$""")
_SCRIPT = r"(?<![\w./-])[\w./-]+\.sh\b"
_FAILED_TEST = re.compile(r"(?m)^(@*[\w.~+-]*//\S+) +(FAILED|TIMEOUT) in ")
_COMMIT_VARIABLES = ("KOKORO_GIT_COMMIT", "GITHUB_SHA")
_HIDDEN = "***"  # how GitHub shows a secret


def read(text: str) -> list[Original]:
    """One for each job in the text that has an invocation, those that failed last."""
    jobs: dict[str, list[str]] = {}
    dates: dict[str, str] = {}
    for line in COLOUR.sub("", text).splitlines():
        job = ""
        if prefix := _GH_PREFIX.match(line):
            job, line = prefix[1], line[prefix.end() :]
        if stamp := _TIMESTAMP.match(line):
            dates.setdefault(job, stamp[1])
            line = line[stamp.end() :]
        jobs.setdefault(job, []).append(line)
    texts = {job: "\n".join(lines) for job, lines in jobs.items()}
    in_order = sorted(texts, key=lambda job: "##[error]" in texts[job])
    return [found for job in in_order if (found := _invocation(texts[job], dates.get(job)))]


def _invocation(text: str, date: str | None) -> Original | None:
    config_script, config_variables = _build_config(text)
    step_script, step_variables = _actions_step(text)
    variables = config_variables | step_variables | _console_variables(text)
    script = step_script or config_script
    if not config_script and not any(name.startswith("TFCI") for name in variables):
        return None
    variables = {name: value for name, value in variables.items() if _HIDDEN not in value}
    selection = variables.get("TFCI")
    envs = None if selection is None else tuple(selection.replace(",", " ").split())
    overrides = {
        name: value
        for name, value in variables.items()
        if name.startswith("TFCI_") and name not in settings.SET_FOR_STEPS
    }
    notes = []
    if step_variables and "no_docker" in (envs or ()):
        notes.append(_into_job_container(text, overrides))
    recipe = Recipe(
        job=script,
        envs=envs,
        overrides=overrides,
        passed_env=passed_variables(variables, ["*"]),
        date=date,
        source=_source(text, variables),
        paths=Paths(checkout=variables.get(settings.ROOT_VARIABLE, "")),
        remote_uses=("execution",) if "rbe" in (envs or ()) else (),
        outcome=_outcome(text),
    )
    return Original(recipe, notes=tuple(notes))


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
    known = re.sub(rb"""\\(?![\\'"abfnrtv0-7]|x[0-9a-fA-F]{2})|(\\\\)""", rb"\\\\", raw)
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


def _actions_step(text: str) -> tuple[str | None, dict[str, str]]:
    """The script and variables of the step that runs upstream's CI."""
    # A workflow's variables show in every step, so the script decides.
    steps = sorted(
        _steps_with_tfci(text), key=lambda s: ("ci/official" in (s[0] or ""), bool(s[0]))
    )
    return steps[-1] if steps else (None, {})


def _steps_with_tfci(text: str) -> Iterator[tuple[str | None, dict[str, str]]]:
    for part in text.split("##[group]"):
        block = part.partition("##[endgroup]")[0]
        command, _, listed = f"\n{block}".partition("\nenv:\n")
        indented = re.match(r"(?: +.*\n?)*", listed)
        variables = dict(re.findall(r"(?m)^ +(\w+): ?(.*?) *$", indented[0] if indented else ""))
        if inline := re.search(rf"""\bTFCI=["']?([\w,]+)["']? +(?:bash +)?({_SCRIPT})""", command):
            yield inline[2], variables | {"TFCI": inline[1]}
        elif "TFCI" in variables:
            scripts = re.findall(_SCRIPT, command) if re.match(r"\s*Run ", command) else []
            yield max(scripts, key=lambda name: "ci/official" in name, default=None), variables


def _into_job_container(text: str, overrides: dict[str, str]) -> str:
    """On GitHub, no_docker means that the job is in a container already."""
    overrides[settings.DOCKER_ENABLE.name] = "auto"
    pulled = re.search(r"docker pull (\S+)\n(?:(?:(?!##\[).*\n)*?Digest: (sha256:\w+))?", text)
    if pulled is None:
        return (
            "no_docker meant the job's own container, which the log does not name, so this "
            f"takes the envs' image. --set {settings.DOCKER_IMAGE.name}=... gives another."
        )
    name, digest = pulled.groups()
    image = f"{name}@{digest}" if digest and "@" not in name else name
    overrides[settings.DOCKER_IMAGE.name] = image
    return f"no_docker meant the job's own container, so this runs in its image, {image}."


def _source(text: str, variables: dict[str, str]) -> Source:
    """From what actions/checkout prints."""
    logged = re.search(r"git log -1 --format='?%H'?\n'?([0-9a-f]{40})\b", text)
    named = (variables.get(name, "") for name in _COMMIT_VARIABLES)
    commits = [logged[1]] if logged else [c for c in named if re.fullmatch(r"[0-9a-f]{40}", c)]
    merge = re.search(r"HEAD is now at \w+ Merge ([0-9a-f]{40}) into ([0-9a-f]{40})", text)
    remote = re.search(r"git remote add origin (\S+)", text)
    return Source(
        remote=remote[1] if remote else None,
        commit=commits[0] if commits else None,
        parents=(merge[2], merge[1]) if merge and commits else (),
    )


def _outcome(text: str) -> Outcome | None:
    tests = [
        FailedTest(label=label, status="timeout" if word == "TIMEOUT" else "failed")
        for label, word in dict(_FAILED_TEST.findall(text)).items()
    ]
    return failure_of(tests) if tests else None
