name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    # The checks install Debian's packages, and need root to make cgroups and namespaces.
    container:
      image: rust:1.95-bookworm
      options: --privileged --init
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        # The upgrade test builds earlier releases.
        with: { fetch-depth: 0 }
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup component add clippy rustfmt
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
        env:
          SHARED: none
  workload-evidence:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-java@v5
        with: { distribution: temurin, java-version: 17 }
      - run: cargo install --locked --path . && mkdir "$RUNNER_TEMP/evidence"
      - name: Default smoke
        run: runproof run --suite examples/ledger --scratch-parent "$RUNNER_TEMP/evidence" --validate
      - name: Scaled smoke
        run: >-
          runproof run --suite examples/ledger --scratch-parent "$RUNNER_TEMP/evidence" --validate
          --set entities=64 --set commits=512 --set queries=256 --set interval_width=8
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: linux-workload-evidence
          path: ${{ runner.temp }}/evidence
          retention-days: 14
