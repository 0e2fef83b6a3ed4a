#!/bin/bash
# `init` finds the benchmarks of each real harness, and `compare` catches a planted slowdown through them. Each sums
# as many numbers as the file `size` says. run.sh calls this in an empty folder.
set -euo pipefail
here=$(dirname "$0")
export BUILT=$PWD/built GOCACHE=$PWD/go-cache GOPATH=$PWD/go GOPROXY=off GOFLAGS=-buildvcs=false CGO_ENABLED=0 GOMAXPROCS=1
unset CARGO_TARGET_DIR
# Vitest 5 needs a later Node than Debian's.
micromamba create -q -y -p "$PWD/node" -c conda-forge nodejs=24
PATH=$PWD/node/bin:$PATH
cp -r "$here/harnesses" project
mkdir -p "$BUILT/classes"
cd project

unformatted=$(gofmt -l .)
[ -z "$unformatted" ] || { echo "gofmt would change $unformatted" >&2 && exit 1; }
go vet .
cppcheck --quiet --enable=warning,portability --error-exitcode=1 google/sum.cpp
rustfmt --check --edition 2024 "$here"/harnesses/{,benches/}*.rs

if [ -n "${JMH_CLASSPATH:-}" ]; then
    javac -cp "$JMH_CLASSPATH" -d "$BUILT/classes" jmh/Sum.java
else
    echo "NOT RUN, since JMH_CLASSPATH is not set: JMH itself. Files that it wrote stand in for it."
fi
cargo generate-lockfile --quiet
python3 -m venv .venv
.venv/bin/pip install -q pytest-benchmark
for package in vitest4 vitest5; do
    npm install --silent --prefix "$package"
done

git init --quiet
git add .
git commit --quiet --message "Sum a few numbers"
# The suite stays uncommitted, as on a newcomer's first try.
"$RUNPROOF" init
cat more.toml >>runproof.toml
"$RUNPROOF" run --runs 2 --json >../run.json
for pair in junit:junit.xml bencher:bencher.json github-action-benchmark:directions; do
    "$RUNPROOF" report --format "${pair%:*}" --output "../${pair#*:}"
done
left=$(git status --porcelain -- ':!runproof.toml')
[ -z "$left" ] || { echo "the run left $left" >&2 && exit 1; }

echo 600000 >size
status=0
"$RUNPROOF" compare HEAD --no-explain --json >../compare.json || status=$?
"$RUNPROOF" report --format junit --output ../compare.xml
cd ..
python3 "$here/harnesses.py"
[ "$status" = 4 ] || { echo "compare exited with $status, and not 4" >&2 && exit 1; }
