# shellcheck shell=bash
# For step.sh: what GitHub says of this job, and its API.

# Prints a field of the event, or nothing.
event() {
    [ ! -f "${GITHUB_EVENT_PATH:-}" ] || jq -r "($1) // empty" "$GITHUB_EVENT_PATH"
}

# api PATH [CURL'S FLAGS]. The token is no argument, since other users may read those.
api() {
    curl --silent --show-error --fail --max-time 60 --header @<(printf 'Authorization: Bearer %s\n' "$INPUT_TOKEN") \
        --header 'Accept: application/vnd.github+json' "${@:2}" "${GITHUB_API_URL:-}/repos/${GITHUB_REPOSITORY:-}/$1"
}

# Prints how many of this workflow's runs on this branch have passed and should have left a store.
earlier_passes() {
    local workflow
    workflow=$(api "actions/runs/$GITHUB_RUN_ID" --retry 3 | jq -e .workflow_id) &&
        api "actions/workflows/$workflow/runs" --retry 3 --get --data 'status=success&per_page=100' \
            --data-urlencode "branch=${GITHUB_REF_NAME:-}" |
        jq -e '[.workflow_runs[] | select(.event | test("^(pull_request|merge_group)") | not)] | length'
}

# put_comment PULL_REQUEST MARKER FILE: replaces the comment that starts with the marker, or adds one.
put_comment() {
    local page=0 comments id='' target=("issues/$1/comments")
    while [ -z "$id" ] && [ "${comments:-}" != "[]" ]; do
        page=$((page + 1))
        comments=$(api "issues/$1/comments?per_page=100&page=$page" --retry 3 | jq -ce 'map({id, body})') || return
        id=$(jq -r --arg marker "$2" 'map(select(.body | startswith($marker)))[0].id // empty' <<<"$comments")
    done
    [ -z "$id" ] || target=("issues/comments/$id" --request PATCH)
    jq -Rs --arg marker "$2" '{body: ($marker + "\n" + .)}' "$3" |
        api "${target[@]}" --header 'Content-Type: application/json' --data-binary @- >/dev/null
}
