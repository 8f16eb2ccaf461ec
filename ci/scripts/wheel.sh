#!/usr/bin/env bash
# Builds the Python package, audits it, and tests it in a clean environment.
# shellcheck source=ci/scripts/packaging.sh
source "$(dirname "${BASH_SOURCE[0]}")/packaging.sh"

name=tfci_runtime
[[ $device == cpu ]] || name+=_$device
version=$(tr -d '[:space:]' <runtime/VERSION)
python_version=$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
size_limit=${TFCI_WHL_SIZE_LIMIT:-2M}
most_bytes=$(numfmt --from=iec "$size_limit") || fail "TFCI_WHL_SIZE_LIMIT takes a size such as 2M"

pack() {
  local root=$work/root tag=cp${python_version/./}
  local info=$root/$name-$version.dist-info
  mkdir -p "$root/tfci_runtime" "$info/licenses"
  build_stripped runtime/python _c_api.so "$root/tfci_runtime"
  cp runtime/python/tfci_runtime/{*.py,*.pyi,py.typed} "$root/tfci_runtime"
  cp LICENSE "$info/licenses"
  printf '%s\n' >"$info/METADATA" \
    "Metadata-Version: 2.4" "Name: ${name//_/-}" "Version: $version" \
    "Summary: A few of TensorFlow's ops, with NumPy arrays in and out" \
    "License-Expression: Apache-2.0" "License-File: LICENSE" \
    "Requires-Python: >=3.9" "Requires-Dist: numpy>=2"
  printf '%s\n' >"$info/WHEEL" \
    "Wheel-Version: 1.0" "Generator: wheel.sh" "Root-Is-Purelib: false" "Tag: $tag-$tag-linux_x86_64"
  normalise_modes "$root"
  python3 -m wheel pack --dest-dir "$work" "$root"
}

audit() {
  auditwheel repair --plat "${TFCI_WHL_AUDIT_PLAT:-manylinux_2_28_x86_64}" --only-plat \
    --wheel-dir "$TFCI_OUTPUT_DIR" "$work"/*.whl
  local bytes
  bytes=$(stat --format=%s "$TFCI_OUTPUT_DIR"/*.whl)
  ((bytes <= most_bytes)) ||
    fail "the wheel has $bytes bytes, and TFCI_WHL_SIZE_LIMIT allows $size_limit"
}

test_installed() {
  python3 -m venv --without-pip "$work/venv"
  # The locked NumPy is all that the environment has, and so it needs no network.
  local packages python=$work/venv/bin/python
  packages=$(python3 -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
  ln -s "$packages"/numpy* "$work/venv/lib/python$python_version/site-packages"
  python3 -m pip --isolated --python "$python" install --no-index "$TFCI_OUTPUT_DIR"/*.whl

  export DISTRIBUTION=$name DEVICE_TYPES=CPU
  if [[ $device == tpu ]]; then
    export TPU_LIBRARY_PATH=$TFCI_TOOLS_DIR/pypi/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so
    DEVICE_TYPES+=" XLA_CPU"
  elif [[ $device == cuda && ${TFCI_GPU_ENABLE-} == 1 ]]; then
    DEVICE_TYPES+=" GPU"
  fi
  "$python" -IB -c 'import tfci_runtime; print("Testing on", *tfci_runtime.devices(), sep="\n  ")'
  "$python" -IB runtime/python/wheel_test.py
}

pack
audit
test_installed
