#!/bin/bash
# A sharded night through a real Slurm of two nodes. run.sh calls this in an empty folder, as the first
# process of new network, PID and UTS namespaces, so that no server can be reached or outlive it.
set -euo pipefail
[ $$ = 1 ] || { echo "run this through run.sh" >&2 && exit 2; }
recipe=$(dirname "$0")/../../recipes/slurm/night.sh
top=$PWD
export SLURM_CONF=$top/slurm.conf MARKS=$top/marks

fail() {
    echo "slurm: $1" >&2
    squeue --states=all >&2 || true
    tail -n 25 "$top"/*.log "$top"/*.out >&2
    exit 1
}

await() {
    local end=$((SECONDS + 90))
    until "$@"; do
        [ $SECONDS -lt $end ] || fail "gave up waiting for: $*"
        sleep 0.1
    done
}

expect() {
    [ "$2" = "$3" ] || fail "$1: expected $3, and found $2"
}

is_in_state() {
    [ "$(squeue --noheader --states=all --jobs "$1" --format %T)" = "$2" ]
}

is_drained() {
    [ -z "$(squeue --noheader)" ]
}

are_idle() {
    [ "$(sinfo --noheader --format '%D %t')" = "2 idle" ]
}

start_cluster() {
    ip link set lo up
    # Address look-ups fail where the only address is 127.0.0.1.
    ip address add 127.0.0.2/8 dev lo
    hostname localhost
    mkdir state spool-one spool-two marks
    cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$top/munge.socket,cred_expire=5
StateSaveLocation=$top/state
SlurmdSpoolDir=$top/spool-%n
SlurmctldPidFile=$top/slurmctld.pid
SlurmdPidFile=$top/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=one NodeAddr=127.0.0.1 Port=6821 CPUs=1
NodeName=two NodeAddr=127.0.0.1 Port=6822 CPUs=1
PartitionName=all Nodes=one,two Default=YES
CONF
    (umask 077 && head -c 128 /dev/urandom >munge.key)
    munged --foreground --force --key-file munge.key --socket "$top/munge.socket" \
        --pid-file "$top/munge.pid" --seed-file "$top/munge.seed" >munge.log 2>&1 &
    await test -S munge.socket
    slurmctld -D >slurmctld.log 2>&1 &
    for node in one two; do
        unshare --uts sh -c "hostname $node && exec slurmd -D -N $node" >"slurmd-$node.log" 2>&1 &
    done
    await are_idle
}

write_project() {
    # A submodule with a relative URL, which leads nowhere from the project's own folder.
    git init --quiet hosted/library
    echo rows >hosted/library/data
    git -C hosted/library add data
    git -C hosted/library commit --quiet --message Library
    git init --quiet project
    git -C project remote add origin "$top/hosted/project"
    git -C project -c protocol.file.allow=always submodule --quiet add ../library
    cat >project/runproof.toml <<'SUITE'
[build]
command = "mkdir -p out && cp library/data work.sh out"
artifacts = ["out/work.sh"]

[[benchmark]]
name = "work"
command = "sh out/work.sh"
cleanup = "sh out/work.sh cleanup"
matrix = { number = [1, 2, 3, 4, 5, 6, 7, 8] }
repetitions = 4
SUITE
    # The third sample hangs once where a mark asks for it, with a daemon that is deaf to TERM.
    cat >project/work.sh <<'WORK'
if [ "$1" = cleanup ]; then
    touch "$MARKS/cleaned-$SLURM_ARRAY_TASK_ID"
elif [ "$RUNPROOF_ITERATION" = 2 ] && rm "$MARKS/hang-$SLURM_ARRAY_TASK_ID" 2>/dev/null; then
    (trap '' TERM && setsid sleep 600 &)
    rm -f "$MARKS/cleaned-$SLURM_ARRAY_TASK_ID"
    uname -n >"$MARKS/hanging-$SLURM_ARRAY_TASK_ID"
    sleep 600
fi
WORK
    echo /out >project/.gitignore
    git -C project add .
    git -C project commit --quiet --message "Work"
}

hold() {
    await test -s "marks/hanging-$1"
    scontrol requeuehold "${job}_$1"
    await is_in_state "${job}_$1" PENDING
    [ -e "marks/cleaned-$1" ] || fail "the requeued task $1 did not run its cleanup hook"
}

# Slurm would wait for the old credential to expire, and refuses a new one from the same second.
release_on() {
    scontrol update "JobId=${job}_$1" "ReqNodeList=$2" StartTime=now+2
    scontrol release "${job}_$1"
}

# Each run of a task on a node, as its status and the epochs of its samples.
runs_of() {
    for run in "nights/$job/stores/$1"/runs/*; do
        "$RUNPROOF" inspect "$run" --json | jq -c '[.status, .cleanup, ([.results[].samples[].epoch] | unique)]'
    done
}

start_cluster
write_project
touch marks/hang-{1,2,3}
job=$(sbatch --parsable --array=1-4 "$recipe" project nights)

await test -s marks/hanging-1
# Tasks that start from here on must still measure the night's commit.
git -C project commit --quiet --allow-empty --message "Move on"
scancel "${job}_1"
hold 2
same=$(cat marks/hanging-2)
release_on 2 "$same"
hold 3
first=$(cat marks/hanging-3)
other=$([ "$first" = one ] && echo two || echo one)
release_on 3 "$other"
await is_drained

[ -e marks/cleaned-1 ] || fail "the cancelled task did not run its cleanup hook"
expect "the cancelled task" "$(runs_of "1-$(cat marks/hanging-1)")" '["interrupted","proven",[0]]'
expect "the task requeued on its node" "$(runs_of "2-$same")" '["checks_passed","proven",[0,1]]'
expect "the task that left its node" "$(runs_of "3-$first")" '["interrupted","proven",[0]]'
expect "the task on its new node" "$(runs_of "3-$other")" '["checks_passed","proven",[0]]'
"$RUNPROOF" --store early import "nights/$job/stores" --json >early.json
expect "the missing shards" "$(jq -c '[.nights[].missing]' early.json)" '[[1]]'

NIGHT=$job sbatch --quiet --array=1 --nodelist "$(cat marks/hanging-1)" "$recipe" project nights
await is_drained
"$RUNPROOF" import "nights/$job/stores" --json >joined.json
expect "the missing shards" "$(jq -c '[.nights[].missing]' joined.json)" '[[]]'
expect "all and distinct benchmarks" "$(jq -c '.nights[0].benchmarks | [length, (unique | length)]' joined.json)" '[8,8]'

has_only_servers() {
    ps -e -o pid=,stat=,comm= >processes.log
    awk '$1 != 1 && $2 !~ /^Z/ && $3 !~ /^(munged|slurmctld|slurmd|slurmscriptd|ps)$/ { exit 1 }' processes.log
}
await has_only_servers
"$RUNPROOF" import "nights/$job/stores" | tail -n 1
