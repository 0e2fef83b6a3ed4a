#!/bin/bash
# The steps of action.yml: step.sh prepare|build|check_store|measure|collect|comment
# `prepare` takes the inputs from INPUT_* variables, checks them, and saves them for the other steps.
set -euo pipefail
shopt -s nullglob

work=$RUNNER_TEMP/runproof
settings=$work/settings
# shellcheck source=recipes/action/github.sh
. "$(dirname "$0")/github.sh"
# shellcheck source=recipes/action/revisions.sh
. "$(dirname "$0")/revisions.sh"

fail() {
    echo "::error title=runproof::$1"
    exit "${2:-2}"
}

output() {
    echo "$1=$2" >>"$GITHUB_OUTPUT"
}

runproof() {
    "$program" --store "$job/store" "$@"
}

# The same sources on the same system give the same program.
program_key() {
    cd "$GITHUB_ACTION_PATH"
    {
        uname -m
        cat /etc/os-release
        find . \( -name .git -o -name target \) -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
    } | sha256sum | cut -c-32
}

prepare() {
    mode=$INPUT_MODE base=$INPUT_BASE shard=$INPUT_SHARD arguments=$INPUT_ARGUMENTS keep=$INPUT_KEEP
    note=$INPUT_NOTE new_history=$INPUT_NEW_HISTORY comment=$INPUT_COMMENT
    if [ -z "$mode" ]; then
        case $GITHUB_EVENT_NAME in
            pull_request | merge_group) mode=compare ;;
            *) mode=run ;;
        esac
    fi
    [[ $mode =~ ^(compare|run|join|acknowledge)$ ]] || fail "mode must be compare, run, join or acknowledge"
    [ "$mode" != acknowledge ] || [ -n "$note" ] || fail "the mode acknowledge needs a note"
    [[ $new_history =~ ^(true|false|)$ && $comment =~ ^(true|false)$ ]] || fail "new-history and comment are true or false"
    command -v jq >/dev/null || fail "the runner needs jq"
    [[ $shard =~ ^([0-9]+/[0-9]+)?$ ]] || fail "write shard as I/N"
    [ -z "$shard" ] || [ "$mode" = run ] || fail "shard needs the mode run"
    [[ $INPUT_NAME =~ ^[[:alnum:]][[:alnum:]_.-]*$ ]] || fail "name may hold letters, digits, and _ . -"
    [[ $keep =~ ^[0-9]+$ ]] || fail "keep must be a number"
    [[ $base != -* ]] || fail "base must be a revision"
    [ -d "$INPUT_FOLDER" ] || fail "folder does not exist; run actions/checkout first"
    folder=$(realpath "$INPUT_FOLDER")
    if [ -n "$INPUT_PROGRAM" ]; then
        program=$(type -P "$INPUT_PROGRAM") || fail "program is not an executable file"
        program=$(realpath "$program")
    else
        program=$work/program/bin/runproof
        output program-key "runproof-program-$(program_key)"
    fi
    job=$work/jobs/$INPUT_NAME
    rm -rf "$job"
    mkdir -p "$job"/{store,shards,evidence}
    cd "$folder"
    git rev-parse --git-dir >/dev/null || fail "folder is in no git repository; install git before actions/checkout"
    if [ "$mode" != compare ]; then
        fetch_history
    elif [ -z "$base" ]; then
        base=$(event_base)
    else
        fetch_named "$base"
    fi
    fetch_submodules
    declare -p mode base shard arguments keep note new_history comment folder program job >"$settings"

    local part=$mode
    [ -z "$shard" ] || part=shard-${shard/\//-of-}
    output artifact "$INPUT_NAME-$part-attempt-$GITHUB_RUN_ATTEMPT"
    output mode "$mode"
    for place in store shards evidence; do
        output "$place" "$job/$place"
    done
}

build() {
    # From its own folder, so that the project's toolchain file does not choose the compiler.
    cd "$GITHUB_ACTION_PATH"
    cargo install --locked --path . --root "$work/program" --target-dir "$work/target"
}

