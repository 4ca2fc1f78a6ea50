#!/usr/bin/env bash
# Usage: tarball.sh BUILD DIST. Packs a build with every library that it needs, but for glibc and CUDA's.
set -euo pipefail
build=$1 dist=$2
deploy=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=deploy/package/libraries.sh
source "$deploy/package/libraries.sh"
umask 022

name=linalgd-$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")-linux-$(uname -m)
tree=$build/tarball/$name
rm -rf "$build/tarball"
cmake --install "$build" --prefix "$tree" --strip >/dev/null
install -D -m 644 -t "$tree/share/linalgd" "$deploy"/systemd/*

for library in $(libraries_of "$tree"/bin/* "$tree"/lib/linalgd/cpu*.so); do
  install -D -m 644 -t "$tree/lib/linalgd/bundled" "$library"
  copy_licence "$library" "$tree/share/doc/linalgd/bundled"
done

tar --create --gzip --file "$dist/$name.tar.gz" --directory "$build/tarball" --owner=0 --group=0 --sort=name "$name"
echo "$dist/$name.tar.gz"
