#!/usr/bin/env bash
# Links an outside project to the client, from the tarball in dist/ and by FetchContent from the last commit.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
need cmake ninja git

mkdir installed
tar --extract --file "$root"/dist/linalgd-*-linux-*.tar.gz --directory installed --strip-components 1
cp -r "$root/tests/deploy/consumer" .
start_daemon installed/bin/linalgd

check() {
  cmake -S consumer -B "$1" -G Ninja "${@:2}" >/dev/null
  cmake --build "$1" --parallel "${JOBS:-$(nproc)}" >build.log || fail "$(tail -n 30 build.log)"
  [[ $("$1/consumer" "$address") == '2 1' ]] || fail "$1 gave a wrong answer"
  passed "$1"
}

check find_package "-DCMAKE_PREFIX_PATH=$scratch/installed"
check FetchContent "-DLINALGD_URL=file://$root" "-DLINALGD_COMMIT=$(git -C "$root" rev-parse HEAD)"
