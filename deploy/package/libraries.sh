# shellcheck shell=bash
# Sourced by the scripts whose packages bundle shared libraries.

# Usage: libraries_of FILE... All that they load but glibc, which must match the host's loader.
libraries_of() {
  local glibc='/(libc|libm|libmvec|libdl|libpthread|librt|libresolv|ld-linux[^/]*)\.so'
  ldd "$@" | awk '$2 == "=>" { print $3 }' | grep -vE "$glibc" | sort -u
}

# Usage: copy_licence LIBRARY FOLDER
copy_licence() {
  local owner
  owner=$(dpkg-query --search "*/$(basename "$(realpath "$1")")" 2>/dev/null) || return 0
  owner=${owner%%:*}
  install -D -m 644 "/usr/share/doc/$owner/copyright" "$2/$owner" || echo "The package lacks the licence of $owner." >&2
}
