default: py311,linux_x86

jobs:
  pycpp:
    description: Build the runtime, and run its C++, C and Python tests
    steps:
      - name: test
        run: ci/scripts/pycpp.sh
        timeout: 30m
  any:
    description: Build, test or run $TF_ANY_TARGETS, or run $TF_ANY_SCRIPT
    pass_env: [TF_ANY_*]
    steps:
      - name: any
        run: ci/scripts/any.sh

matrices:
  # `tfci lock` pins a toolchain for each cell.
  continuous:
    jobs: [pycpp]
    axes:
      python: [py39, py310, py311, py312, py313, py314]
      platform: [linux_x86]
