"""A first job for a Python project."""

import re
import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfci.config.project import Project
from tfci.config.settings import TOOL_SPEC
from tfci.init.manifests import files_near_the_top, text_of
from tfci.init.proposal import COMPILER, Channel, Proposal
from tfci.init.python_runners import ACTIVATE, PYTEST, own_runner
from tfci.init.requirements import Needs, read_needs
from tfci.toolchain.specs import package_name
from tfci.util.errors import UsageError

VERSION_FILE = "pyproject.toml"

_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
_MARKERS_OF_RUNNERS = ("tox.ini", "tox.toml", "noxfile.py")
_PYTHONS = ("3.13", "3.12", "3.11", "3.10", "3.9", "3.14")  # packages come last for the newest
_CONDA_NAMES = {"opencv-python": "opencv", "tables": "pytables", "torch": "pytorch"}
_COMPILED = (".c", ".cc", ".cpp", ".pyx")
_NOT_THE_PACKAGE = re.compile(r"(tests?|docs?|examples?|benchmarks?)/")
_DEFAULT_ENV = """\
# Loaded first. setuptools would take a folder named build_output for a package.
TFCI_OUTPUT_DIR=_build_output
"""


def recognises(project: Project) -> bool:
    return any((project.root / marker).is_file() for marker in _MARKERS + _MARKERS_OF_RUNNERS)


def has_only_tools(project: Project) -> bool:
    """A project in another language may have such files for its scripts or its documents."""
    is_package = re.search(
        r"(?m)^\[(project|build-system|tool\.poetry)\]", text_of(project.root / "pyproject.toml")
    )
    return not is_package and not (project.root / "setup.py").is_file()


def propose(project: Project, channel: Channel) -> Proposal:
    needs = read_needs(project.root)
    python = _python_for(needs.python, text_of(project.root / ".python-version"))
    proposal = own_runner(project.root) or _with_conda_packages(needs, python.rstrip("t"), channel)
    has_rust = needs.is_package and (project.root / "Cargo.toml").is_file()
    is_compiled = has_rust or (needs.is_package and _has_compiled_code(project))
    return replace(
        proposal,
        envs=("py" + python.replace(".", ""),),
        platform_tools=(COMPILER,) if is_compiled else (),
        job_tools=(*proposal.job_tools, *["rust"] * has_rust),
        default_env=_DEFAULT_ENV if needs.guesses_packages else None,
    )


def _with_conda_packages(needs: Needs, python: str, channel: Channel) -> Proposal:
    wanted = _merged([Requirement("pip"), Requirement("pytest"), *needs.requirements], python)
    wanted.pop(needs.name, None)  # an extra can name the project's other extras
    spellings = {name: list(_conda_specs(name, each)) for name, each in wanted.items()}
    every = [spec for specs in spellings.values() for spec in specs]
    served = channel.solver.python_packages(every)
    locked = {
        name: next((spec for spec in specs if package_name(spec) in served), None)
        for name, specs in spellings.items()
    }
    tools = _fitting([*filter(None, locked.values())], python, channel)
    for_pip = [str(wanted[name]) for name, spec in locked.items() if spec not in tools]
    note = f"the conda channel has no fitting {', '.join(for_pip)}, so pip fetches that, unlocked."
    return Proposal(
        job_tools=tuple(sorted(tools)),
        steps=_steps(needs.is_package, for_pip),
        notes=(note,) if for_pip else (),
    )


def _python_for(allowed: SpecifierSet, pinned: str) -> str:
    """`pinned` is the text of .python-version."""
    own = re.match(r"\s*(3\.\d+)[.\d]*(t?)", pinned)
    wanted = "".join(own.groups()) if own else ""
    is_shipped = wanted in (*_PYTHONS, "3.13t", "3.14t")
    for version in (wanted, *_PYTHONS) if is_shipped else _PYTHONS:
        if f"{version.rstrip('t')}.99" in allowed:  # the lock takes the newest of a series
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
    names = (path.relative_to(project.root) for path in files_near_the_top(project.root, "*"))
    return any(n.suffix in _COMPILED and not _NOT_THE_PACKAGE.match(str(n)) for n in names)


def _steps(is_package: bool, for_pip: Sequence[str]) -> dict[str, list[str]]:
    if not is_package and not for_pip:
        return {"test": PYTEST}
    pip = "~/venv/bin/python -m pip install"
    install = ["python -m venv --clear --system-site-packages --without-pip ~/venv"]
    install += [f"{pip} {shlex.join(for_pip)}"] if for_pip else []
    install += [f"{pip} --no-build-isolation --editable ."] if is_package else []
    return {"install": install, "test": [ACTIVATE, *PYTEST]}
