#!/usr/bin/env bash
# Builds the runtime, and runs its C++, C and Python tests.
# shellcheck source=ci/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

if [[ -z ${TFCI_BAZEL_TARGET_SELECTING_CONFIG_PREFIX-} ]]; then
  echo "pycpp.sh needs a platform: try TFCI=py311,linux_x86" >&2
  exit 1
fi

command="test"
if [[ ${TFCI_PYCPP_SWAP_TO_BUILD_ENABLE-} == 1 ]]; then
  command=build
fi
run_bazel "$command" "--config=${TFCI_BAZEL_TARGET_SELECTING_CONFIG_PREFIX}_pycpp_test"
