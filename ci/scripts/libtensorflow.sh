#!/usr/bin/env bash
# Archives the library and its headers, and builds a C program against the unpacked archive.
# shellcheck source=ci/scripts/packaging.sh
source "$(dirname "${BASH_SOURCE[0]}")/packaging.sh"

archive=$TFCI_OUTPUT_DIR/libtensorflow${TFCI_LIB_SUFFIX:--$device-linux-x86_64}.tar.gz

pack() {
  local root=$work/root header
  mkdir -p "$root/lib"
  build_stripped "$root/lib" runtime/c:libtfci_runtime.so
  ln -s libtfci_runtime.so "$root/lib/libtensorflow.so"
  run_bazel cquery -c opt --output=files //runtime/c:header_files >"$work/headers"
  while read -r header; do
    install -D "$header" "$root/include/tensorflow/${header#runtime/}"
  done <"$work/headers"
  cp LICENSE "$root"
  normalise_modes "$root"
  make_archive "$archive" "$root" LICENSE include lib
}

test_unpacked() {
  local root=$work/unpacked header
  local compile=(gcc -std=c11 -pedantic -Wall -Wextra -Werror -I"$root/include")
  mkdir "$root"
  tar --extract --file="$archive" --directory="$root"
  for header in "$root"/include/tensorflow/c/{,*/,*/*/}*.h; do
    "${compile[@]}" -fsyntax-only -xc - <<<"#include \"$header\""
  done
  "${compile[@]}" runtime/c/conformance/*.c -L"$root/lib" -ltensorflow -o "$work/program"
  LD_LIBRARY_PATH=$root/lib "$work/program" >"$work/output" || fail "$(<"$work/output")"
  echo "The C program made $(($(wc -l <"$work/output") - 1)) checks against the archive."
}

pack
test_unpacked
