#!/bin/bash
# power-cut.sh RUNPROOF [CUTS]
#
# Boots Debian's kernel under QEMU and kills the machine in mid-run, CUTS times over one run. After
# each cut it inspects, recovers and resumes. The last boot also tests pure cgroup v2.
# Needs apt, qemu-system-x86, busybox-static, cpio, e2fsprogs and jq.
set -euo pipefail
runproof=$(realpath "$1")
cuts=${2:-1}
samples=$((cuts * 4 + 4))
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
machine=
trap '[ -z "$machine" ] || kill -9 "$machine" 2>/dev/null; rm -rf "$work"' EXIT
cd "$work"

package=$(apt-cache depends linux-image-cloud-amd64 | awk '$1 == "Depends:" { print $2; exit }')
apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package"
dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards './boot/vmlinuz-*'

mkdir -p root/{bin,dev,proc,sys,disk,tmp,etc}
cp "$runproof" root/bin/runproof
cp "$(command -v busybox)" root/bin/
ldd "$runproof" | grep -o '/[^ ]*' | xargs cp -L --parents -t root
install "$here/guest.sh" root/init
(cd root && find . | cpio --quiet -o -H newc) >initrd
truncate -s 64M disk
mkfs.ext4 -q disk

boot() {
    : >console
    qemu-system-x86_64 -accel tcg -m 512 -nic none -display none -no-reboot -serial file:console \
        -kernel boot/vmlinuz-* -initrd initrd -append "console=ttyS0 quiet panic=-1 samples=$samples step=$1" \
        -drive file=disk,format=raw,if=none,id=disk -device nvme,drive=disk,serial=1 &
    machine=$!
}

fail() {
    cat console
    echo "power-cut: $1" >&2
    exit 1
}

await() {
    for _ in $(seq 12000); do
        grep -q "$1" console && return
        sleep 0.01
    done
    fail "the guest never said '$1'"
}

# The guest prints each JSON document on one line, after its name.
check() {
    sed -n "s/^$1 //p" console | jq -es "length == 1 and (.[0] | $2)" >/dev/null || fail "$1 is not: $2"
}

check_recovery() {
    # Each sample is a batch of its own, so only the one in flight may be lost.
    check INSPECTED ".status == \"crashed\" and (.results[0].samples | length) >= $started"
    check RECOVERED '.runs[0] | .cleanup == "proven" and (.cleanup_grounds | test("rebooted")) and (.owed_hooks | length) == 1'
}

for cut in $(seq "$cuts"); do
    boot "$([ "$cut" = 1 ] && echo start || echo resume)"
    await "ITERATION $((cut * 3))"
    sleep "0.$((cut * 7 % 5))"
    kill -9 "$machine"
    wait "$machine" 2>/dev/null || true
    [ "$cut" = 1 ] || check_recovery
    started=$(grep -o 'ITERATION [0-9]\+' console | tail -n 1 | cut -d' ' -f2)
    echo "cut $cut came during sample $((started + 1))"
done

boot finish
await FINISHED
wait "$machine"
machine=
check_recovery
check RESUMED ".status == \"checks_passed\" and [.results[0].samples[].metrics.iteration] == [range($samples)]"
for user in root guest; do
    check "LEFT-$user" '.containment == "cgroup" and .cleanup == "proven" and any(.caveats[]; .id == "leftovers")'
    check "KILLED-$user" '.runs[0].cleanup_grounds | test("cgroup is empty")'
    check "REMAINS-$user" '. == 0'
done
for limit in cpu.max memory.max; do
    check "LIMITED-$limit" '.containment == "subreaper" and .status == "checks_passed"'
done
echo "power-cut: $cuts cuts, $samples samples each taken once; cgroup v2 holds as root and unprivileged"
