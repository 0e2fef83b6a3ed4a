#!/bin/bash
# Lints the workflows. run.sh calls this in an empty folder.
set -euo pipefail
top=$(dirname "$0")/../..
git init --quiet
mkdir -p .github/workflows
cp "$top/action.yml" .
cp "$top"/.github/workflows/*.yml .github/workflows
# As a local action, it has its inputs checked too.
for example in "$top"/recipes/action/*.yml; do
    sed 's|OWNER/runproof@main|./|' "$example" >".github/workflows/example-${example##*/}"
done
actionlint
check-jsonschema --builtin-schema vendor.github-actions action.yml
[ "$(wc -l <"$top/recipes/action/pull-request.yml")" -le 10 ]
