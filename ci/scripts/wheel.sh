#!/usr/bin/env bash
# Builds the Python package, audits it, and tests it in a clean environment.
# shellcheck source=ci/scripts/packaging.sh
source "$(dirname "${BASH_SOURCE[0]}")/packaging.sh"

name=tfci_runtime
[[ $device == cpu ]] || name+=_$device
[[ ${TFCI_RELEASE_CHANNEL-} != nightly ]] || name+=_nightly
version=${TFCI_RELEASE_VERSION:-$(tr -d '[:space:]' <runtime/VERSION)}
python_version=$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
size_limit=${TFCI_WHL_SIZE_LIMIT:-2M}
most_bytes=$(numfmt --from=iec "$size_limit") || fail "TFCI_WHL_SIZE_LIMIT takes a size such as 2M"

pack() {
  local root=$work/root tag=cp${python_version/./}
  local info=$root/$name-$version.dist-info
  mkdir -p "$root/tfci_runtime" "$info/licenses"
  build_stripped "$root/tfci_runtime" runtime/python:_c_api.so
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

pack
audit
ci/scripts/test_wheel.sh "$TFCI_OUTPUT_DIR"/*.whl
