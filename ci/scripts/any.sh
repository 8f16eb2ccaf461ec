#!/usr/bin/env bash
# Runs any Bazel targets, or any script, in the selected configuration.
#   TF_ANY_TARGETS    targets and options, separated by white space
#   TF_ANY_MODE       test (the default), build or run
#   TF_ANY_SCRIPT     a script to run in their place
#   TF_ANY_EXTRA_ENV  more envs, which tfci loads after those in TFCI
# shellcheck source=ci/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

if [[ -n ${TF_ANY_SCRIPT-} ]]; then
  exec "$TF_ANY_SCRIPT"
elif [[ -n ${TF_ANY_TARGETS-} ]]; then
  set -o noglob
  # shellcheck disable=SC2086
  run_bazel "${TF_ANY_MODE:-test}" $TF_ANY_TARGETS
else
  fail "it needs TF_ANY_TARGETS or TF_ANY_SCRIPT: try TF_ANY_TARGETS=//runtime/..."
fi
