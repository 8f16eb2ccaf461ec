"""The machine that GitHub gave a job: its system, its folders and the programs on it."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from msgspec import Struct

from tfci.providers.github.log import JobLog
from tfci.providers.logged_job import is_folder, refuse_system

# The Python and the gcc of each release of Ubuntu.
_RELEASES = {
    "18.04": ("3.6", "7"),
    "20.04": ("3.8", "9"),
    "22.04": ("3.10", "11"),
    "24.04": ("3.12", "13"),
}
_USUAL_RELEASE = "24.04"
_ALWAYS = (
    *("bzip2", "curl", "diffutils", "file", "findutils", "gawk", "git", "grep", "gzip", "jq"),
    *("make", "patch", "perl", "pkg-config", "procps-ng", "sed", "tar", "unzip", "wget", "which"),
    *("xz", "zip", "zstd"),
)
# These are large, so a job gets one only if a script or a Makefile has one of its programs' names.
_IF_NAMED = {
    "nodejs": "node|npm|npx|corepack",
    "yarn=1": "yarn",
    "go": r"go (?:build|test|run|vet|mod|install|version|generate|env)|gofmt",
    "rust": "cargo|rustc",
    "openjdk": "java|javac",
    "maven": "mvn",
    "gradle": "gradle",
    "cmake": "cmake|ctest",
    "ninja": "ninja",
    "bazel": "bazel|bazelisk",
    "clangxx": r"clang|clang\+\+",
    "clang-tools": "clang-format|clang-tidy",
    "gfortran": "gfortran",
    "ruby": "ruby|gem",
    "go-yq": "yq",
    "sqlite": "sqlite3",
    "openssh": "ssh|ssh-keygen",
    "gnupg": "gpg",
    "git-lfs": "git lfs|git-lfs",
    **{
        name: name
        for name in ("autoconf", "automake", "bc", "bison", "flex", "gh", "libtool", "m4", "rsync")
    },
    **{name: name for name in ("shellcheck", "swig", "tree")},
}
_NOT_AT_HAND = "docker|docker-compose|podman|systemctl|xvfb-run|pwsh|dotnet|php|kubectl|rustup|brew"


class Runner(Struct, frozen=True, kw_only=True):
    release: str  # of Ubuntu
    is_hosted: bool
    is_arm: bool
    workspace: str
    home: str
    tool_cache: str

    @property
    def work(self) -> str:
        return str(PurePosixPath(self.workspace).parent.parent)

    @property
    def folders(self) -> tuple[str, ...]:
        return (self.home, self.work, self.tool_cache, f"{self.work}/_temp")


def runner_of(log: JobLog, checked_out_at: str, repository: str, *, in_container: bool) -> Runner:
    """`checked_out_at` is the workspace, if the log names it."""
    image = "".join(re.findall(r"(?m)^(?:Image|Environment): (\S+)", log.preamble)[:1])
    system = "".join(re.findall(r"Operating System\n(.*)", log.preamble))
    clues = "\n".join([image, system, checked_out_at, *(step.shell for step in log.steps)])
    if re.search(r"(?im)^(windows|microsoft windows|[a-z]:\\)|\.exe\b", clues):
        raise refuse_system("Windows")
    if re.search(r"(?im)^(macos|mac os|/Users/|/opt/homebrew/)", clues):
        raise refuse_system("macOS")
    name = repository.rpartition("/")[2]
    name = name if is_folder(f"/{name}") else "project"
    usual = f"{'/__w' if in_container else '/home/runner/work'}/{name}/{name}"
    is_usable = is_folder(checked_out_at) and checked_out_at.count("/") >= 3
    release = re.search(r"\d\d\.04", image)
    return Runner(
        release=release[0] if release else _USUAL_RELEASE,
        is_hosted=bool(image) or not log.preamble,
        is_arm="arm" in image,
        workspace=checked_out_at if is_usable else usual,
        home="/github/home" if in_container else "/home/runner",
        tool_cache="/__t" if in_container else "/opt/hostedtoolcache",
    )


def names(programs: str, code: str) -> list[str]:
    """Those of the programs that the code seems to call."""
    uncommented = re.sub(r"(?m)^\s*#(?!!).*", "", code)
    found = re.findall(rf"(?<![\w./$-])({programs})(?![\w./:=+-])", uncommented)
    return list(dict.fromkeys(found))


def programs_of(runner: Runner, code: str, *, compilers: bool) -> Mapping[str, str]:
    """Conda packages with their versions, for what scripts take for granted there."""
    python, gcc = _RELEASES.get(runner.release, _RELEASES[_USUAL_RELEASE])
    named = (spec.partition("=")[::2] for spec, words in _IF_NAMED.items() if names(words, code))
    tools = {**dict.fromkeys(_ALWAYS, ""), **dict(named), "python": python}
    return tools | ({"gcc_impl_linux-64": gcc, "gxx_impl_linux-64": gcc} if compilers else {})


def missing_programs(code: str) -> list[str]:
    return names(_NOT_AT_HAND, code)
