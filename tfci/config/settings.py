"""The one table of variables that tfci knows. Validation and the manual come from it."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct


class Setting(Struct, frozen=True):
    name: str
    meaning: str
    kind: Literal["text", "list", "switch", "seconds"] = "text"
    default: str = ""
    also_accepts: tuple[str, ...] = ()  # for a switch, beside 1, 0 and empty
    selects: str | None = None  # what two envs conflict over if both set it

    def text(self, variables: Mapping[str, str]) -> str:
        return variables.get(self.name) or self.default

    def words(self, variables: Mapping[str, str]) -> list[str]:
        return self.text(variables).split()

    def is_on(self, variables: Mapping[str, str]) -> bool:
        return self.text(variables) == "1"

    def seconds(self, variables: Mapping[str, str]) -> int:
        return int(self.text(variables))

    def accepts(self, value: str) -> bool:
        if self.kind == "switch":
            return value in ("", "0", "1", *self.also_accepts)
        return self.kind != "seconds" or re.fullmatch(r"[0-9]{0,9}", value) is not None


SETTINGS: dict[str, Setting] = {}


def _add(name: str, meaning: str, *more: Any, **named: Any) -> Setting:
    return SETTINGS.setdefault(name, Setting(name, meaning, *more, **named))


PYTHON_VERSION = _add(
    "TFCI_PYTHON_VERSION",
    "The Python in the toolchain, such as `3.11`, or `3.14t` for a free-threaded one.",
    selects="Python",
)
TOOLS = _add(
    "TFCI_TOOLS",
    "conda-forge packages and `pypi:` wheels for the toolchain. "
    "If empty, the image's or the host's own tools.",
    "list",
)
TOOLS_CHANNEL = _add(
    "TFCI_TOOLS_CHANNEL",
    "The channel that packages come from: a name, or the URL of a mirror.",
    default="conda-forge",
)
DOCKER_ENABLE = _add(
    "TFCI_DOCKER_ENABLE",
    "`1` is Docker or an error. `auto` is Docker if an engine answers, else the host.",
    "switch",
    also_accepts=("auto",),
)
DOCKER_IMAGE = _add(
    "TFCI_DOCKER_IMAGE", "The image. If empty, tfci assembles one from the toolchain."
)
DOCKER_PULL = _add("TFCI_DOCKER_PULL_ENABLE", "Pull the image even if the engine has it.", "switch")
DOCKER_ARGS = _add("TFCI_DOCKER_ARGS", "Options of `docker run`, such as `--memory 4g`.", "list")
REBUILD = _add("TFCI_DOCKER_REBUILD_ENABLE", "First build the image, with BuildKit.", "switch")
REBUILD_ARGS = _add(
    "TFCI_DOCKER_REBUILD_ARGS", "Options of `docker build`, and its folder.", "list"
)
REBUILD_UPLOAD = _add("TFCI_DOCKER_REBUILD_UPLOAD_ENABLE", "Push the image after that.", "switch")
HOST_IMAGE = _add(
    "TFCI_HOST_IMAGE",
    "The image of the CI container that tfci itself is in. The run starts no other container, "
    "and a replay runs in this image.",
)
GPU_ENABLE = _add(
    "TFCI_GPU_ENABLE",
    "`auto` passes this machine's NVIDIA GPUs into the container, if it has any. "
    "`1` also makes a missing GPU an error.",
    "switch",
    also_accepts=("auto",),
)
IDLE_SECONDS = _add(
    "TFCI_IDLE_SECONDS",
    "How long an unused container or Bazel server stays warm. `0` ends it with the run.",
    "seconds",
    "900",
)
ENV_TIMEOUT = _add(
    "TFCI_ENV_TIMEOUT_SECONDS",
    "How long all env files together may take. Only the caller can set it.",
    "seconds",
    "20",
)
RECORD_DOWNLOADS = _add(
    "TFCI_RECORD_DOWNLOADS_ENABLE", "Record what the steps download over HTTP and HTTPS.", "switch"
)
DOWNLOAD_TIMEOUT = _add(
    "TFCI_DOWNLOAD_TIMEOUT_SECONDS",
    "How long a server may be silent while tfci records a download. `0` is no limit.",
    "seconds",
    "60",
)
OUTPUT_DIR = _add(
    "TFCI_OUTPUT_DIR", "Where artifacts and `script.log` appear.", default="build_output"
)
INDEX_HTML = _add(
    "TFCI_INDEX_HTML_ENABLE", "Write the run's page there too, as `index.html`.", "switch"
)
DISK_CACHE = _add(
    "TFCI_BAZEL_DISK_CACHE_ENABLE",
    "Give every Bazel call a disk cache, shared by runs with the same toolchain and image.",
    "switch",
)
ASAN = _add(
    "TFCI_BAZEL_ASAN_ENABLE",
    "Give every Bazel build the flags of the address and undefined-behaviour sanitizers. "
    "Outside a Bazel workspace they go into `CFLAGS`, `CXXFLAGS` and `LDFLAGS`.",
    "switch",
)
RBE = _add("TFCI_BAZEL_RBE_ENABLE", "Send Bazel's actions to the executor.", "switch")
CACHE_READ = _add("TFCI_BAZEL_REMOTE_CACHE_ENABLE", "Read the remote cache.", "switch")
CACHE_PUSH = _add(
    "TFCI_BAZEL_REMOTE_CACHE_PUSH_ENABLE", "Write local results to that cache too.", "switch"
)
REMOTE_EXECUTOR = _add(
    "TFCI_REMOTE_EXECUTOR", "A Remote Execution API service, as `grpcs://HOST:PORT`."
)
REMOTE_CACHE = _add(
    "TFCI_REMOTE_CACHE", "A gRPC or HTTP cache for Bazel. If empty, the executor's own."
)
REMOTE_INSTANCE = _add("TFCI_REMOTE_INSTANCE", "The instance's name on both.")
REMOTE_PROPERTIES = _add(
    "TFCI_REMOTE_PROPERTIES",
    "Platform properties, as `NAME=VALUE`. `{toolchain}` stands for the toolchain's id.",
    "list",
)
REMOTE_HELPER = _add(
    "TFCI_REMOTE_CREDENTIAL_HELPER", "The program that gives Bazel credentials for both."
)
RELEASE_CHANNEL = _add(
    "TFCI_RELEASE_CHANNEL",
    "Makes the run part of a release. `nightly` and `versions` are the shipped envs' names.",
    selects="release channel",
)
BASE_VERSION = _add(
    "TFCI_BASE_VERSION", "The project's version. If empty, that in its `version_file`."
)
NIGHTLY_VERSION = _add(
    "TFCI_NIGHTLY_UPDATE_VERSION_ENABLE", "End the release's version in `.devDATE`.", "switch"
)
STAGING_ENABLE = _add(
    "TFCI_ARTIFACT_STAGING_GCS_ENABLE",
    "Copy the finished run to the staging folder, for `tfci publish`.",
    "switch",
)
STAGING_URI = _add(
    "TFCI_ARTIFACT_STAGING_GCS_URI",
    "A folder, or a `file`, `s3` or `gs` URL. If empty, `staging` in the output folder.",
)
FINAL_ENABLE = _add("TFCI_ARTIFACT_FINAL_GCS_ENABLE", "Publish to a folder or bucket.", "switch")
FINAL_URI = _add(
    "TFCI_ARTIFACT_FINAL_GCS_URI",
    "That folder or URL. If empty, `published/CHANNEL` in the output folder.",
)
INDEX_ENABLE = _add(
    "TFCI_ARTIFACT_FINAL_PYPI_ENABLE",
    "Publish to a package index. `auto` does so if twine's arguments or variables name one.",
    "switch",
    also_accepts=("auto",),
)
INDEX_ARGS = _add("TFCI_ARTIFACT_FINAL_PYPI_ARGS", "Options of `twine upload`.", "list")
INDEX_URL = _add(
    "TFCI_ARTIFACT_FINAL_PYPI_INDEX_URL",
    "Where pip reads that index. If empty, `simple/` at the upload's address.",
)
OF_A_RELEASE = (
    *(RELEASE_CHANNEL, BASE_VERSION, NIGHTLY_VERSION, STAGING_ENABLE, STAGING_URI),
    *(FINAL_ENABLE, FINAL_URI, INDEX_ENABLE, INDEX_ARGS, INDEX_URL),
)
_add("TFCI_BAZEL_BAZELRC_ARGS", "For scripts: Bazel's startup options.", "list")
_add("TFCI_BAZEL_COMMON_ARGS", "For scripts: options for each build and test.", "list")
_add(
    "TFCI_BAZEL_TARGET_SELECTING_CONFIG_PREFIX",
    "For scripts: the start of the `.bazelrc` configs that name this platform's targets.",
    selects="platform",
)
_add("TFCI_PYCPP_SWAP_TO_BUILD_ENABLE", "For scripts: build the tests and stop there.", "switch")
_add("TFCI_WHL_AUDIT_PLAT", "For scripts: the platform tag that a wheel must fit.")
_add("TFCI_WHL_SIZE_LIMIT", "For scripts: a wheel's greatest size, such as `5M`.")
_add("TFCI_LIB_SUFFIX", "For scripts: the end of a library archive's name.")

# tfci sets these for each step, so they are never part of a configuration.
ROOT_VARIABLE = "TFCI_GIT_DIR"
SLOT_VARIABLE = "TFCI_SLOT_DIR"
DATE_VARIABLE = "TFCI_RUN_DATE"
SHELL_VARIABLE = "TFCI_IN_SHELL"
TOOLS_VARIABLE = "TFCI_TOOLS_DIR"
VERSION_VARIABLE = "TFCI_RELEASE_VERSION"
INPUT_VARIABLE = "TFCI_INPUT_DIR"
ENV_FILE_VARIABLE = "TFCI_ENV_FILE"
FAILED_TESTS_VARIABLE = "TFCI_FAILED_TESTS"
FAILED_PATTERN_VARIABLE = "TFCI_FAILED_PATTERN"
FAILED_NODES_VARIABLE = "TFCI_FAILED_NODE_IDS"
SET_FOR_STEPS = frozenset(
    {ROOT_VARIABLE, SLOT_VARIABLE, DATE_VARIABLE, SHELL_VARIABLE, TOOLS_VARIABLE, ENV_FILE_VARIABLE}
)
TOOL_SPEC = r"(pypi:)?\w[\w.-]*([=<>!~][\w.*=<>!~,|+]+)?"
TOOL_SPEC_HINT = "a package is a word such as `cmake`, `gxx=13` or `pypi:libtpu==0.0.55`."
