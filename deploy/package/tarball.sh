#!/usr/bin/env bash
# Usage: tarball.sh BUILD DIST. Packs a build with every library that it needs, but for glibc and CUDA's.
set -euo pipefail
build=$1 dist=$2
deploy=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
umask 022

name=linalgd-$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")-linux-$(uname -m)
tree=$build/tarball/$name
rm -rf "$build/tarball"
cmake --install "$build" --prefix "$tree" --strip >/dev/null
install -D -m 644 -t "$tree/share/linalgd" "$deploy"/systemd/*

# glibc must match the host's loader.
glibc='/(libc|libm|libmvec|libdl|libpthread|librt|libresolv|ld-linux[^/]*)\.so'
libraries=$(ldd "$tree"/bin/* "$tree"/lib/linalgd/cpu*.so | awk '$2 == "=>" { print $3 }' | grep -vE "$glibc" | sort -u)
for library in $libraries; do
  install -D -m 644 -t "$tree/lib/linalgd/bundled" "$library"
  if owner=$(dpkg-query --search "*/$(basename "$(realpath "$library")")" 2>/dev/null); then
    owner=${owner%%:*}
    install -D -m 644 "/usr/share/doc/$owner/copyright" "$tree/share/doc/linalgd/bundled/$owner" ||
      echo "The tarball lacks the licence of $owner." >&2
  fi
done

tar --create --gzip --file "$dist/$name.tar.gz" --directory "$build/tarball" --owner=0 --group=0 --sort=name "$name"
echo "$dist/$name.tar.gz"
