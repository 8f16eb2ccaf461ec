# Written by `tfci workflow github` from ci/jobs.yaml. Change that, and not this file.
name: presubmit
'on':
  pull_request: {}
  merge_group: {}
  workflow_dispatch: {}
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
env:
  TFCI_BAZEL_DISK_CACHE_ENABLE: '1'
jobs:
  pycpp:
    name: ${{ matrix.cell }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
        - cell: pycpp-py311-linux_x86
          runs: pycpp-py311-linux_x86
        - cell: pycpp-py311-linux_x86_cuda
          runs: pycpp-py311-linux_x86_cuda
        - cell: pycpp-py311-linux_x86_tpu
          runs: pycpp-py311-linux_x86_tpu
    steps:
    - uses: actions/checkout@v6
      with:
        fetch-depth: 0
        persist-credentials: false
    - uses: actions/cache@v5
      with:
        path: ~/.cache/tfci/packages
        key: tfci-tools-${{ matrix.cell }}-${{ hashFiles('ci/tools.lock') }}
    - uses: actions/cache@v5
      with:
        path: ~/.cache/tfci/bazel
        key: tfci-bazel-${{ matrix.cell }}-${{ hashFiles('ci/tools.lock') }}-${{ github.sha }}
        restore-keys: tfci-bazel-${{ matrix.cell }}-${{ hashFiles('ci/tools.lock') }}-
    - run: exec ci/tfci matrix presubmit --only "cell=$CELL" --logs --no-publish ${BASE:+--since "$BASE"} --staging "$RUNNER_TEMP/staging"
      env:
        CELL: ${{ matrix.cell }}
        BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
    - if: ${{ always() }}
      uses: actions/upload-artifact@v7
      with:
        name: tfci-${{ matrix.cell }}.${{ github.run_attempt }}
        path: ${{ runner.temp }}/staging/*/*/${{ matrix.runs }}
        include-hidden-files: true
  code_check_changed_files:
    name: ${{ matrix.cell }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
        - cell: code_check_changed_files-py311-linux_x86
          runs: code_check_changed_files-py311-linux_x86
        - cell: code_check_changed_files-py311-linux_x86_cuda
          runs: code_check_changed_files-py311-linux_x86_cuda
        - cell: code_check_changed_files-py311-linux_x86_tpu
          runs: code_check_changed_files-py311-linux_x86_tpu
    steps:
    - uses: actions/checkout@v6
      with:
        fetch-depth: 0
        persist-credentials: false
    - uses: actions/cache@v5
      with:
        path: ~/.cache/tfci/packages
        key: tfci-tools-${{ matrix.cell }}-${{ hashFiles('ci/tools.lock') }}
    - uses: actions/cache@v5
      with:
        path: ~/.cache/tfci/bazel
        key: tfci-bazel-${{ matrix.cell }}-${{ hashFiles('ci/tools.lock') }}-${{ github.sha }}
        restore-keys: tfci-bazel-${{ matrix.cell }}-${{ hashFiles('ci/tools.lock') }}-
    - run: exec ci/tfci matrix presubmit --only "cell=$CELL" --logs --no-publish ${BASE:+--since "$BASE"} --staging "$RUNNER_TEMP/staging"
      env:
        CELL: ${{ matrix.cell }}
        BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
    - if: ${{ always() }}
      uses: actions/upload-artifact@v7
      with:
        name: tfci-${{ matrix.cell }}.${{ github.run_attempt }}
        path: ${{ runner.temp }}/staging/*/*/${{ matrix.runs }}
        include-hidden-files: true
