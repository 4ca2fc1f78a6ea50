#!/usr/bin/env bash
# Runs what `./run package` left in dist/, away from the checkout. It installs nothing on this machine.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
need grpcurl qemu-x86_64 dpkg-deb systemd-analyze

tar --extract --file "$root"/dist/linalgd-*-linux-*.tar.gz
mv linalgd-* 'moved here'
tree="$scratch/moved here"
if ldd "$tree"/bin/* | grep '=>' | grep -vF "$tree" | grep -vE 'lib(c|m|mvec|dl|pthread|rt|resolv)\.so'; then
  fail "the tarball takes these from the system"
fi
start_daemon "$tree/bin/linalgd"
solve
"$tree/bin/linalg-load" --server "$address" --duration 1s >/dev/null
passed "the tarball, with $(grep -om1 'cpu-x86-64-v[34]' "/proc/${servers[-1]}/maps")"
stop_daemon

"$root/tests/deploy/wheel.sh" "$root"/dist/linalgd-*.whl

start_daemon qemu-x86_64 -cpu Haswell "$tree/bin/linalgd"
solve
grep -q cpu-x86-64-v3 "/proc/${servers[-1]}/maps" || fail "Haswell did not get the x86-64-v3 back end"
stop_daemon
refuses 1 'needs an x86-64-v3 processor' qemu-x86_64 -cpu IvyBridge "$tree/bin/linalgd" --listen 127.0.0.1:0
passed "an emulated Haswell solves, and an Ivy Bridge is told why it cannot"

# image.sh installs the .deb with apt, on a bare system.
dpkg-deb --extract "$root"/dist/linalgd_*.deb deb
start_daemon deb/usr/bin/linalgd --config deb/etc/linalgd/linalgd.toml
solve
stop_daemon
sed "s|=/usr/bin/linalgd|=$scratch/deb/usr/bin/linalgd|" deb/lib/systemd/system/linalgd.service >linalgd.service
complaints=$(systemd-analyze verify ./linalgd.service 2>&1) || fail "$complaints"
[[ $complaints != *linalgd.service* ]] || fail "$complaints"
passed "the .deb and its unit"
