# Written by `tfci workflow github` from ci/jobs.yaml. Change that, and not this file.
name: no_libtpu
'on':
  workflow_dispatch: {}
permissions:
  contents: read
jobs:
  pycpp:
    name: ${{ matrix.cell }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
        - cell: pycpp-py311-linux_x86_tpu
          runs: pycpp-py311-linux_x86_tpu-no_libtpu
    steps:
    - uses: actions/checkout@v6
      with:
        fetch-depth: 0
        persist-credentials: false
    - run: tfci matrix no_libtpu --only "cell=$CELL" --logs --no-publish --staging "$RUNNER_TEMP/staging"
      env:
        CELL: ${{ matrix.cell }}
    - if: ${{ always() }}
      uses: actions/upload-artifact@v7
      with:
        name: tfci-${{ matrix.cell }}.${{ github.run_attempt }}
        path: ${{ runner.temp }}/staging/*/*/${{ matrix.runs }}
        include-hidden-files: true
  wheel:
    name: ${{ matrix.cell }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
        - cell: wheel-py311-linux_x86_tpu
          runs: wheel-py311-linux_x86_tpu-no_libtpu
    steps:
    - uses: actions/checkout@v6
      with:
        fetch-depth: 0
        persist-credentials: false
    - run: tfci matrix no_libtpu --only "cell=$CELL" --logs --no-publish --staging "$RUNNER_TEMP/staging"
      env:
        CELL: ${{ matrix.cell }}
    - if: ${{ always() }}
      uses: actions/upload-artifact@v7
      with:
        name: tfci-${{ matrix.cell }}.${{ github.run_attempt }}
        path: ${{ runner.temp }}/staging/*/*/${{ matrix.runs }}
        include-hidden-files: true
