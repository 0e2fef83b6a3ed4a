name: Nightly benchmarks
on:
  schedule: [{ cron: "17 2 * * *" }]
  workflow_dispatch:
permissions: { contents: read }
# Each night starts from the store that the one before has saved.
concurrency: nightly-benchmarks
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: { shard: [1, 2, 3, 4] }
    steps:
      # A suspected regression is confirmed against the last good commit, so all history is needed.
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 }
      - uses: OWNER/runproof@main
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          arguments: --deadline 5h
  join:
    needs: shard
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/runproof@main
        with: { mode: join }
