# Written by `tfci workflow github` from ci/jobs.yaml. Change that, and not this file.
name: nightly
'on':
  schedule:
  - cron: 17 3 * * *
  workflow_dispatch:
    inputs:
      respin:
        description: 1 or higher for a fix on the same day
        default: '0'
permissions:
  contents: read
env:
  TFCI_BAZEL_DISK_CACHE_ENABLE: '1'
jobs:
  start:
    runs-on: ubuntu-24.04
    permissions:
      actions: read
    outputs:
      date: ${{ steps.day.outputs.date }}
    steps:
    - id: day
      env:
        GH_TOKEN: ${{ github.token }}
      run: |
        time=$(gh api "repos/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" --jq .created_at)
        echo "date=${time:0:10}" >>"$GITHUB_OUTPUT"
  wheel:
    name: ${{ matrix.cell }}
    needs:
    - start
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
        - cell: wheel-py39-linux_x86
          runs: wheel-py39-linux_x86-nightly_upload
        - cell: wheel-py39-linux_x86_cuda
          runs: wheel-py39-linux_x86_cuda-nightly_upload
        - cell: wheel-py39-linux_x86_tpu
          runs: wheel-py39-linux_x86_tpu-nightly_upload
        - cell: wheel-py310-linux_x86
          runs: wheel-py310-linux_x86-nightly_upload
        - cell: wheel-py310-linux_x86_cuda
          runs: wheel-py310-linux_x86_cuda-nightly_upload
        - cell: wheel-py310-linux_x86_tpu
          runs: wheel-py310-linux_x86_tpu-nightly_upload
        - cell: wheel-py311-linux_x86
          runs: wheel-py311-linux_x86-nightly_upload
        - cell: wheel-py311-linux_x86_cuda
          runs: wheel-py311-linux_x86_cuda-nightly_upload
        - cell: wheel-py311-linux_x86_tpu
          runs: wheel-py311-linux_x86_tpu-nightly_upload
        - cell: wheel-py312-linux_x86
          runs: wheel-py312-linux_x86-nightly_upload
        - cell: wheel-py312-linux_x86_cuda
          runs: wheel-py312-linux_x86_cuda-nightly_upload
        - cell: wheel-py312-linux_x86_tpu
          runs: wheel-py312-linux_x86_tpu-nightly_upload
        - cell: wheel-py313-linux_x86
          runs: wheel-py313-linux_x86-nightly_upload
        - cell: wheel-py313-linux_x86_cuda
          runs: wheel-py313-linux_x86_cuda-nightly_upload
        - cell: wheel-py313-linux_x86_tpu
          runs: wheel-py313-linux_x86_tpu-nightly_upload
        - cell: wheel-py314-linux_x86
          runs: wheel-py314-linux_x86-nightly_upload
        - cell: wheel-py314-linux_x86_cuda
          runs: wheel-py314-linux_x86_cuda-nightly_upload
        - cell: wheel-py314-linux_x86_tpu
          runs: wheel-py314-linux_x86_tpu-nightly_upload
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
    - run: exec ci/tfci matrix nightly --only "cell=$CELL" --logs --no-publish --staging "$RUNNER_TEMP/staging" --date "$DATE" --respin "$RESPIN"
      env:
        CELL: ${{ matrix.cell }}
        DATE: ${{ needs.start.outputs.date }}
        RESPIN: ${{ inputs.respin || 0 }}
    - if: ${{ always() }}
      uses: actions/upload-artifact@v7
      with:
        name: tfci-${{ matrix.cell }}.${{ github.run_attempt }}
        path: ${{ runner.temp }}/staging/*/*/${{ matrix.runs }}
        include-hidden-files: true
  libtensorflow:
    name: ${{ matrix.cell }}
    needs:
    - start
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
        - cell: libtensorflow-py311-linux_x86
          runs: libtensorflow-py311-linux_x86-nightly_upload
        - cell: libtensorflow-py311-linux_x86_cuda
          runs: libtensorflow-py311-linux_x86_cuda-nightly_upload
        - cell: libtensorflow-py311-linux_x86_tpu
          runs: libtensorflow-py311-linux_x86_tpu-nightly_upload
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
    - run: exec ci/tfci matrix nightly --only "cell=$CELL" --logs --no-publish --staging "$RUNNER_TEMP/staging" --date "$DATE" --respin "$RESPIN"
      env:
        CELL: ${{ matrix.cell }}
        DATE: ${{ needs.start.outputs.date }}
        RESPIN: ${{ inputs.respin || 0 }}
    - if: ${{ always() }}
      uses: actions/upload-artifact@v7
      with:
        name: tfci-${{ matrix.cell }}.${{ github.run_attempt }}
        path: ${{ runner.temp }}/staging/*/*/${{ matrix.runs }}
        include-hidden-files: true
  device_tests:
    name: ${{ matrix.cell }}
    needs:
    - start
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
        - cell: device_tests-py311-linux_x86_cuda
          runs: device_tests-py311-linux_x86_cuda-nightly_upload
        - cell: device_tests-py311-linux_x86_tpu
          runs: device_tests-py311-linux_x86_tpu-nightly_upload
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
    - run: exec ci/tfci matrix nightly --only "cell=$CELL" --logs --no-publish --staging "$RUNNER_TEMP/staging" --date "$DATE" --respin "$RESPIN"
      env:
        CELL: ${{ matrix.cell }}
        DATE: ${{ needs.start.outputs.date }}
        RESPIN: ${{ inputs.respin || 0 }}
    - if: ${{ always() }}
      uses: actions/upload-artifact@v7
      with:
        name: tfci-${{ matrix.cell }}.${{ github.run_attempt }}
        path: ${{ runner.temp }}/staging/*/*/${{ matrix.runs }}
        include-hidden-files: true
  wheel_on_gpu-gpu-optional:
    name: ${{ matrix.cell }}
    needs:
    - start
    - wheel
    if: ${{ !cancelled() && needs.start.result == 'success' }}
    runs-on:
    - self-hosted
    - gpu
    continue-on-error: true
    strategy:
      fail-fast: false
      matrix:
        include:
        - cell: wheel_on_gpu-py311-linux_x86_cuda
          runs: wheel_on_gpu-py311-linux_x86_cuda-nightly_upload
          inputs: tfci-@(wheel-py311-linux_x86_cuda).*
    steps:
    - uses: actions/checkout@v6
      with:
        fetch-depth: 0
        persist-credentials: false
    - uses: actions/download-artifact@v8
      with:
        pattern: ${{ matrix.inputs }}
        merge-multiple: true
        path: ${{ runner.temp }}/staging
    - run: exec ci/tfci matrix nightly --only "cell=$CELL" --logs --no-publish --runner gpu --staging "$RUNNER_TEMP/staging" --date "$DATE" --respin "$RESPIN"
      env:
        CELL: ${{ matrix.cell }}
        DATE: ${{ needs.start.outputs.date }}
        RESPIN: ${{ inputs.respin || 0 }}
    - if: ${{ always() }}
      uses: actions/upload-artifact@v7
      with:
        name: tfci-${{ matrix.cell }}.${{ github.run_attempt }}
        path: ${{ runner.temp }}/staging/*/*/${{ matrix.runs }}
        include-hidden-files: true
  device_tests_on_gpu-gpu-optional:
    name: ${{ matrix.cell }}
    needs:
    - start
    - device_tests
    if: ${{ !cancelled() && needs.start.result == 'success' }}
    runs-on:
    - self-hosted
    - gpu
    continue-on-error: true
    strategy:
      fail-fast: false
      matrix:
        include:
        - cell: device_tests_on_gpu-py311-linux_x86_cuda
          runs: device_tests_on_gpu-py311-linux_x86_cuda-nightly_upload
          inputs: tfci-@(device_tests-py311-linux_x86_cuda).*
    steps:
    - uses: actions/checkout@v6
      with:
        fetch-depth: 0
        persist-credentials: false
    - uses: actions/download-artifact@v8
      with:
        pattern: ${{ matrix.inputs }}
        merge-multiple: true
        path: ${{ runner.temp }}/staging
    - run: exec ci/tfci matrix nightly --only "cell=$CELL" --logs --no-publish --runner gpu --staging "$RUNNER_TEMP/staging" --date "$DATE" --respin "$RESPIN"
      env:
        CELL: ${{ matrix.cell }}
        DATE: ${{ needs.start.outputs.date }}
        RESPIN: ${{ inputs.respin || 0 }}
    - if: ${{ always() }}
      uses: actions/upload-artifact@v7
      with:
        name: tfci-${{ matrix.cell }}.${{ github.run_attempt }}
        path: ${{ runner.temp }}/staging/*/*/${{ matrix.runs }}
        include-hidden-files: true
  publish:
    needs:
    - start
    - wheel
    - libtensorflow
    - device_tests
    if: github.event_name != 'pull_request' && (github.ref_name == 'main' || github.ref_type == 'tag')
    runs-on: ubuntu-24.04
    concurrency: tfci-nightly
    permissions:
      contents: read
      id-token: write
    steps:
    - uses: actions/checkout@v6
      with:
        fetch-depth: 0
        persist-credentials: false
    - uses: actions/download-artifact@v8
      with:
        pattern: tfci-*
        merge-multiple: true
        path: ${{ runner.temp }}/staging
    - run: exec ci/tfci publish nightly --staging "$RUNNER_TEMP/staging" --date "$DATE" --respin "$RESPIN"
      env:
        DATE: ${{ needs.start.outputs.date }}
        RESPIN: ${{ inputs.respin || 0 }}
        AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
        AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
        TWINE_USERNAME: ${{ secrets.TWINE_USERNAME }}
        TWINE_PASSWORD: ${{ secrets.TWINE_PASSWORD }}
    - uses: actions/upload-artifact@v7
      with:
        name: published.${{ github.run_attempt }}
        path: build_output/published
        if-no-files-found: ignore
  dashboard:
    needs:
    - wheel
    - libtensorflow
    - device_tests
    if: ${{ always() && github.event_name != 'pull_request' && github.ref_name == 'main' }}
    runs-on: ubuntu-24.04
    concurrency: runs-dashboard
    permissions:
      contents: write
      actions: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
    - uses: actions/checkout@v6
      with:
        fetch-depth: 0
        persist-credentials: false
    - uses: actions/download-artifact@v8
      with:
        pattern: tfci-*
        merge-multiple: true
        path: ${{ runner.temp }}/staging
    - id: earlier
      env:
        GH_TOKEN: ${{ github.token }}
      run: |
        run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=runs-dashboard&per_page=100" --jq '
          [.artifacts[] | select(.expired | not) | select(.workflow_run |
            .head_repository_id == .repository_id and .head_branch == env.GITHUB_REF_NAME)]
          | max_by(.created_at).workflow_run.id // empty')
        echo "run=$run" >>"$GITHUB_OUTPUT"
    - if: steps.earlier.outputs.run
      uses: actions/download-artifact@v8
      with:
        name: runs-dashboard
        path: ${{ runner.temp }}/site
        run-id: ${{ steps.earlier.outputs.run }}
        github-token: ${{ github.token }}
    - run: |
        mkdir -p "$RUNNER_TEMP/staging"
        ci/tfci dashboard "$RUNNER_TEMP/staging" -o "$RUNNER_TEMP/site" --days 90
    - uses: actions/upload-artifact@v7
      with:
        name: runs-dashboard
        path: ${{ runner.temp }}/site
        overwrite: true
        retention-days: 30
    - id: site
      uses: actions/upload-pages-artifact@v5
      with:
        name: pages-${{ github.job }}.${{ github.run_attempt }}
        path: ${{ runner.temp }}/site
    - id: pages
      env:
        GH_TOKEN: ${{ github.token }}
        ARTIFACT: ${{ steps.site.outputs.artifact_id }}
      run: |
        # Pages takes only a commit's id as a site's version, and may not serve a second site for one.
        # So each deploy gets a commit of its own, on a branch that holds nothing else.
        set -euo pipefail
        api=repos/$GITHUB_REPOSITORY
        about="The dashboard of run $GITHUB_RUN_ID, artifact $ARTIFACT"
        printf '{"tree": [{"path": "README", "mode": "100644", "type": "blob", "content": "%s"}]}' \
          "$about" >"$RUNNER_TEMP/tree.json"
        tree=$(gh api "$api/git/trees" --input "$RUNNER_TEMP/tree.json" --jq .sha)
        commit=$(gh api "$api/git/commits" -f message="$about" -f tree="$tree" --jq .sha)
        gh api --silent -X PATCH "$api/git/refs/heads/tfci-pages" -f sha="$commit" -F force=true ||
          gh api --silent "$api/git/refs" -f ref=refs/heads/tfci-pages -f sha="$commit"
        token=$(gh api "$ACTIONS_ID_TOKEN_REQUEST_URL" --jq .value \
          -H "Authorization: Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN")
        url=$(gh api "$api/pages/deployments" --jq .page_url \
          -F artifact_id="$ARTIFACT" -f pages_build_version="$commit" -f oidc_token="$token")
        echo "page_url=$url" >>"$GITHUB_OUTPUT"
        for _ in {1..120}; do
          status=$(gh api "$api/pages/deployments/$commit" --jq .status) || status=unknown
          case $status in
            succeed) exit 0 ;;
            *_failed | *_cancelled | *_lost) break ;;
          esac
          sleep 5
        done
        echo "Pages has not deployed the site. Its status is $status." >&2
        exit 1
  dashboard-again:
    needs:
    - dashboard
    - wheel_on_gpu-gpu-optional
    - device_tests_on_gpu-gpu-optional
    if: ${{ always() && github.event_name != 'pull_request' && github.ref_name == 'main' }}
    runs-on: ubuntu-24.04
    concurrency: runs-dashboard
    permissions:
      contents: write
      actions: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
    - uses: actions/checkout@v6
      with:
        fetch-depth: 0
        persist-credentials: false
    - uses: actions/download-artifact@v8
      with:
        pattern: tfci-*
        merge-multiple: true
        path: ${{ runner.temp }}/staging
    - id: earlier
      env:
        GH_TOKEN: ${{ github.token }}
      run: |
        run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=runs-dashboard&per_page=100" --jq '
          [.artifacts[] | select(.expired | not) | select(.workflow_run |
            .head_repository_id == .repository_id and .head_branch == env.GITHUB_REF_NAME)]
          | max_by(.created_at).workflow_run.id // empty')
        echo "run=$run" >>"$GITHUB_OUTPUT"
    - if: steps.earlier.outputs.run
      uses: actions/download-artifact@v8
      with:
        name: runs-dashboard
        path: ${{ runner.temp }}/site
        run-id: ${{ steps.earlier.outputs.run }}
        github-token: ${{ github.token }}
    - run: |
        mkdir -p "$RUNNER_TEMP/staging"
        ci/tfci dashboard "$RUNNER_TEMP/staging" -o "$RUNNER_TEMP/site" --days 90
    - uses: actions/upload-artifact@v7
      with:
        name: runs-dashboard
        path: ${{ runner.temp }}/site
        overwrite: true
        retention-days: 30
    - id: site
      uses: actions/upload-pages-artifact@v5
      with:
        name: pages-${{ github.job }}.${{ github.run_attempt }}
        path: ${{ runner.temp }}/site
    - id: pages
      env:
        GH_TOKEN: ${{ github.token }}
        ARTIFACT: ${{ steps.site.outputs.artifact_id }}
      run: |
        # Pages takes only a commit's id as a site's version, and may not serve a second site for one.
        # So each deploy gets a commit of its own, on a branch that holds nothing else.
        set -euo pipefail
        api=repos/$GITHUB_REPOSITORY
        about="The dashboard of run $GITHUB_RUN_ID, artifact $ARTIFACT"
        printf '{"tree": [{"path": "README", "mode": "100644", "type": "blob", "content": "%s"}]}' \
          "$about" >"$RUNNER_TEMP/tree.json"
        tree=$(gh api "$api/git/trees" --input "$RUNNER_TEMP/tree.json" --jq .sha)
        commit=$(gh api "$api/git/commits" -f message="$about" -f tree="$tree" --jq .sha)
        gh api --silent -X PATCH "$api/git/refs/heads/tfci-pages" -f sha="$commit" -F force=true ||
          gh api --silent "$api/git/refs" -f ref=refs/heads/tfci-pages -f sha="$commit"
        token=$(gh api "$ACTIONS_ID_TOKEN_REQUEST_URL" --jq .value \
          -H "Authorization: Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN")
        url=$(gh api "$api/pages/deployments" --jq .page_url \
          -F artifact_id="$ARTIFACT" -f pages_build_version="$commit" -f oidc_token="$token")
        echo "page_url=$url" >>"$GITHUB_OUTPUT"
        for _ in {1..120}; do
          status=$(gh api "$api/pages/deployments/$commit" --jq .status) || status=unknown
          case $status in
            succeed) exit 0 ;;
            *_failed | *_cancelled | *_lost) break ;;
          esac
          sleep 5
        done
        echo "Pages has not deployed the site. Its status is $status." >&2
        exit 1
  dashboard-why:
    needs:
    - dashboard
    if: ${{ !cancelled() && needs.dashboard.result == 'success' }}
    runs-on: ubuntu-24.04
    continue-on-error: true
    steps:
    - uses: actions/checkout@v6
      with:
        fetch-depth: 0
        persist-credentials: false
    - uses: actions/download-artifact@v8
      with:
        name: runs-dashboard
        path: ${{ runner.temp }}/site
    - run: |
        ci/tfci why --new "$RUNNER_TEMP/site" --budget 1h --allow host,mounts,devices,privileges || [ $? = 1 ]
        mkdir -p "$RUNNER_TEMP/reports" && cp -R "$RUNNER_TEMP/site"/tfci-why "$RUNNER_TEMP/reports"
    - uses: actions/upload-artifact@v7
      with:
        name: tfci-why.${{ github.run_attempt }}
        path: ${{ runner.temp }}/reports
        if-no-files-found: ignore
  dashboard-causes:
    needs:
    - dashboard-why
    if: ${{ always() && github.event_name != 'pull_request' && github.ref_name == 'main' }}
    runs-on: ubuntu-24.04
    concurrency: runs-dashboard
    permissions:
      contents: write
      actions: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
    - uses: actions/checkout@v6
      with:
        fetch-depth: 0
        persist-credentials: false
    - uses: actions/download-artifact@v8
      with:
        pattern: tfci-*
        merge-multiple: true
        path: ${{ runner.temp }}/staging
    - id: earlier
      env:
        GH_TOKEN: ${{ github.token }}
      run: |
        run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=runs-dashboard&per_page=100" --jq '
          [.artifacts[] | select(.expired | not) | select(.workflow_run |
            .head_repository_id == .repository_id and .head_branch == env.GITHUB_REF_NAME)]
          | max_by(.created_at).workflow_run.id // empty')
        echo "run=$run" >>"$GITHUB_OUTPUT"
    - if: steps.earlier.outputs.run
      uses: actions/download-artifact@v8
      with:
        name: runs-dashboard
        path: ${{ runner.temp }}/site
        run-id: ${{ steps.earlier.outputs.run }}
        github-token: ${{ github.token }}
    - run: |
        mkdir -p "$RUNNER_TEMP/staging"
        ci/tfci dashboard "$RUNNER_TEMP/staging" -o "$RUNNER_TEMP/site" --days 90
    - uses: actions/upload-artifact@v7
      with:
        name: runs-dashboard
        path: ${{ runner.temp }}/site
        overwrite: true
        retention-days: 30
    - id: site
      uses: actions/upload-pages-artifact@v5
      with:
        name: pages-${{ github.job }}.${{ github.run_attempt }}
        path: ${{ runner.temp }}/site
    - id: pages
      env:
        GH_TOKEN: ${{ github.token }}
        ARTIFACT: ${{ steps.site.outputs.artifact_id }}
      run: |
        # Pages takes only a commit's id as a site's version, and may not serve a second site for one.
        # So each deploy gets a commit of its own, on a branch that holds nothing else.
        set -euo pipefail
        api=repos/$GITHUB_REPOSITORY
        about="The dashboard of run $GITHUB_RUN_ID, artifact $ARTIFACT"
        printf '{"tree": [{"path": "README", "mode": "100644", "type": "blob", "content": "%s"}]}' \
          "$about" >"$RUNNER_TEMP/tree.json"
        tree=$(gh api "$api/git/trees" --input "$RUNNER_TEMP/tree.json" --jq .sha)
        commit=$(gh api "$api/git/commits" -f message="$about" -f tree="$tree" --jq .sha)
        gh api --silent -X PATCH "$api/git/refs/heads/tfci-pages" -f sha="$commit" -F force=true ||
          gh api --silent "$api/git/refs" -f ref=refs/heads/tfci-pages -f sha="$commit"
        token=$(gh api "$ACTIONS_ID_TOKEN_REQUEST_URL" --jq .value \
          -H "Authorization: Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN")
        url=$(gh api "$api/pages/deployments" --jq .page_url \
          -F artifact_id="$ARTIFACT" -f pages_build_version="$commit" -f oidc_token="$token")
        echo "page_url=$url" >>"$GITHUB_OUTPUT"
        for _ in {1..120}; do
          status=$(gh api "$api/pages/deployments/$commit" --jq .status) || status=unknown
          case $status in
            succeed) exit 0 ;;
            *_failed | *_cancelled | *_lost) break ;;
          esac
          sleep 5
        done
        echo "Pages has not deployed the site. Its status is $status." >&2
        exit 1
