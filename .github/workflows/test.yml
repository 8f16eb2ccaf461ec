# tfci's own lint and tests. They start a Docker engine of their own, as root on Debian.
name: test
on:
  pull_request:
  merge_group:
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: test-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: python:3.11-bookworm
      # An engine cannot keep its layers on the container's own file system.
      options: --privileged --init --volume /tmp
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # a test opens what the last release stored
          persist-credentials: false
      - run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