# A failed restore of the cache is only a warning. The night would then pass as the first, and replace the history.
check_store() {
    local passes runs=("$job"/store/runs/*) remedy="To start a new history, run once with new-history: true"
    if [ ${#runs[@]} != 0 ] || [ "$new_history" = true ] || [ "${GITHUB_RUN_NUMBER:-}" = 1 ]; then
        return
    fi
    passes=$(earlier_passes) ||
        fail "the store is empty, and the token cannot tell if this is the first night; permit actions: read. $remedy" 6
    [ "$passes" = 0 ] ||
        fail "the store was not restored, although this workflow has passed before; run the job again. $remedy" 6
}

join_shards() {
    local status=0 runs=("$job"/shards/*/runs/* "$job"/shards/runs/*)
    [ ${#runs[@]} != 0 ] || fail "no shard left a run" 1
    runproof import "${runs[@]}" | tee "$job/evidence/night.txt" || status=$?
    [ "$status" = 0 ] || exit "$status"
    runproof import --json "${runs[@]}" >"$job/evidence/night.json"
    jq -e '.nights | length > 0 and all(.missing == [])' "$job/evidence/night.json" >/dev/null ||
        fail "some shards are missing, or did not pass" 1
}

measure() {
    local more runs=("$job"/store/runs/*)
    read -r -d '' -a more <<<"$arguments" || true
    printf '%s\n' "${runs[@]}" >"$job/earlier"
    output started true
    case $mode in
        compare) exec "$program" --store "$job/store" compare "$base" "${more[@]}" ;;
        run)
            [ -z "$shard" ] || more=(--shard "$shard" --night "$GITHUB_RUN_ID" "${more[@]}")
            exec "$program" --store "$job/store" run --check-history "${more[@]}"
            ;;
        join) join_shards ;;
        acknowledge) runproof acknowledge latest --note="$note" "${more[@]}" | tee "$job/evidence/accepted.txt" ;;
    esac
}

# Prints the summary, cut at the end of a line to about so many bytes.
summary_within() {
    if [ "$(wc -c <"$job/summary.md")" -le "$1" ]; then
        cat "$job/summary.md"
    else
        head -c "$1" "$job/summary.md" | sed '$d' >"$job/cut.md"
        cat "$job/cut.md"
        # A block of code that was cut would swallow the last line.
        [ $(($(grep -c '^```' "$job/cut.md" || true) % 2)) = 0 ] || grep '^```' "$job/cut.md" | tail -n 1 | tr -cd '`\n'
        printf '\n%s\n' "The rest is in the job's artifact."
    fi
}

# Goes on after a failure, so that whatever evidence there is gets uploaded.
collect() {
    local status=0 evidence=$job/evidence summary=$job/summary.md run
    touch "$summary"
    runproof recover || status=$?
    if [ -e "$evidence/night.txt" ]; then
        grep '^night' "$evidence/night.txt" | sed 's/$/\n/' >>"$summary" || status=$?
    fi
    for run in "$job"/store/runs/*; do
        ! grep -qxF "$run" "$job/earlier" || continue
        local reports=$evidence/reports/${run##*/}
        mkdir -p "$reports" "$evidence/runs"
        cp -rH "$run" "$evidence/runs/" || status=$?
        runproof report "$run" --format markdown >>"$summary" || status=$?
        echo >>"$summary"
        for pair in html:report.html junit:junit.xml bencher:bencher.json github-action-benchmark:.; do
            runproof report "$run" --format "${pair%:*}" --output "$reports/${pair#*:}" || status=$?
        done
    done
    cp "$summary" "$evidence/summary.md"
    # GitHub drops a summary of more than 1 MiB.
    summary_within 1000000 >>"$GITHUB_STEP_SUMMARY"
    # One job of a night writes the store, so that shards do not overwrite each other's.
    if [ "$mode" != compare ] && [ -z "$shard" ]; then
        runproof history --format html --output "$evidence/history.html" || status=$?
        runproof prune --builds --keep "$keep" || status=$?
        output carry true
    fi
    exit "$status"
}

comment() {
    local number
    number=$(event .pull_request.number)
    if [ "$comment" = true ] && [ -n "$number" ]; then
        [ -s "$job/summary.md" ] || echo "The benchmarks did not start; see the job's log." >"$job/summary.md"
        # A comment may have 65,536 characters.
        summary_within 60000 >"$job/comment.md"
        put_comment "$number" "<!-- runproof: ${job##*/} -->" "$job/comment.md" ||
            echo "::notice title=runproof::no comment was left; that takes the permission pull-requests: write"
    fi
}

case ${1:-} in
    prepare | build) "$1" ;;
    check_store | measure | collect | comment)
        # shellcheck source=/dev/null
        . "$settings"
        cd "$folder"
        "$1"
        ;;
    *) fail "usage: step.sh prepare|build|check_store|measure|collect|comment" ;;
esac
