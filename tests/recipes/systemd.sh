#!/bin/bash
# The units are valid, and their commands work. run.sh calls this in an empty folder.
set -euo pipefail
units=$(dirname "$0")/../../recipes/systemd
export HOME=$PWD/home XDG_RUNTIME_DIR=$PWD/runtime
mkdir -p "$HOME/.cargo/bin" "$XDG_RUNTIME_DIR" units
ln -s "$RUNPROOF" "$HOME/.cargo/bin/runproof"
cp "$units"/* units
git init --quiet project
instance=$(systemd-escape --path "$PWD/project")

# An unknown key is only a warning, so any output fails.
said=$(systemd-analyze --user verify "$PWD/units/runproof@$instance".{service,timer} 2>&1) || said+=" (failed)"
[ -z "$said" ] || { echo "$said" >&2 && exit 1; }

# There is no service manager here, so the timer is enabled and not started.
mkdir -p "$HOME/.config/systemd/user"
cp units/* "$HOME/.config/systemd/user"
SYSTEMD_OFFLINE=1 systemctl --quiet --user enable "runproof@$instance.timer"
test -L "$HOME/.config/systemd/user/timers.target.wants/runproof@$instance.timer"

cd project
printf '[[benchmark]]\nname = "nothing"\ncommand = "true"\nrepetitions = 3\n' >runproof.toml
git add .
git commit --quiet --message "Do nothing"
sed -n 's/^Exec[A-Za-z]*=%h/~/p' "$units/runproof@.service" | bash -e
"$RUNPROOF" list --json | jq -e '[.runs[].status] == ["checks_passed"]' >/dev/null
