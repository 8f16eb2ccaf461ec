#!/usr/bin/env bash
# Builds the runtime, and runs its C++, C and Python tests.
# shellcheck source=ci/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

require_platform

command="test"
if [[ ${TFCI_PYCPP_SWAP_TO_BUILD_ENABLE-} == 1 ]]; then
  command=build
fi
run_bazel "$command" "--config=${platform}_pycpp_test"
