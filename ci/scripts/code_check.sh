# What the two code checks share. They source it in place of setup.sh.
# shellcheck shell=bash source=ci/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

git rev-parse --git-dir >/dev/null || fail "it needs a git checkout, to know which files count"

all_files() {
  git ls-files -z --cached --others --exclude-standard
}

# Usage: check PATTERN COMMAND...
# Runs the command on those of `files` that match. A failure stops no other check.
check() {
  local file chosen=()
  for file in "${files[@]}"; do
    if [[ /$file =~ $1 && -f $file && ! -L $file ]]; then chosen+=("./$file"); fi
  done
  ((${#chosen[@]})) || return 0
  echo "${*:2}: ${#chosen[@]} files"
  "${@:2}" "${chosen[@]}" </dev/null || failed+=("$2")
}

# Checks the files that standard input names, each with a NUL after it.
check_files() {
  local files failed=()
  local cpp=(--dry-run --Werror) starlark=(-mode=check) python=(--diff)
  if [[ ${CODE_CHECK_FIX-} == 1 ]]; then cpp=(-i) starlark=(-mode=fix) python=(); fi
  mapfile -d '' files
  check '\.(c|cc|cu|h)$' clang-format "${cpp[@]}"
  check '(/BUILD|\.bazel|\.bzl)$' buildifier "${starlark[@]}"
  check '\.pyi?$' ruff format --no-cache --quiet "${python[@]}"
  check '\.pyi?$' ruff check --no-cache --quiet
  check '\.sh$|^/(\.ci/run|ci/(lint|test|tfci))$' shellcheck --external-sources
  check '\.bash$' shellcheck --shell=bash
  ((${#failed[@]} == 0)) ||
    fail "see above for what ${failed[*]} found. With CODE_CHECK_FIX=1, this job fixes the format."
  echo "Found no fault among ${#files[@]} files."
}
