"""The one table of actions: what each becomes in a replay. Any other is unmatched."""

import re
from collections.abc import Callable

from msgspec import Struct

from tfci.providers.github.log import LoggedStep
from tfci.providers.logged_job import holds_only_downloads

CHECKOUT = "actions/checkout"
_VERSION = r"(\d+(?:\.\d+){0,2})"


class Use(Struct, frozen=True):
    """An action in a job."""

    step: LoggedStep
    output: str  # with that of its inner steps
    tool_cache: str
    programs: dict[str, str]  # the versions that the job's steps name

    def input(self, *names: str) -> str:
        return next(filter(None, (self.step.inputs.get(name, "").strip() for name in names)), "")

    def version(self, in_output: str, *inputs: str) -> str:
        """The one that it turned out to be, or else as much of one as was asked for."""
        asked = self.input(*inputs).rpartition("\n")[2]
        found = re.findall(in_output.replace("#", _VERSION), self.output) if in_output else []
        return str(["", *re.findall(f"^v?{_VERSION}", asked), *found][-1])


class StandIn(Struct, frozen=True):
    tools: dict[str, str] = {}  # conda packages with their versions, which may be empty
    commands: tuple[tuple[str, ...], ...] = ()  # the arguments of tfci-set-up
    unmatched: tuple[str, ...] = ()


class Action(Struct, frozen=True):
    stand_in: Callable[[Use], StandIn]
    inner: str = ""  # for a composite one, what tells its own steps if no workflow file does


def _python(use: Use) -> StandIn:
    if "PyPy" in use.output or "GraalPy" in use.output:
        return StandIn(unmatched=("its Python is not CPython",))
    version = use.version(r"set ?up CPython \(#", "python-version")
    folder = f"{use.tool_cache}/Python/{version or 'any'}/x64"
    tools = {"python": version}
    if re.search(r"\dt$", use.input("python-version")) or use.input("freethreaded") == "true":
        tools["python-freethreading"], folder = "", f"{folder}-freethreaded"
    others = use.input("python-version").splitlines()[:-1]
    return StandIn(
        tools,
        (("python", folder, *filter(None, [use.programs.get("pip")])),),
        tuple(f"its further Python {each}" for each in others),
    )


def _uv(use: Use) -> StandIn:
    tools = {"uv": use.version(r"installed uv version #", "version")}
    # uv would download it from GitHub.
    if python := use.programs.get("python") or use.version("", "python-version"):
        tools["python"] = python
    activates = (
        use.input("activate-environment") == "true" or "Activating python venv" in use.output
    )
    return StandIn(tools, (("uv-environment",),) * activates)


def _poetry(use: Use) -> StandIn:
    asked = re.findall(r"^\d[\w.]*", use.input("version", "poetry-version"))
    said = re.findall(r"(?:Poetry \((?:version )?|package poetry )(\d[\w.]*)", use.output)
    spec = "==".join(["poetry", *[*said, *asked][:1]])
    settings = (
        ("variable", f"POETRY_{name.upper().replace('-', '_')}", use.input(name))
        for name in ("virtualenvs-create", "virtualenvs-in-project")
        if use.input(name)
    )
    return StandIn({}, (("program", "poetry", spec, *use.input("plugins").split()), *settings))


def _conda(program: str) -> Callable[[Use], StandIn]:
    def stand_in(use: Use) -> StandIn:
        file, python = use.input("environment-file"), use.input("python-version")
        specs = use.input("create-args", "extra-specs").split()
        specs += [f"python={python}"] * bool(python)
        name = use.input("activate-environment", "environment-name")
        arguments = ["--file", file] * (file not in ("", "false")) + specs
        channels = ",".join(re.findall(r"[\w.:/-]+", use.input("channels"))) or "conda-forge"
        return StandIn(
            {"micromamba": ""},
            (("conda", program, channels, name * bool(arguments), *arguments),),
            ("conda's packages are today's, and not those of the run's time",),
        )

    return stand_in


def _node(use: Use) -> StandIn:
    version = use.version(r"(?:/node/|node: v|Acquiring )#", "node-version")
    return StandIn({"nodejs": version}, (("node", f"{use.tool_cache}/node/global"),))


