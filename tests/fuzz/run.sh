#!/bin/bash
# Fuzzes our own parsers, guided by coverage: tests/fuzz/run.sh [SECONDS [PARSER...]]
# It needs a C++ compiler and a JDK. An input that fails is left in target/fuzz.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:-180}
parsers=("${@:2}")
[ ${#parsers[@]} -gt 0 ] || parsers=(progress frames envelope microbench)
work=$PWD/target/fuzz
host=$(rustc --print host-tuple)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

coverage=(-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares})
RUSTFLAGS="${coverage[*]} -Copt-level=1" cargo build --locked --features fuzz --example fuzz --target "$host" --target-dir "$work"

mkdir -p "$work"/corpus/{progress,frames,microbench} "$scratch/envelope"
cargo run --quiet --locked -- run --store "$scratch" --suite examples/ledger --style none --attributed \
    --warmups 0 --repetitions 1 --set entities=1 --set commits=2 --set queries=1 >/dev/null
run=$(echo "$scratch"/runs/*)
cp "$run/worker.json" "$scratch/envelope"
cp tests/fuzz/seeds/progress* "$work/corpus/progress"
cp tests/fuzz/seeds/microbench* tests/recipes/harnesses/jmh/20000.json "$work/corpus/microbench"

for parser in "${parsers[@]}"; do
    # An answer is bound to its run, so those of an earlier one are no use.
    corpus=$([ "$parser" = envelope ] && echo "$scratch/envelope" || echo "$work/corpus/$parser")
    # A frame with a true checksum may ask for as much memory as the codec's limit, which it never touches.
    PARSER=$parser WORKER_RUN=$run "$work/$host/debug/examples/fuzz" "$corpus" -max_total_time="$seconds" \
        -timeout=5 -malloc_limit_mb=4096 -artifact_prefix="$work/$parser-" 2>&1 |
        sed -nE "/DONE|ERROR|panicked|^Done|written/s/^/$parser: /p"
done
