# Each job script sources this first. Started directly, the script then hands itself to tfci.
# shellcheck shell=bash
set -euo pipefail

if [[ -z ${TFCI_SLOT_DIR-} ]]; then
  exec "$(dirname "${BASH_SOURCE[0]}")/../tfci" run "$0" "$@"
fi
cd "$TFCI_GIT_DIR"

# Usage: run_bazel COMMAND ARGUMENTS...
# As upstream does, it splits each *_ARGS value at white space and leaves quotes as they are.
run_bazel() (
  set -o noglob
  # shellcheck disable=SC2086
  bazel ${TFCI_BAZEL_BAZELRC_ARGS-} "$1" ${TFCI_BAZEL_COMMON_ARGS-} "${@:2}"
)
