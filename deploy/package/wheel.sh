#!/usr/bin/env bash
# Usage: wheel.sh BUILD DIST. Builds the Python client's wheel. pip fetches the build back end.
set -euo pipefail
build=$1 dist=$2
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

[[ -x $build/venv/bin/pip ]] || python3 -m venv "$build/venv"
"$build/venv/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$dist" "$root/client/python"
ls "$dist"/linalgd-*.whl
