name: Nightly benchmarks
on:
  schedule: [{ cron: "17 2 * * *" }]
  workflow_dispatch:
    inputs:
      accept: { description: "Accept the latest night, for this reason" }
      new-history: { description: "Start from an empty store", type: boolean }
permissions: { contents: read, actions: read }
# Each night starts from the store that the one before has saved.
concurrency: nightly-benchmarks
jobs:
  shard:
    if: ${{ !inputs.accept }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: { shard: [1, 2, 3, 4] }
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/runproof@main
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          arguments: --deadline 5h
          new-history: ${{ inputs.new-history }}
  join:
    needs: shard
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/runproof@main
        with:
          mode: ${{ inputs.accept && 'acknowledge' || 'join' }}
          note: ${{ inputs.accept }}
          new-history: ${{ inputs.new-history }}