def _pnpm(use: Use) -> StandIn:
    spec = f"pnpm@{use.version(r'[+] pnpm #', 'version') or 'latest'}"
    return StandIn({"nodejs": ""}, (("node", f"{use.tool_cache}/node/global", spec),))


def _go(use: Use) -> StandIn:
    return StandIn({"go": use.version(r"go version go#", "go-version")}, (("go",),))


def _rust(use: Use) -> StandIn:
    asked = use.input("toolchain") or use.step.title.partition("@")[2]
    version = use.version(r"rustc #", "toolchain") or "".join(re.findall(r"^1\.[\d.]+", asked))
    is_unstable = asked.startswith(("nightly", "beta"))
    lacks = (f"its {asked} Rust, for which a release stands in",) * is_unstable
    return StandIn({"rust": version}, (("rust",),), lacks)


def _java(use: Use) -> StandIn:
    version = use.version(r"(?:Resolved Java|  Version:|Downloading Java) #", "java-version")
    return StandIn({"openjdk": version.removeprefix("1.")}, (("java",),))


def _cmake(use: Use) -> StandIn:
    version = use.version(r"(?:cmake version |cmake-|/cmake/)#", "cmake-version", "cmakeVersion")
    return StandIn({"cmake": version, "ninja": ""})


def _bazel(use: Use) -> StandIn:
    return StandIn({"bazel": use.programs.get("bazel", "")}, (("bazelisk",),))


def _cache(use: Use) -> StandIn:
    paths = (each.strip() for each in use.input("path").splitlines())
    results = [each for each in paths if not holds_only_downloads(each)]
    if results and "Cache restored" in use.output:
        return StandIn(unmatched=(f"what it restored to {', '.join(results)}",))
    return StandIn()


def _dropped(use: Use) -> StandIn:
    return StandIn()


_OF_RUST = r"rustup|rustc|^: |CARGO_|toolchain"
_OF_POETRY = r"GITHUB_ACTION_PATH|/_actions/|pipx"
ACTIONS: dict[str, Action] = {
    "actions/setup-python": Action(_python),
    "astral-sh/setup-uv": Action(_uv),
    "snok/install-poetry": Action(_poetry, _OF_POETRY),
    "abatilo/actions-poetry": Action(_poetry, _OF_POETRY),
    "gr1n/setup-poetry": Action(_poetry),
    "conda-incubator/setup-miniconda": Action(_conda("conda")),
    "s-weigand/setup-conda": Action(_conda("conda")),
    "mamba-org/setup-micromamba": Action(_conda("micromamba")),
    "mamba-org/provision-with-micromamba": Action(_conda("micromamba")),
    "actions/setup-node": Action(_node),
    "pnpm/action-setup": Action(_pnpm),
    "actions/setup-go": Action(_go),
    "dtolnay/rust-toolchain": Action(_rust, _OF_RUST),
    "actions-rust-lang/setup-rust-toolchain": Action(_rust, _OF_RUST),
    "actions-rs/toolchain": Action(_rust),
    "actions/setup-java": Action(_java),
    "lukka/get-cmake": Action(_cmake),
    "jwlawson/actions-setup-cmake": Action(_cmake),
    "seanmiddleditch/gha-setup-ninja": Action(lambda use: StandIn({"ninja": ""})),
    "bazelbuild/setup-bazelisk": Action(_bazel),
    "bazel-contrib/setup-bazel": Action(_bazel),
    "actions/cache": Action(_cache),
    "actions/cache/restore": Action(_cache),
    "codecov/codecov-action": Action(_dropped, r"CC_|(?i:codecov)|GITHUB_ACTION_PATH"),
    "coverallsapp/github-action": Action(_dropped, r"(?i)coveralls"),
    "actions/upload-pages-artifact": Action(_dropped, r"artifact\.tar"),
    **dict.fromkeys(
        (
            *("actions/cache/save", "swatinem/rust-cache", "actions/upload-artifact"),
            *("actions/upload-artifact/merge", "codecov/test-results-action"),
            *("dorny/test-reporter", "mikepenz/action-junit-report", "test-summary/action"),
            *("enricomi/publish-unit-test-result-action", "github/codeql-action/upload-sarif"),
        ),
        Action(_dropped),
    ),
}


def name_of(step: LoggedStep) -> str:
    return step.title.partition("@")[0].lower() if step.script is None else ""
