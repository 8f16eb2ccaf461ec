"""What `tfci init` proposes for a project, and that as files."""

import json
import textwrap
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from tfci.config.project import DEFAULT_ENV, JOBS_FILE
from tfci.toolchain import conda
from tfci.util.folders import Cache

JOB = "test"
PLATFORM_ENV = "linux_x86"
COMPILER = "gxx=13"
REPORT = "junit.xml"
ONLY_BUILD = "[[ ${TFCI_PYCPP_SWAP_TO_BUILD_ENABLE-} == 1 ]]"

_UTILITIES = ("diffutils", "findutils", "gawk", "git", "grep", "gzip", "sed", "tar", "which")
_ENV = """\
# Linux on x86-64 with this project's tools, in Docker if an engine answers.
TFCI_BAZEL_TARGET_SELECTING_CONFIG_PREFIX=linux_cpu
TFCI_DOCKER_ENABLE=${{TFCI_DOCKER_ENABLE:-auto}}
TFCI_TOOLS=${{TFCI_TOOLS:-{tools}}}
"""
_HEADER = (
    "# After a change to tools or envs, run `tfci lock`.",
    "# `tfci schema` prints a JSON Schema of this file, for your editor.",
)


class Channel(Struct, frozen=True, dict=True):
    name: str
    cache: Cache

    @cached_property
    def solver(self) -> conda.Solver:
        return conda.Solver(self.name, self.cache)

    def can_install(self, specs: Sequence[str]) -> bool:
        return self.solver.try_to_solve(specs) is not None


class Proposal(Struct, frozen=True, kw_only=True):
    steps: dict[str, list[str]]  # each one's lines, by name
    envs: tuple[str, ...] = ()  # before the platform
    platform_tools: tuple[str, ...] = ()
    job_tools: tuple[str, ...] = ()  # so that the job runs with any shipped platform too
    env: dict[str, str] = {}
    reports: tuple[str, ...] = (REPORT,)
    records_downloads: bool = True
    default_env: str | None = None
    comments: str = ""  # they follow the job
    notes: tuple[str, ...] = ()

    def files(self, version_file: str | None) -> dict[str, str]:
        tools = " ".join((*self.platform_tools, *_UTILITIES))
        jobs = "".join(f"{line}\n" for line in self._jobs_lines(version_file)) + self.comments
        return {
            JOBS_FILE: jobs,
            f"ci/envs/{PLATFORM_ENV}": _ENV.format(tools=tools),
            **({f"ci/envs/{DEFAULT_ENV}": self.default_env} if self.default_env else {}),
        }

    def _jobs_lines(self, version_file: str | None) -> list[str]:
        lines = [*_HEADER, f"default: {','.join((*self.envs, PLATFORM_ENV))}"]
        lines += [f"version_file: {version_file}"] if version_file else []
        lines += ["jobs:", f"  {JOB}:", "    description: Build and test"]
        lines += ["    envs: [record_downloads]"] if self.records_downloads else []
        if self.job_tools:
            words = (json.dumps(spec) if "," in spec else spec for spec in self.job_tools)
            lines += [f"    tools: [{', '.join(words)}]"]
        lines += ["    env:"] if self.env else []
        lines += [f"      {name}: {json.dumps(value)}" for name, value in self.env.items()]
        lines += ["    steps:"]
        for name, commands in self.steps.items():
            lines += [f"      - name: {name}", "        run: |"]
            lines += [textwrap.indent(command, " " * 10) for command in commands]
        return lines + ([f"    reports: [{', '.join(self.reports)}]"] if self.reports else [])
