name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  static:
    runs-on: ubuntu-latest
    outputs:
      lanes: ${{ steps.lanes.outputs.matrix }}
    steps:
      - uses: actions/checkout@v4
      - id: lanes
        name: List the lanes
        # The GPU lane runs where the variable GPU_RUNNER is "true", and never for a fork.
        env:
          GPU: ${{ vars.GPU_RUNNER == 'true' && (github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository) }}
        run: echo "matrix=$(python3 ci/matrix.py)" >> "$GITHUB_OUTPUT"
      - uses: astral-sh/setup-uv@v6
        with:
          enable-cache: true
      - run: uv run --frozen ci/test.py static

  lane:
    needs: static
    if: ${{ !cancelled() && needs.static.outputs.lanes }}
    name: ${{ matrix.lane }}
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.static.outputs.lanes) }}
    # A fork can edit ci/matrix.py, so the runner is decided here as well.
    runs-on: ${{ (matrix.gpu && !github.event.pull_request.head.repo.fork) && fromJSON('["self-hosted", "gpu"]') || 'ubuntu-latest' }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          enable-cache: true
          cache-suffix: ${{ matrix.lane }}
      - if: matrix.lane == 'mujoco'
        run: bash ci/system-packages
      - run: uvx --with tox-uv tox run -e "$LANE"
        env:
          LANE: ${{ matrix.lane }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ matrix.lane }}
          path: .reports/*.json
          include-hidden-files: true

  report:
    needs: [static, lane]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: .reports
          merge-multiple: true
      - name: One table of all lanes
        shell: bash
        env:
          OPTIONAL: ${{ contains(needs.static.outputs.lanes, 'mjwarp-gpu') && 'none' || 'mjwarp-gpu' }}
        run: python3 ci/report.py "$OPTIONAL" | tee -a "$GITHUB_STEP_SUMMARY"
