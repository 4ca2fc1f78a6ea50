#!/usr/bin/env bash
# Usage: deb.sh BUILD DIST. Packs a build as a .deb that depends on the libraries of this release of Debian or Ubuntu.
set -euo pipefail
build=$1 dist=$2
deploy=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
umask 022

version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")
architecture=$(dpkg --print-architecture)
tree=$build/deb/debian/linalgd
rm -rf "$build/deb"
DESTDIR=$tree cmake --install "$build" --prefix /usr --strip >/dev/null
install -D -m 644 -t "$tree/lib/systemd/system" "$deploy/systemd/linalgd.service"
install -D -m 644 -t "$tree/etc/linalgd" "$deploy/systemd/linalgd.toml"
install -D -m 755 -t "$tree/DEBIAN" "$deploy"/package/debian/{postinst,prerm,postrm}
echo /etc/linalgd/linalgd.toml >"$tree/DEBIAN/conffiles"

# Not cuda.so: the daemon runs without CUDA's libraries. dpkg-shlibdeps insists on a debian/control.
cd "$build/deb"
touch debian/control
depends=$(dpkg-shlibdeps --warnings=0 -O "$tree"/usr/bin/* "$tree"/usr/lib/linalgd/cpu*.so)
sed -e "s/@VERSION@/$version/" -e "s/@ARCHITECTURE@/$architecture/" -e "s/@DEPENDS@/${depends#shlibs:Depends=}/" \
  -e "s/@SIZE@/$(du -sk "$tree" | cut -f1)/" "$deploy/package/debian/control" >"$tree/DEBIAN/control"

deb=$dist/linalgd_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$tree" "$deb" >/dev/null
echo "$deb"
