"""A checkout with the shape of TensorFlow's ci/official, and stand-ins for what it calls."""

import re

from tfci.integrations.bazel.policy import POLICY_OF_A_RUN

_SETUP = 'source "${BASH_SOURCE%/*}/utilities/setup.sh"'
_SWAP = """export TFCI="$(echo $TFCI | sed 's/,nightly_upload/,disk_cache/')" """

_SCRIPTS = {
    "utilities/setup.sh": """
        set -e -o pipefail -o allexport
        cd "$(dirname "$0")/../.."
        if [[ -n $TFCI ]]; then
          callers=$(export -p | grep TFCI_ || true)
          for name in ci_default ${TFCI//,/ }; do source "ci/official/envs/$name"; done
          eval "$callers"
        fi
        mkdir -p "$TFCI_OUTPUT_DIR"
        exec > >(tee "$TFCI_OUTPUT_DIR/script.log") 2>&1
        tfrun() { "$@"; }
        if [[ "$TFCI_DOCKER_ENABLE" == 1 ]]; then tfrun() { docker exec tf "$@"; }; fi
    """,
    "pycpp.sh": f"""
        {_SETUP}
        tfrun bazel test $TFCI_BAZEL_COMMON_ARGS --config="${{TFCI_PREFIX}}_pycpp_test"
        echo "$RANDOM$RANDOM" >"$TFCI_OUTPUT_DIR/profile.json.gz"
    """,
    "wheel.sh": f"""
        {_SETUP}
        if [[ "$TFCI_NIGHTLY_UPDATE_VERSION_ENABLE" == 1 ]]; then
          echo nightly >>version.txt
        fi
        tfrun bazel build $TFCI_BAZEL_COMMON_ARGS //:wheel
        mkdir dist
        cat version.txt >"$TFCI_OUTPUT_DIR/a.whl"
        if [[ "$TFCI_ARTIFACT_STAGING_GCS_ENABLE" == 1 ]]; then
          if [[ -d dist ]]; then
            gsutil cp "$TFCI_OUTPUT_DIR"/*.whl "$TFCI_ARTIFACT_STAGING_GCS_URI"
          fi
        fi
    """,
    "upload.sh": f"""
        {_SETUP}
        fetched=$(mktemp -d)
        gsutil cp -R "$TFCI_ARTIFACT_STAGING_GCS_URI/." "$fetched"
        if [[ "$TFCI_ARTIFACT_FINAL_PYPI_ENABLE" == 1 ]]; then
          twine upload $TFCI_ARTIFACT_FINAL_PYPI_ARGS "$fetched"/*.whl
        fi
    """,
    "any.sh": f"""
        {_SWAP}
        if [[ -n $TF_ANY_EXTRA_ENV ]]; then export TFCI=$TFCI,$TF_ANY_EXTRA_ENV; fi
        if [[ -n $TF_ANY_SCRIPT ]]; then exec "$TF_ANY_SCRIPT"; fi
        {_SETUP}
        tfrun bazel "${{TF_ANY_MODE:-test}}" $TFCI_BAZEL_COMMON_ARGS $TF_ANY_TARGETS
    """,
    "bisect.sh": f"""
        {_SWAP}
        git bisect start "$TF_BISECT_BAD" "$TF_BISECT_GOOD"
        git bisect run $TF_BISECT_SCRIPT
    """,
    "changed_files.sh": f"{_SETUP}\ntfrun bash ./ci/official/utilities/changed.bats",
    "utilities/changed.bats": """
        set -e
        git config --system protocol.file.allow always
        changed=$(git diff --name-only origin/master)
        echo "changed: $changed"
    """,
    "credentials.sh": f"{_SETUP}\ncat ~/.config/gcloud/login",
}
_ENVS = {
    "ci_default": "".join(
        f"TFCI_{name}=\n" for name in ("BAZEL_COMMON_ARGS", "DOCKER_ARGS", "PREFIX")
    ),
    "py311": "TFCI_PYTHON_VERSION=3.11",
    "linux_x86": """
        TFCI_BAZEL_COMMON_ARGS="--repo_env=PYTHON=$TFCI_PYTHON_VERSION"
        TFCI_DOCKER_ENABLE=1
        TFCI_OUTPUT_DIR=build_output
        TFCI_PREFIX=linux_cpu
    """,
    "disk_cache": 'TFCI_BAZEL_COMMON_ARGS+=" --disk_cache=$TFCI_OUTPUT_DIR/cache"',
    "rbe": 'TFCI_DOCKER_ARGS+=" -v $HOME/.config/gcloud:/root/.config/gcloud"',
    "nightly_upload": """
        TFCI_ARTIFACT_STAGING_GCS_ENABLE=1
        TFCI_ARTIFACT_STAGING_GCS_URI=$HOME/bucket
        TFCI_NIGHTLY_UPDATE_VERSION_ENABLE=1
    """,
}
FILES = {
    **{f"ci/official/{name}": f"#!/bin/bash\n{text}\n" for name, text in _SCRIPTS.items()},
    **{f"ci/official/envs/{name}": text for name, text in _ENVS.items()},
    ".gitignore": "build_output\n.configure.bazelrc\nignored.txt\n",
    "version.txt": "2.0\n",
}

IMAGE_PROGRAMS = ["basename", "bash", "cat", "dirname", "git", "grep", "mkdir", "mktemp", "rm"]
IMAGE_PROGRAMS += ["sed", "sh", "sleep", "tee", "uname"]
BAZEL = '#!/bin/bash\necho "bazel: $*"\n! grep -qs broken version.txt\n'
# Only the caller has LOGIN, and only the host has the bucket.
GSUTIL = '#!/bin/bash\necho "uploading as ${LOGIN:?}" >&2\nexec "$@"\n'

_FOR_RECORDING = r"--(max_idle_secs|output_user_root|bazelrc|build_event_json_file)=\S+ "


def bazel_calls(output):
    calls = re.findall(r"(?m)^bazel: (.*)", output.replace(f"{POLICY_OF_A_RUN} ", ""))
    return [re.sub(_FOR_RECORDING, "", call) for call in calls]
