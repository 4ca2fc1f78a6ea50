#!/usr/bin/env bash
# Has pip compile the Python package from git and from the sdist that `./run package` left in dist/.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
need git
unset LINALGD_BINARY PYTHONPATH
"${PYTHON:-python3}" -m venv venv

# Usage: without PACKAGE COMMAND... Hides a package from CMake.
without() { CMAKE_ARGS="${CMAKE_ARGS:-} -DCMAKE_DISABLE_FIND_PACKAGE_$1=ON" "${@:2}"; }
# pip would reuse the wheel that it built from the same commit.
export PIP_NO_CACHE_DIR=1
# With these, and a build folder where `./run build` has its own, ccache recognizes that build's objects.
export CCACHE_BASEDIR=${TMPDIR:-/tmp} CXX=${CXX:-c++} PYTHONCOERCECLOCALE=0

without fmt refuses 1 'apt install g++' pip_install "$root/client/python"
passed "without the client's build packages, pip names them"

pip_install --config-settings build-dir=../../build "git+file://$root#subdirectory=client/python"
solve_files --local
passed "from git, with the daemon"

cp -r venv/lib/*/site-packages/linalgd/_daemon daemon
without spdlog pip_install --force-reinstall --no-deps --config-settings build-dir=source/build \
  "$(find "$root/dist" -name 'linalgd-*.tar.gz' ! -name '*-linux-*')"
refuses 1 'built without the daemon' venv/bin/python -c 'import linalgd; linalgd.local()'
PATH=$scratch/daemon/bin:$PATH solve_files --local
passed "from the sdist, with the client alone"
