default: py311,linux_x86
version_file: runtime/VERSION

jobs:
  pycpp:
    description: Build the runtime, and run its C++, C and Python tests
    paths: [runtime, ci, tfci, .bazelignore, .bazelrc, .bazelversion, MODULE.bazel, LICENSE]
    steps:
      - name: test
        run: ci/scripts/pycpp.sh
        timeout: 30m
  wheel:
    description: Build the Python package, audit it, and test it in a clean environment
    tools: &wheel_tools [auditwheel, numpy, patchelf, pip, wheel]
    steps:
      - name: wheel
        run: ci/scripts/wheel.sh
        timeout: 30m
    artifacts: ["*.whl"]
  wheel_on_gpu:
    description: Test the CUDA wheel on a GPU
    needs: [wheel]
    tools: *wheel_tools
    steps:
      - name: test
        run: TFCI_GPU_ENABLE=1 ci/scripts/test_wheel.sh "$TFCI_INPUT_DIR"/wheel/*.whl
        timeout: 10m
  libtensorflow:
    description: Archive the library and its headers, and build a C program against the archive
    steps:
      - name: archive
        run: ci/scripts/libtensorflow.sh
        timeout: 30m
    artifacts: ["*.tar.gz"]
  device_tests:
    description: Archive the tests of the platform's device, for a machine that has only its driver
    steps:
      - name: archive
        run: ci/scripts/device_tests.sh
        timeout: 30m
    artifacts: ["*.tar.gz"]
  device_tests_on_gpu:
    description: Run the CUDA archive of device_tests on a GPU
    needs: [device_tests]
    steps:
      - name: test
        run: |
          folder=$(mktemp --directory)
          trap 'rm -rf "$folder"' EXIT
          tar --extract --directory="$folder" --file "$TFCI_INPUT_DIR"/device_tests/*.tar.gz
          "$folder"/*/run.sh --device GPU:0 --junit "$TFCI_OUTPUT_DIR/junit.xml"
        timeout: 10m
    reports: [junit.xml]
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
    paths: ["**", "!**/*.md", "!docs"]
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
    isolate: true
    axes:
      python: [py311]
      platform: [linux_x86, linux_x86_cuda, linux_x86_tpu]
  continuous:
    jobs: [pycpp, code_check_full]
    isolate: true
    axes:
      python: [py39, py310, py311, py312, py313, py314]
      platform: [linux_x86, linux_x86_cuda, linux_x86_tpu]
    exclude:
      - {job: code_check_full, python: [py39, py310, py312, py313, py314]}
  nightly:
    jobs: [wheel, libtensorflow, device_tests, wheel_on_gpu, device_tests_on_gpu]
    isolate: true
    axes:
      python: [py39, py310, py311, py312, py313, py314]
      platform: [linux_x86, linux_x86_cuda, linux_x86_tpu]
    envs: [nightly_upload]
    exclude:
      - job: [libtensorflow, device_tests, wheel_on_gpu, device_tests_on_gpu]
        python: [py39, py310, py312, py313, py314]
      - {job: device_tests, platform: linux_x86}
      - {job: [wheel_on_gpu, device_tests_on_gpu], platform: [linux_x86, linux_x86_tpu]}
    runners:
      gpu: [{job: [wheel_on_gpu, device_tests_on_gpu]}]
    optional: [{job: [wheel_on_gpu, device_tests_on_gpu]}]
  no_libtpu:
    jobs: [pycpp, wheel, device_tests]
    isolate: true
    axes:
      python: [py311]
      platform: [linux_x86_tpu]
    envs: [no_libtpu]

workflows:
  command: ci/tfci
  why: 1h
  secrets: [AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, TWINE_USERNAME, TWINE_PASSWORD]
  triggers:
    presubmit: [pull_request, merge_group]
    continuous: [push]
    nightly: ["17 3 * * *"]
