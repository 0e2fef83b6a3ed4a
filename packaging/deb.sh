#!/bin/bash
# Builds a Debian package around a runproof binary, and prints its path. It needs dpkg-dev.
# The binary writes its own manual and completions, so this runs on a machine of the same architecture.
set -euo pipefail
umask 022

if [ $# -ne 3 ]; then
    echo "usage: $0 BINARY ARCH OUTDIR    (ARCH is Debian's name, such as amd64 or arm64)" >&2
    exit 2
fi
binary=$(realpath -e "$1")
arch=$2
outdir=$(realpath -m "$3")
checkout=$(realpath "$(dirname "$0")/..")

if [ "$arch" != "$(dpkg --print-architecture)" ]; then
    echo "$0: this machine is $(dpkg --print-architecture); build the $arch package on an $arch machine" >&2
    exit 2
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/debian/runproof
share=$root/usr/share

# Writes stdin to a file under /usr/share.
put() {
    mkdir -p "$(dirname "$share/$1")"
    cat >"$share/$1"
}

install -D -m 755 "$binary" "$root/usr/bin/runproof"

mkdir -p "$root/DEBIAN" "$share/man/man1" "$outdir"
"$binary" man --output-dir "$share/man/man1" >/dev/null
gzip -9n "$share"/man/man1/*.1

"$binary" completions bash | put bash-completion/completions/runproof
"$binary" completions zsh | put zsh/vendor-completions/_runproof
"$binary" completions fish | put fish/vendor_completions.d/runproof.fish

install -D -m 644 -t "$share/runproof/schemas" "$checkout"/docs/schemas/*.json
install -D -m 644 -t "$share/doc/runproof/docs" "$checkout"/docs/*.md
ln -s ../../../runproof/schemas "$share/doc/runproof/docs/schemas"
put doc/runproof/README.md <"$checkout/README.md"
put doc/runproof/copyright <"$checkout/LICENSE"
gzip -9n <"$checkout/CHANGELOG.md" | put doc/runproof/changelog.gz

# dpkg-shlibdeps insists on a source tree, though an empty control file will do.
touch "$scratch/debian/control"
depends=$(cd "$scratch" && dpkg-shlibdeps -O "$root/usr/bin/runproof")
# A tilde sorts a pre-release before its release.
version=$("$binary" --version | cut -d ' ' -f 2 | sed 's/-/~/')

cat >"$root/DEBIAN/control" <<CONTROL
Package: runproof
Version: $version
Architecture: $arch
Maintainer: ${DEBFULLNAME:-The runproof authors} <${DEBEMAIL:-runproof@example.invalid}>
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f 1)
Depends: ${depends#shlibs:Depends=}
Recommends: git
Section: devel
Priority: optional
Description: benchmark runner for unattended use
 runproof builds a project, runs its workloads under a deadline, says whether
 they got slower, proves that no process was left behind, and journals every
 step, so that a crashed run can be inspected, cleaned up and resumed.
CONTROL
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)

package=$outdir/runproof_${version}_$arch.deb
dpkg-deb --root-owner-group -Zxz --build "$root" "$package" >/dev/null
echo "$package"
