#!/usr/bin/env bash
# Usage: wheel.sh BUILD DIST [CMAKE_OPTION...]. Builds the Python package's sdist, and from that a manylinux wheel with
# the daemon and every library but CUDA's. BUILD is a folder inside the checkout, whose objects ccache reuses.
set -euo pipefail
build=$1 dist=$2
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=deploy/package/libraries.sh
source "$root/deploy/package/libraries.sh"
umask 022

# The tools stay in one place, unlike those of an isolated build, so that ccache recognizes nanobind's headers.
work=$build/wheel
rm -rf "$work"
"${PYTHON:-python3}" -m venv "$work/tools"
cd "$work"
PATH=$work/tools/bin:$PATH
mapfile -t requirements < <(grep -m1 '^requires = ' "$root/client/python/pyproject.toml" | grep -o '"[^"]*"' | tr -d '"')
pip install --quiet --disable-pip-version-check --no-compile "${requirements[@]}" auditwheel build patchelf wheel

python -m build --quiet --no-isolation --sdist --outdir . "$root/client/python" >&2
mkdir sdist
tar --extract --file linalgd-*.tar.gz --directory sdist --strip-components 1

# ccache's keys hold relative paths, the compiler's name and the locale. Python would otherwise change the last two.
export CCACHE_BASEDIR=$root CXX=${CXX:-c++} PYTHONCOERCECLOCALE=0
options=(-DLINALGD_PROGRAMS=ON "${@:3}")
CMAKE_ARGS=${options[*]@Q} CMAKE_BUILD_PARALLEL_LEVEL=${JOBS:-$(nproc)} \
  python -m build --no-isolation --wheel --outdir . sdist "-Cbuild-dir=source/${build#"$root"/}" >&2

wheel unpack --dest unpacked linalgd-*.whl >/dev/null
tree=$(echo unpacked/*)
for library in $(libraries_of "$tree"/linalgd/{_native*.so,_daemon/bin/linalgd,_daemon/lib/linalgd/cpu*.so}); do
  copy_licence "$library" "$(echo "$tree"/*.dist-info)/licenses/bundled"
done
wheel pack "$tree" >/dev/null
auditwheel repair --exclude 'libcublas*.so.*' --exclude 'libcusolver.so.*' --exclude 'libcusparse.so.*' \
  --exclude 'libnvJitLink.so.*' --exclude 'libnvrtc.so.*' --wheel-dir repaired linalgd-*.whl 2>auditwheel.log ||
  { cat auditwheel.log >&2; exit 1; }

for file in linalgd-*.tar.gz repaired/*.whl; do
  cp "$file" "$dist"
  echo "$dist/${file##*/}"
done
