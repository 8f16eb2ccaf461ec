#!/usr/bin/env bash
# Checks the format and style of every file, and that Bazel can analyse every target.
# shellcheck source=ci/scripts/code_check.sh
source "$(dirname "${BASH_SOURCE[0]}")/code_check.sh"

all_files | check_files

twins=$(all_files | sort --zero-terminated --unique | sort -z --ignore-case | uniq -z -iD | tr '\0' ' ')
[[ -z $twins ]] || fail "these names differ only in case, so macOS cannot check them out: $twins"

run_bazel build --nobuild //...
