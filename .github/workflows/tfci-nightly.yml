# Written by `tfci workflow github` from ci/jobs.yaml. Change that, and not this file.
name: nightly
'on':
  workflow_dispatch: {}
permissions:
  contents: read
jobs:
  wheel:
    name: ${{ matrix.cell }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
        - cell: wheel-py39-linux_x86
          runs: wheel-py39-linux_x86
        - cell: wheel-py39-linux_x86_cuda
          runs: wheel-py39-linux_x86_cuda
        - cell: wheel-py39-linux_x86_tpu
          runs: wheel-py39-linux_x86_tpu
        - cell: wheel-py310-linux_x86
          runs: wheel-py310-linux_x86
        - cell: wheel-py310-linux_x86_cuda
          runs: wheel-py310-linux_x86_cuda
        - cell: wheel-py310-linux_x86_tpu
          runs: wheel-py310-linux_x86_tpu
        - cell: wheel-py311-linux_x86
          runs: wheel-py311-linux_x86
        - cell: wheel-py311-linux_x86_cuda
          runs: wheel-py311-linux_x86_cuda
        - cell: wheel-py311-linux_x86_tpu
          runs: wheel-py311-linux_x86_tpu
        - cell: wheel-py312-linux_x86
          runs: wheel-py312-linux_x86
        - cell: wheel-py312-linux_x86_cuda
          runs: wheel-py312-linux_x86_cuda
        - cell: wheel-py312-linux_x86_tpu
          runs: wheel-py312-linux_x86_tpu
        - cell: wheel-py313-linux_x86
          runs: wheel-py313-linux_x86
        - cell: wheel-py313-linux_x86_cuda
          runs: wheel-py313-linux_x86_cuda
        - cell: wheel-py313-linux_x86_tpu
          runs: wheel-py313-linux_x86_tpu
        - cell: wheel-py314-linux_x86
          runs: wheel-py314-linux_x86
        - cell: wheel-py314-linux_x86_cuda
          runs: wheel-py314-linux_x86_cuda
        - cell: wheel-py314-linux_x86_tpu
          runs: wheel-py314-linux_x86_tpu
    steps:
    - uses: actions/checkout@v6
      with:
        fetch-depth: 0
        persist-credentials: false
    - run: tfci matrix nightly --only "cell=$CELL" --logs --no-publish --staging "$RUNNER_TEMP/staging"
      env:
        CELL: ${{ matrix.cell }}
    - if: ${{ always() }}
      uses: actions/upload-artifact@v7
      with:
        name: tfci-${{ matrix.cell }}.${{ github.run_attempt }}
        path: ${{ runner.temp }}/staging/*/*/${{ matrix.runs }}
        include-hidden-files: true
