"""What `tfci init` proposes for a project, and that as files."""

import json
import textwrap
from collections.abc import Sequence

from msgspec import Struct

from tfci.config.project import DEFAULT_ENV, JOBS_FILE
from tfci.toolchain import conda
from tfci.util.errors import UsageError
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


class Channel(Struct, frozen=True):
    name: str
    cache: Cache

    def can_install(self, specs: Sequence[str]) -> bool:
        try:
            conda.solve(specs, None, self.name, self.cache)
        except UsageError:
            return False
        return True


class Proposal(Struct, frozen=True, kw_only=True):
    steps: dict[str, list[str]]  # each one's lines, by name
    envs: tuple[str, ...] = ()  # before the platform
    platform_tools: tuple[str, ...] = ()
    job_tools: tuple[str, ...] = ()  # so that the job runs with any shipped platform too
    has_report: bool = False
    default_env: str | None = None
    notes: tuple[str, ...] = ()

    def files(self, version_file: str | None) -> dict[str, str]:
        tools = " ".join((*self.platform_tools, *_UTILITIES))
        return {
            JOBS_FILE: "".join(f"{line}\n" for line in self._jobs_lines(version_file)),
            f"ci/envs/{PLATFORM_ENV}": _ENV.format(tools=tools),
            **({f"ci/envs/{DEFAULT_ENV}": self.default_env} if self.default_env else {}),
        }

    def _jobs_lines(self, version_file: str | None) -> list[str]:
        lines = ["# After a change to tools or envs, run `tfci lock`."]
        lines += [f"default: {','.join((*self.envs, PLATFORM_ENV))}"]
        lines += [f"version_file: {version_file}"] if version_file else []
        lines += ["jobs:", f"  {JOB}:", "    description: Build and test"]
        if self.job_tools:
            words = (json.dumps(spec) if "," in spec else spec for spec in self.job_tools)
            lines += [f"    tools: [{', '.join(words)}]"]
        lines += ["    steps:"]
        for name, commands in self.steps.items():
            lines += [f"      - name: {name}", "        run: |"]
            lines += [textwrap.indent(command, " " * 10) for command in commands]
        return lines + ([f"    reports: [{REPORT}]"] if self.has_report else [])
