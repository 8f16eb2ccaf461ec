#!/usr/bin/env bash
# Archives the programs that test the platform's device, for a machine that has only its driver.
# shellcheck source=ci/scripts/packaging.sh
source "$(dirname "${BASH_SOURCE[0]}")/packaging.sh"

readonly MAX_BYTES=50000000
declare -rA FIRST_DEVICE=([cpu]=CPU:0 [cuda]=GPU:0 [tpu]=TPU:0)

name=device-tests-$device-linux-x86_64
root=$work/$name
archive=$TFCI_OUTPUT_DIR/$name.tar.gz

mkdir -p "$root"/{bin,lib}
TFCI_BAZEL_COMMON_ARGS+=" --linkopt=-static-libgcc" # a machine with glibc need not have libgcc_s
build_stripped "$root/bin" runtime/c:libtfci_runtime.so runtime/cpu:cpu_device_test \
  runtime/c/tests:{parallel_device_test,tape_test}
mv "$root/bin/libtfci_runtime.so" "$root/lib"
mv "$root/bin/cpu_device_test" "$root/bin/op_tests" # one program, which takes the device's name
cp runtime/testing/run_device_tests.sh "$root/run.sh"
cp LICENSE "$root"
echo "${FIRST_DEVICE[$device]}" >"$root/DEVICE"
normalise_modes "$root"
chmod a+x "$root/run.sh" "$root"/bin/*
make_archive "$archive" "$work" "$name"

size=$(stat --format=%s "$archive")
((size <= MAX_BYTES)) || fail "the archive has $size bytes, and at most $MAX_BYTES may travel"

# Every build has the CPU, so this shows that the archive works where it has no accelerator.
mkdir "$work/unpacked"
tar --extract --file="$archive" --directory="$work/unpacked"
CUDA_VISIBLE_DEVICES='' "$work/unpacked/$name/run.sh" --device CPU:0 --junit "$work/junit.xml"
