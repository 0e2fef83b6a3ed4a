#!/bin/bash
# Checks the dependencies' licences, then installs runproof in each way that users do, and runs a job with it.
# It needs root on Debian or Ubuntu. The git install takes the last commit, not the working tree.
set -euo pipefail

fail() {
    echo "$0: $1" >&2
    exit 1
}

[ $# -eq 1 ] || fail "give the path of a runproof binary"
[ "$(id -u)" -eq 0 ] || fail "run this as root, since it installs a package"
if dpkg-query --status runproof >/dev/null 2>&1; then
    fail "this would replace the runproof package that is installed; remove it first with: dpkg --purge runproof"
fi
binary=$(realpath -e "$1")
checkout=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'dpkg --purge runproof >/dev/null 2>&1 || true; rm -rf "$scratch"' EXIT
cd "$scratch"
export CARGO_TARGET_DIR=$scratch/target RUNPROOF_STORE=$scratch/store

step() {
    printf '\n== Install: %s (at %d s)\n' "$1" "$SECONDS"
}

# Runs a comparison and a suite with the given binary, in an empty folder.
run_job() (
    cd "$(mktemp -d -p "$scratch")"
    "$1" bench --runs 3 --export-json times.json 'sleep 0.01' 'sleep 0.02'
    jq -e '[.results[].measurements | length] == [3, 3]' times.json >/dev/null
    printf 'all:\n\ttouch built\n' >Makefile
    "$1" init
    "$1" run --runs 2
    "$1" verify latest
)

# Runs `cargo install` into a folder of the given name. Optimising would only make the check slower.
cargo_install() {
    nice cargo install --quiet --debug --root "$scratch/$1" \
        --config 'profile.dev.package."*".opt-level=0' --config 'profile.dev.debug=false' "${@:2}"
    run_job "$scratch/$1/bin/runproof"
}

step "tools"
packages=(dpkg-dev git jq make)
if [ "$(dpkg-query --show --showformat '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u)" != installed ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
fi
export PATH=$PATH:$scratch/tools/bin
if ! command -v cargo-deny >/dev/null; then
    # conda-forge's build saves some minutes of compiling.
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$scratch/tools" --channel conda-forge cargo-deny
    else
        nice cargo install --quiet --locked --debug --root "$scratch/tools" cargo-deny
    fi
fi

step "licences"
(cd "$checkout" && cargo deny --locked check licenses)

step "the Debian package"
package=$("$checkout/packaging/deb.sh" "$binary" "$(dpkg --print-architecture)" "$scratch")
# Container images tell dpkg to leave manuals out.
dpkg --path-include '/usr/share/*' --install "$package"
for file in man/man1/runproof.1.gz man/man1/runproof-bench.1.gz bash-completion/completions/runproof \
    zsh/vendor-completions/_runproof fish/vendor_completions.d/runproof.fish \
    runproof/schemas/suite.json runproof/schemas/report.json doc/runproof/copyright; do
    [ -s "/usr/share/$file" ] || fail "the package did not install /usr/share/$file"
done
bash -ec '. /usr/share/bash-completion/completions/runproof; complete -p runproof' >/dev/null
run_job /usr/bin/runproof
dpkg --purge runproof
[ ! -e /usr/bin/runproof ] || fail "removing the package left /usr/bin/runproof"

step "cargo install, from a git URL"
cargo_install from-git --locked --git "file://$checkout" runproof

step "cargo install, from the output of cargo package"
(cd "$checkout" && cargo package --quiet --workspace --locked --no-verify --allow-dirty)
mkdir runproof journal
tar -xzf "$CARGO_TARGET_DIR"/package/runproof-[0-9]*.crate --strip-components 1 -C runproof
tar -xzf "$CARGO_TARGET_DIR"/package/runproof-journal-*.crate --strip-components 1 -C journal
# The packaged lock file is kept, so that a dependency's new release cannot fail this check.
cargo_install from-package --locked --path runproof --config "patch.crates-io.runproof-journal.path='$scratch/journal'"

step "passed"
