"""A first job for a Python project."""

import re
import shlex
from collections.abc import Iterator, Sequence

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfci.config.project import Project
from tfci.config.settings import FAILED_NODES_VARIABLE, TOOL_SPEC
from tfci.init.proposal import COMPILER, REPORT, Channel, Proposal
from tfci.init.requirements import read_needs
from tfci.toolchain import conda
from tfci.toolchain.specs import package_name
from tfci.util.errors import UsageError

VERSION_FILE = "pyproject.toml"

_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
_PYTHONS = ("3.13", "3.12", "3.11", "3.10", "3.9", "3.14")  # packages come last for the newest
_CONDA_NAMES = {"opencv-python": "opencv", "tables": "pytables", "torch": "pytorch"}
_COMPILED = (".c", ".cc", ".cpp", ".pyx")
_DEFAULT_ENV = """\
# Loaded first. setuptools would take a folder named build_output for a package.
TFCI_OUTPUT_DIR=_build_output
"""


def recognises(project: Project) -> bool:
    return any((project.root / marker).is_file() for marker in _MARKERS)


def propose(project: Project, channel: Channel) -> Proposal:
    needs = read_needs(project.root)
    python = _python_for(needs.python)
    wanted = _merged([Requirement("pip"), Requirement("pytest"), *needs.requirements], python)
    wanted.pop(needs.name, None)  # an extra can name the project's other extras
    spellings = {name: list(_conda_specs(name, each)) for name, each in wanted.items()}
    every = [spec for specs in spellings.values() for spec in specs]
    served = conda.python_packages(every, channel.name, channel.cache)
    locked = {
        name: next((spec for spec in specs if package_name(spec) in served), None)
        for name, specs in spellings.items()
    }
    tools = _fitting([*filter(None, locked.values())], python, channel)
    for_pip = [str(wanted[name]) for name, spec in locked.items() if spec not in tools]
    note = f"the channel has no fitting {', '.join(for_pip)}, so pip fetches that, unlocked."
    return Proposal(
        envs=("py" + python.replace(".", ""),),
        platform_tools=(COMPILER,) if needs.is_package and _has_compiled_code(project) else (),
        job_tools=tuple(sorted(tools)),
        steps=_steps(needs.is_package, for_pip),
        has_report=True,
        default_env=_DEFAULT_ENV if needs.guesses_packages else None,
        notes=(note,) if for_pip else (),
    )


def _python_for(allowed: SpecifierSet) -> str:
    for version in _PYTHONS:
        if f"{version}.99" in allowed:  # the lock takes the newest of a series
            return version
    raise UsageError(
        f"the project asks for Python {allowed}, and the shipped envs have 3.9 to 3.14",
        "write ci/jobs.yaml yourself, with an env that sets TFCI_PYTHON_VERSION.",
    )


def _merged(requirements: Sequence[Requirement], python: str) -> dict[str, Requirement]:
    """Those that apply in the sandbox, once each and without markers."""
    sandbox = {"python_version": python, "python_full_version": f"{python}.99", "extra": ""}
    sandbox |= {"sys_platform": "linux", "platform_system": "Linux", "platform_machine": "x86_64"}
    merged: dict[str, Requirement] = {}
    for each in requirements:
        if each.marker is None or each.marker.evaluate(sandbox):
            one = merged.setdefault(canonicalize_name(each.name), Requirement(each.name))
            one.specifier &= each.specifier
            one.extras |= each.extras
            one.url = one.url or each.url
    return merged


def _conda_specs(name: str, requirement: Requirement) -> Iterator[str]:
    """What conda-forge may call it, likeliest first."""
    guesses = (name, name.replace("-", "_"), f"python-{name}", f"{name}-python", f"{name}-py")
    for guess in dict.fromkeys((_CONDA_NAMES.get(name, name), *guesses)):
        spec = f"{guess}{requirement.specifier}"
        if not requirement.url and re.fullmatch(TOOL_SPEC, spec) and "===" not in spec:
            yield spec


def _fitting(specs: list[str], python: str, channel: Channel) -> list[str]:
    """Those that can be installed together for this Python. Earlier ones have the first say."""
    base = [f"python={python}"]
    if channel.can_install([*base, *specs]):
        return specs
    kept: list[str] = []
    for spec in specs:
        if channel.can_install([*base, *kept, spec]):
            kept.append(spec)
    return kept


def _has_compiled_code(project: Project) -> bool:
    near_the_top = (
        path for depth in range(4) for path in project.root.glob("[!.]*/" * depth + "*")
    )
    return any(path.suffix in _COMPILED for path in near_the_top)


def _steps(is_package: bool, for_pip: Sequence[str]) -> dict[str, list[str]]:
    pytest = f'python -B -m pytest -p no:cacheprovider --junitxml="$TFCI_OUTPUT_DIR/{REPORT}"'
    test = [
        "# `tfci repro --failed` and `tfci why` name the tests to run.",
        f'mapfile -t failed < <(printf %s "${{{FAILED_NODES_VARIABLE}-}}")',
        f'{pytest} "${{failed[@]}}"',
    ]
    if not is_package and not for_pip:
        return {"test": test}
    pip = "~/venv/bin/python -m pip install"
    install = ["python -m venv --clear --system-site-packages --without-pip ~/venv"]
    install += [f"{pip} {shlex.join(for_pip)}"] if for_pip else []
    install += [f"{pip} --no-build-isolation --editable ."] if is_package else []
    return {"install": install, "test": ["source ~/venv/bin/activate", *test]}
