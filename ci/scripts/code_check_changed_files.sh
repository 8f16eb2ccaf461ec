#!/usr/bin/env bash
# Checks the format and style of the files that have changed, committed or not.
#   CODE_CHECK_BASE  the branch or commit that they left; origin/HEAD or origin/main by default
# shellcheck source=ci/scripts/code_check.sh
source "$(dirname "${BASH_SOURCE[0]}")/code_check.sh"

fork_from() {
  git merge-base --end-of-options "$1" HEAD 2>/dev/null
}

if [[ -n ${CODE_CHECK_BASE-} ]]; then
  base=$(fork_from "$CODE_CHECK_BASE") ||
    fail "HEAD shares no commit with '$CODE_CHECK_BASE': fetch it, or correct CODE_CHECK_BASE"
else
  base=$(fork_from origin/HEAD || fork_from origin/main) || base=
fi

if [[ -z $base ]]; then
  echo "There is no origin/main to compare with, so every file counts."
  all_files | check_files
elif ! git diff --quiet "$base" -- .clang-format pyproject.toml ci/tools.lock; then
  echo "A checker or its settings may have changed, so every file counts."
  all_files | check_files
else
  { git diff -z --name-only --relative "$base" && git ls-files -z --others --exclude-standard; } |
    check_files
fi
