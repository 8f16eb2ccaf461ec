# `tfci matrix ci` builds one wheel, tests it on two Pythons, and combines their coverage.
default: py314,linux_x86
jobs:
  build:
    tools: [flit-core]
    steps:
      - name: wheel
        run: pip wheel --no-deps --no-build-isolation --no-index --wheel-dir "$TFCI_OUTPUT_DIR" .
    artifacts: ["*.whl"]
  test:
    needs: [build]
    tools: [postgresql=18, psycopg, pytest]
    timeout: 10m
    env: {PGHOST: 127.0.0.1, PGPORT: 54329, PGUSER: postgres}
    services:
      db: {run: ci/postgres.sh, ready: pg_isready}
    steps:
      - name: install
        run: |
          python -m venv --clear --system-site-packages --without-pip ~/venv
          ~/venv/bin/python -m pip install --no-index "$TFCI_INPUT_DIR"/build/*.whl
          echo "PATH=$HOME/venv/bin:$PATH" >>"$TFCI_ENV_FILE"
      - name: test
        run: |
          python -B -m coverage run --data-file="$TFCI_OUTPUT_DIR/coverage" \
            -m pytest -p no:cacheprovider --junitxml="$TFCI_OUTPUT_DIR/junit.xml"
    artifacts: [coverage]
    reports: [junit.xml]
  coverage:
    needs: [test]
    steps:
      - name: combine
        run: |
          export COVERAGE_FILE=~/coverage
          coverage combine "$TFCI_INPUT_DIR"/test/*/coverage
          coverage report --fail-under=100 | tee "$TFCI_OUTPUT_DIR/coverage.txt"
matrices:
  ci:
    jobs: [build, test, coverage]
    axes:
      python: [py314, py312]
    envs: [linux_x86]
    per: {build: [], coverage: []}
