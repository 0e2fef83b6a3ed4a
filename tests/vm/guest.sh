#!/bin/busybox sh
# shellcheck shell=dash disable=SC2154
# The first process of the machine that power-cut.sh boots. The kernel passes `step` and `samples`.
/bin/busybox --install -s /bin
export PATH=/bin TERM=dumb RUNPROOF_STORE=/disk/store

say() {
    echo "$1 $(tr -d '\n')"
}

# Leaves a daemon that has no trace of the run in its environment, then kills all of runproof at once.
contain() {
    export RUNPROOF_STORE="/tmp/$1"
    runproof bench --json -r 2 'setsid sleep 99 &' | say "LEFT-$1"
    runproof bench "(setsid env -i sleep 99 &); touch /tmp/$1-up; sleep 99" &
    until [ -e "/tmp/$1-up" ]; do sleep 0.1; done
    for signal in STOP KILL; do
        # shellcheck disable=SC2046
        kill -$signal $! $(cat /proc/$!/task/*/children) $(head -n 1 "$2"/runproof-*/cgroup.procs)
    done
    wait
    runproof recover --json | say "KILLED-$1"
    { find "$2" -name 'runproof-*'; pidof sleep; } | wc -l | say "REMAINS-$1"
}

if [ "$1" = contain ]; then
    contain guest /sys/fs/cgroup/guest
    exit
fi

mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
until mount /dev/nvme0n1 /disk 2>/dev/null; do sleep 0.1; done
cd /disk || exit
mkdir -p /etc
echo 0123456789abcdef0123456789abcdef >/etc/machine-id

if [ "$step" = start ]; then
    cat >runproof.toml <<SUITE
[[benchmark]]
name = "write"
command = "echo ITERATION \$RUNPROOF_ITERATION | tee /dev/console; head -c 200000 /dev/urandom >data; sleep 0.3"
warmups = 0
repetitions = $samples
cleanup = "rm data"
metrics.iteration = { regex = 'ITERATION (\d+)', better = "lower" }
SUITE
    sync
    runproof run
else
    runproof inspect latest --json | say INSPECTED
    runproof recover --json | say RECOVERED
    runproof resume latest --json | say RESUMED
fi

cd /tmp || exit
echo '+cpu +memory +pids' >/sys/fs/cgroup/cgroup.subtree_control
contain root /sys/fs/cgroup
echo 'guest:x:1000:1000::/tmp:/bin/sh' >/etc/passwd
chmod 777 /tmp
chmod 755 /
mkdir /sys/fs/cgroup/guest
chown -R 1000 /sys/fs/cgroup/guest
sh -c 'echo 0 >/sys/fs/cgroup/guest/cgroup.procs; exec su guest -c "/init contain"'
mkdir /sys/fs/cgroup/limited
for limit in "cpu.max 50000" "memory.max 400M"; do
    file=/sys/fs/cgroup/limited/${limit% *}
    echo "${limit#* }" >"$file"
    sh -c 'echo 0 >/sys/fs/cgroup/limited/cgroup.procs
        exec runproof bench --json -r 1 "grep -qx 0::/limited /proc/self/cgroup"' | say "LIMITED-${limit% *}"
    echo max >"$file"
done
echo FINISHED
reboot -f
