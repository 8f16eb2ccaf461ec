# Each job script sources this first. Started directly, the script then hands itself to tfci.
# shellcheck shell=bash
set -euo pipefail

if [[ -z ${TFCI_SLOT_DIR-} ]]; then
  exec "$(dirname "${BASH_SOURCE[0]}")/../tfci" run "$0" "$@"
fi
cd "$TFCI_GIT_DIR"

platform=${TFCI_BAZEL_TARGET_SELECTING_CONFIG_PREFIX-}

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

require_platform() {
  [[ -n $platform ]] || fail "it needs a platform: try TFCI=py311,linux_x86"
}

# Usage: run_bazel COMMAND ARGUMENTS...
# As upstream does, it splits each *_ARGS value at white space and leaves quotes as they are.
run_bazel() (
  set -o noglob
  # shellcheck disable=SC2086
  bazel ${TFCI_BAZEL_BAZELRC_ARGS-} "$1" ${platform:+"--config=$platform"} ${TFCI_BAZEL_COMMON_ARGS-} "${@:2}"
)
