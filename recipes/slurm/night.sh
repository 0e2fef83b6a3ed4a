#!/bin/bash
#SBATCH --job-name=runproof
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --requeue
#SBATCH --open-mode=append
#
# One shard of a night for each task of a job array:
#
#     sbatch --array=1-8 night.sh REPOSITORY FOLDER [FLAGS OF `runproof run`]
#     runproof import FOLDER/JOB_ID/stores
#
# NIGHT=JOB_ID adds tasks to an earlier night. RUNPROOF names the program, if it is not on the PATH.
set -euo pipefail

if [ $# -lt 2 ] || [ "${SLURM_ARRAY_TASK_ID:-0}" = 0 ]; then
    echo "usage: sbatch --array=1-N night.sh REPOSITORY FOLDER [FLAGS]" >&2
    exit 2
fi
runproof=${RUNPROOF:-runproof}
label=${NIGHT:-$SLURM_ARRAY_JOB_ID}
repository=$(realpath "$1")
night=$(realpath -m "$2/$label")
shift 2

# Slurm sends TERM to every process, and KILL as soon as this script ends. With a trap, the shell waits
# until runproof has cleaned up.
trap 'exit 143' TERM

# Prints the value that the first task gave. Making a link is atomic, even over NFS.
agree() {
    ln -sT "$2" "$night/$1" 2>/dev/null || true
    readlink -v "$night/$1"
}

# add_submodules ORIGINAL CLONE. A node may have no network, so each comes from the original's copy if it has one.
add_submodules() {
    local entry name path origin local_copy
    # A relative URL starts from the original's origin.
    if origin=$(git -C "$1" remote get-url origin 2>/dev/null); then
        git -C "$2" remote set-url origin "$origin"
    fi
    [ -f "$2/.gitmodules" ] || return 0
    while IFS= read -r -d '' entry; do
        name=${entry%%.path$'\n'*} path=${entry#*$'\n'} local_copy=()
        # .gitmodules may name one that has been removed.
        [ -d "$2/$path" ] || continue
        if [ -e "$1/$path/.git" ]; then
            git -C "$2" config "$name.url" "$1/$path"
            local_copy=(-c protocol.file.allow=always)
        fi
        git -C "$2" "${local_copy[@]}" submodule --quiet update --init -- "$path" </dev/null
        if [ -e "$1/$path/.git" ]; then
            add_submodules "$1/$path" "$2/$path"
        elif [ -e "$2/$path/.git" ]; then
            git -C "$2/$path" submodule --quiet update --init --recursive </dev/null
        fi
    done < <(git -C "$2" config --null --file .gitmodules --get-regexp '^submodule\..*\.path$')
}

mkdir -p "$night/sources" "$night/stores"
head=$(git -C "$repository" rev-parse --verify HEAD)
commit=$(agree commit "$head")
shards=$(agree shards "$SLURM_ARRAY_TASK_MAX")

# No two tasks, and no two machines, share a build folder or a store. So nothing depends on the shared
# filesystem's locks, and a task that lands on another machine finds nothing to resume.
own=$SLURM_ARRAY_TASK_ID-$(uname -n)
source=$night/sources/$own
export RUNPROOF_STORE=$night/stores/$own

if [ -e "$source.ready" ]; then
    cd "$source"
    status=0
    "$runproof" resume latest --run-hooks || status=$?
    # 2 is a refusal: there is no run, it has ended, or something that it measured has changed.
    [ "$status" = 2 ] || exit "$status"
else
    rm -rf "$source"
    git clone --quiet --no-checkout "$repository" "$source"
    cd "$source"
    git checkout --quiet --detach "$commit"
    add_submodules "$repository" "$source"
    touch "$source.ready"
fi
exec "$runproof" run --shard "$SLURM_ARRAY_TASK_ID/$shards" --night "$label" "$@"
