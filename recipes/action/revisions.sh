# shellcheck shell=bash
# For step.sh: finds and fetches the commits that a job needs. A fetch may be refused, and then runproof says what
# it lacks.

is_shallow() {
    [ "$(git rev-parse --is-shallow-repository)" = true ]
}

fetch() {
    GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags --no-recurse-submodules "$@" >&2 ||
        echo "::warning title=runproof::git fetch $* failed; give actions/checkout a fetch-depth of 0" >&2
}

# Each argument is a commit whose ancestors are needed, beside those of HEAD.
fetch_history() {
    ! is_shallow || fetch --unshallow origin "$(git rev-parse HEAD)" "$@"
}

fetch_commit() {
    local depth=()
    ! is_shallow || depth=(--depth=1)
    git cat-file -e "$1^{commit}" 2>/dev/null || fetch "${depth[@]}" origin "$1"
}

# An older commit may pin an older commit of a submodule.
fetch_submodules() {
    GIT_TERMINAL_PROMPT=0 git submodule --quiet foreach --recursive \
        'git rev-parse --is-shallow-repository | grep -qx false || git fetch --quiet --no-tags --unshallow || true'
}

# Prints what the event says that HEAD is judged against.
event_base() {
    local base head parents
    base=$(event '.merge_group.base_sha // .pull_request.base.sha // .before')
    head=$(event .pull_request.head.sha)
    # A shallow clone hides the parents from all else.
    mapfile -t parents < <(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p')
    if [ -n "$head" ] && [ "${parents[1]:-}" = "$head" ]; then
        # GitHub's merge is made on the target as it is now, which may be newer than the event's base.
        base=${parents[0]}
    elif [ -n "$head" ]; then
        fetch_history "$base"
        fetch_commit "$base"
        echo "$base..."
        return
    elif [[ $base =~ ^0*$ ]]; then
        base=${parents[0]:-HEAD}
    fi
    fetch_commit "$base"
    echo "$base"
}

# For a base that the user has named, such as `origin/main...` or `HEAD~3`.
fetch_named() {
    local name=${1%%[.][.]*}
    if [ "$name" != "$1" ] || ! git rev-parse --quiet --verify "$name^{commit}" >/dev/null; then
        local branch=${name%%[~^]*} refs=()
        [[ $branch != origin/* ]] || refs=("+refs/heads/${branch#origin/}:refs/remotes/$branch")
        [[ ! $branch =~ ^[0-9a-f]{40,64}$ ]] || refs=("$branch")
        [ ${#refs[@]} = 0 ] || is_shallow || fetch origin "${refs[@]}"
        fetch_history "${refs[@]}"
    fi
}
