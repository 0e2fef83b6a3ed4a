#!/bin/bash
# `compare` catches a planted slowdown through each real harness. run.sh calls this in an empty folder.
set -euo pipefail
here=$(dirname "$0")
export BUILT=$PWD/built GOCACHE=$PWD/go-cache GOPATH=$PWD/go GOPROXY=off GOFLAGS=-buildvcs=false CGO_ENABLED=0
export CARGO_TARGET_DIR=$BUILT
cp -r "$here/harnesses" project
mkdir -p "$BUILT/classes"
cd project

unformatted=$(gofmt -l .)
[ -z "$unformatted" ] || { echo "gofmt would change $unformatted" >&2 && exit 1; }
go vet .
cppcheck --quiet --enable=warning,portability --error-exitcode=1 google/sum.cpp
rustfmt --check --edition 2024 "$here/harnesses/criterion/sum.rs"

g++ -O1 -o "$BUILT/google" google/sum.cpp -lbenchmark -lpthread
if [ -n "${JMH_CLASSPATH:-}" ]; then
    javac -cp "$JMH_CLASSPATH" -d "$BUILT/classes" jmh/Sum.java
else
    echo "NOT RUN, since JMH_CLASSPATH is not set: JMH itself. Files that it wrote stand in for it."
fi
cargo build --quiet --manifest-path criterion/Cargo.toml
# Criterion keeps its own history in the target folder, which from here on is each side's own.
unset CARGO_TARGET_DIR
export CRITERION_HOME=target/criterion

git init --quiet
git add .
git commit --quiet --message "Sum a few numbers"
"$RUNPROOF" run --runs 2 --json >../run.json
for pair in junit:junit.xml bencher:bencher.json github-action-benchmark:directions; do
    "$RUNPROOF" report --format "${pair%:*}" --output "../${pair#*:}"
done

echo 600000 >size
status=0
"$RUNPROOF" compare HEAD --json >../compare.json || status=$?
"$RUNPROOF" report --format junit --output ../compare.xml
cd ..
python3 "$here/harnesses.py"
[ "$status" = 4 ] || { echo "compare exited with $status, and not 4" >&2 && exit 1; }
