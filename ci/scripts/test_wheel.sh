#!/usr/bin/env bash
# Usage: test_wheel.sh WHEEL
# Installs the wheel in a clean environment, and tests it on each device that it should have.
# shellcheck source=ci/scripts/packaging.sh
source "$(dirname "${BASH_SOURCE[0]}")/packaging.sh"

wheel=${1:?give the wheel to test}
python=$work/venv/bin/python
find_packages='import sysconfig; print(sysconfig.get_path("platlib"))'

python3 -m venv --without-pip "$work/venv"
# The locked NumPy is all that the environment has, and so it needs no network.
ln -s "$(python3 -c "$find_packages")"/numpy* "$("$python" -c "$find_packages")"
python3 -m pip --isolated --python "$python" install --no-index "$wheel"

file=${wheel##*/}
export DISTRIBUTION=${file%%-*} DEVICE_TYPES=CPU
if [[ $device == tpu ]]; then
  export TPU_LIBRARY_PATH=$TFCI_TOOLS_DIR/pypi/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so
  DEVICE_TYPES+=" XLA_CPU"
elif [[ $device == cuda && ${TFCI_GPU_ENABLE-} == 1 ]]; then
  DEVICE_TYPES+=" GPU"
fi
"$python" -IB -c 'import tfci_runtime; print("Testing on", *tfci_runtime.devices(), sep="\n  ")'
"$python" -IB runtime/python/wheel_test.py
