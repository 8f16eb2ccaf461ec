"""The steps of a Python project that has a lock or a runner of its own."""

import re
import shlex
from collections.abc import Collection
from pathlib import Path

from tfci.config.settings import FAILED_NODES_VARIABLE
from tfci.init.manifests import text_of, toml_of, within
from tfci.init.proposal import REPORT, Proposal
from tfci.init.requirements import FOR_TESTS

PYTEST = [
    "# `tfci repro --failed` and `tfci why` name the tests to run.",
    f'mapfile -t failed < <(printf %s "${{{FAILED_NODES_VARIABLE}-}}")',
    f'python -B -m pytest -p no:cacheprovider --junitxml="$TFCI_OUTPUT_DIR/{REPORT}"'
    ' "${failed[@]}"',
]
ACTIVATE = "source ~/venv/bin/activate"

_ASK_FOR_A_REPORT = f"export PYTEST_ADDOPTS=\"--junitxml='$TFCI_OUTPUT_DIR/{REPORT}'\""
_NO_OTHER_PYTHON = {"UV_PYTHON_DOWNLOADS": "never"}


def own_runner(root: Path) -> Proposal | None:
    """A lock comes first, since it says which versions the project works with."""
    return _uv(root) or _poetry(root) or _tox(root) or _nox(root)


def _options(option: str, names: Collection[str]) -> str:
    return "".join(f" {option} {name}" for name in FOR_TESTS if name in names)


def _has_pytest(lock: Path) -> bool:
    return re.search(r'(?m)^name = "pytest"$', text_of(lock)) is not None


def _uv(root: Path) -> Proposal | None:
    if not (root / "uv.lock").is_file():
        return None
    pyproject = toml_of(root / "pyproject.toml")
    groups = within(pyproject, "dependency-groups")
    extras = within(pyproject, "project", "optional-dependencies")
    for_tests = [str([table.get(name) for name in FOR_TESTS]) for table in (groups, extras)]
    sync = "uv sync --frozen" + " --no-default-groups" * ("pytest" in for_tests[0])
    sync += _options("--group", groups) + _options("--extra", extras)
    if "pytest" not in str(for_tests):
        sync += _first_with_pytest("--group", groups) or _first_with_pytest("--extra", extras)
    sync += " --all-packages" * bool(within(pyproject, "tool", "uv", "workspace"))
    install = ["export UV_PROJECT_ENVIRONMENT=~/venv UV_PYTHON=$TFCI_TOOLS_DIR/bin/python", sync]
    install += [] if _has_pytest(root / "uv.lock") else ["uv pip install --python ~/venv pytest"]
    return Proposal(
        job_tools=("uv",),
        env=_NO_OTHER_PYTHON,
        steps={"install": install, "test": [ACTIVATE, *PYTEST]},
    )


def _first_with_pytest(option: str, table: dict[str, object]) -> str:
    names = (name for name, listed in table.items() if "pytest" in str(listed))
    return next((f" {option} {shlex.quote(name)}" for name in names), "")


def _poetry(root: Path) -> Proposal | None:
    pyproject = toml_of(root / "pyproject.toml")
    poetry = within(pyproject, "tool", "poetry")
    if not poetry and not (root / "poetry.lock").is_file():
        return None
    groups = within(poetry, "group") | within(pyproject, "dependency-groups")
    extras = within(poetry, "extras") | within(pyproject, "project", "optional-dependencies")
    chosen = _options("--with", groups) or _first_with_pytest("--with", groups)
    chosen += _options("--extras", extras) or _first_with_pytest("--extras", extras)
    install = [
        "python -m venv --clear ~/venv",
        ACTIVATE,
        f"poetry install --no-interaction{chosen}",
    ]
    is_listed = _has_pytest(root / "poetry.lock") or "'pytest" in str([groups, extras, poetry])
    return Proposal(
        job_tools=("poetry",),
        steps={
            "install": install + ["pip install pytest"] * (not is_listed),
            "test": [ACTIVATE, *PYTEST],
        },
    )


def _tox(root: Path) -> Proposal | None:
    """Only if it is known to run something: tox passes an environment that has no commands."""
    base, commands = _tox_commands(root)
    if not commands or (factor := _tox_factor(commands) if base == "testenv" else "") is None:
        return None
    name = f"py-{factor}" if factor else "py"
    tox = f"tox run -e {name} --workdir ~/tox --skip-missing-interpreters=false"
    return _through(("tox",), f"{tox} \\\n  --override '{base}.pass_env+=PYTEST_ADDOPTS'", commands)


def _tox_commands(root: Path) -> tuple[str, str]:
    """The name of the base environment's table, and its commands as text."""
    ini = text_of(root / "tox.ini") or text_of(root / "setup.cfg")
    section = re.search(r"(?ms)^\[testenv\]\s*$(.*?)(?=^\[|\Z)", ini)
    listed = re.search(r"(?m)^commands\s*=(.*(?:\n(?:[ \t].*)?$)*)", section[1] if section else "")
    if listed:
        return "testenv", re.sub(r"(?m)^\s*#.*", "", listed[1]).strip()
    file, name = "tox.toml", "env_run_base"
    if not (root / file).is_file():
        file, name = "pyproject.toml", "tool.tox.env_run_base"
    return name, str(within(toml_of(root / file), *name.split(".")).get("commands") or "")


def _tox_factor(commands: str) -> str | None:
    """What an environment's name needs for the tests to run: empty if nothing, None if unknown."""
    lines = [line.strip() for line in commands.splitlines() if line.strip()]
    with_pytest = [line for line in lines if "pytest" in line]
    conditions = [re.match(r"([\w!{},.-]+):\s", line) for line in with_pytest or lines]
    if not all(conditions):
        return ""
    return next((each[1] for each in conditions if each and each[1] in FOR_TESTS), None)


def _nox(root: Path) -> Proposal | None:
    code = text_of(root / "noxfile.py")
    sessions = re.findall(r"(?ms)^@(?:\w+\.)?session\b.*?^def (\w+)", code)
    if not (name := next((each for each in FOR_TESTS if each in sessions), None)):
        return None
    nox = f'nox --session {name} --envdir ~/nox --force-python "$TFCI_PYTHON_VERSION"'
    tools = ("nox", *["uv"] * bool(re.search(r"""venv_backend\s*=\s*["']uv["']""", code)))
    return _through(tools, f"{nox} \\\n  --error-on-missing-interpreters", code)


def _through(tools: tuple[str, ...], command: str, its_settings: str) -> Proposal:
    has_pytest = "pytest" in its_settings
    note = f"{tools[0]} does not seem to run pytest. List any JUnit XML file under `reports`."
    return Proposal(
        job_tools=tools,
        env=_NO_OTHER_PYTHON,
        steps={"test": [*[_ASK_FOR_A_REPORT] * has_pytest, command]},
        reports=(REPORT,) if has_pytest else (),
        notes=() if has_pytest else (note,),
    )
