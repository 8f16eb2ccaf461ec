default: py311,linux_x86

jobs:
  pycpp:
    description: Build the runtime, and run its C++, C and Python tests
    steps:
      - name: test
        run: ci/scripts/pycpp.sh
        timeout: 30m
  wheel:
    description: Build the Python package, audit it, and test it in a clean environment
    tools: [auditwheel, numpy, patchelf, pip, wheel]
    steps:
      - name: wheel
        run: ci/scripts/wheel.sh
        timeout: 30m
    artifacts: ["*.whl"]
  libtensorflow:
    description: Archive the library and its headers, and build a C program against the archive
    steps:
      - name: archive
        run: ci/scripts/libtensorflow.sh
        timeout: 30m
    artifacts: ["*.tar.gz"]
  code_check_full:
    description: Check the format and style of every file, and that Bazel can analyse every target
    tools: [buildifier, clang-format=21, ruff, shellcheck]
    pass_env: [CODE_CHECK_FIX]
    steps:
      - name: check
        run: ci/scripts/code_check_full.sh
        timeout: 10m
  code_check_changed_files:
    description: Check the format and style of the files that differ from $CODE_CHECK_BASE
    tools: [buildifier, clang-format=21, ruff, shellcheck]
    pass_env: [CODE_CHECK_BASE, CODE_CHECK_FIX]
    steps:
      - name: check
        run: ci/scripts/code_check_changed_files.sh
        timeout: 10m
  any:
    description: Build, test or run $TF_ANY_TARGETS, or run $TF_ANY_SCRIPT
    pass_env: [TF_ANY_*]
    steps:
      - name: any
        run: ci/scripts/any.sh

# `tfci lock` pins a toolchain for each job of each cell.
matrices:
  presubmit:
    jobs: [pycpp, code_check_changed_files]
    axes:
      python: [py311]
      platform: [linux_x86, linux_x86_cuda, linux_x86_tpu]
  continuous:
    jobs: [pycpp]
    axes:
      python: [py39, py310, py311, py312, py313, py314]
      platform: [linux_x86, linux_x86_cuda, linux_x86_tpu]
  nightly:
    jobs: [wheel]
    axes:
      python: [py39, py310, py311, py312, py313, py314]
      platform: [linux_x86, linux_x86_cuda, linux_x86_tpu]
  no_libtpu:
    jobs: [pycpp, wheel]
    axes:
      python: [py311]
      platform: [linux_x86_tpu]
    envs: [no_libtpu]
