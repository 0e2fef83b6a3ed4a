#!/bin/bash
# Checks the recipes against the real tools: run.sh RUNPROOF_BINARY [CHECK]...
# It needs root on Debian, cargo and micromamba, and installs the rest. JMH runs if
# JMH_CLASSPATH names jmh-core, jmh-generator-annprocess and their dependencies.
set -euo pipefail
RUNPROOF=$(realpath -e "${1:?usage: run.sh RUNPROOF_BINARY [systemd|workflows|action|slurm|harnesses]...}")
shift
[ $# != 0 ] || set -- systemd workflows action slurm harnesses
here=$(realpath "$(dirname "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

install_packages() {
    local missing=() package
    for package in cmake cppcheck curl g++ git golang-go hostname iproute2 jq libbenchmark-dev munge procps python3-venv \
        shellcheck slurm-client slurmctld slurmd systemd util-linux; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} != 0 ] || return 0
    apt-get update -qq
    # The packages would start their servers, unless a policy forbids it. Container images come with one.
    local policy=0
    /usr/sbin/policy-rc.d slurmd start 2>/dev/null || policy=$?
    if [ -d /run/systemd/system ] && [ "$policy" != 101 ]; then
        echo "Installing would start servers. Use a container, or first install: ${missing[*]}" >&2
        exit 2
    fi
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_packages
/usr/bin/python3 -m venv "$scratch/python"
"$scratch/python/bin/pip" install -q check-jsonschema jsonschema junitparser pyyaml
command -v actionlint >/dev/null || micromamba create -q -y -p "$scratch/conda" -c conda-forge actionlint
export RUNPROOF PATH="$scratch/python/bin:$PATH:$scratch/conda/bin:/usr/sbin" PYTHONPYCACHEPREFIX=$scratch/bytecode
export GIT_AUTHOR_NAME=Test GIT_AUTHOR_EMAIL=test@example.org
export GIT_COMMITTER_NAME=Test GIT_COMMITTER_EMAIL=test@example.org

failed=0
for check in "$@"; do
    case $check in
        action) command=(python3 "$here/action.py") ;;
        slurm) command=(unshare --net --uts --pid --mount-proc --kill-child "$here/slurm.sh") ;;
        *) command=("$here/$check.sh") ;;
    esac
    mkdir "$scratch/$check"
    started=$SECONDS log=$scratch/$check.log
    if (cd "$scratch/$check" && RUNPROOF_STORE=$PWD/store "${command[@]}") >"$log" 2>&1 </dev/null; then
        echo "$check: ok, $((SECONDS - started)) s"
        grep '^NOT RUN' "$log" || true
    else
        cat "$log"
        echo "$check: FAILED"
        failed=$((failed + 1))
    fi
done
echo "recipes: $(($# - failed)) passed, $failed failed"
[ "$failed" = 0 ]
