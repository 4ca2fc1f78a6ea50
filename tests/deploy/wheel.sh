#!/usr/bin/env bash
# Usage: wheel.sh WHEEL. Installs it in a fresh environment of PYTHON, away from the checkout, and uses nothing else.
wheel=$(realpath "${1:?name a wheel}")
# shellcheck source=tests/deploy/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
unset LINALGD_BINARY PYTHONPATH

"${PYTHON:-python3}" -m venv venv
pip_install "$wheel"
package=$(echo "$scratch"/venv/lib/*/site-packages/linalgd)
if ldd "$package"/{_native*.so,_daemon/bin/linalgd,_daemon/lib/linalgd/cpu*.so} | grep '=>' | grep -vF "$scratch" |
  grep -vE 'lib(c|m|mvec|dl|pthread|rt|resolv|gcc_s|stdc\+\+|z|atomic)\.so'; then
  fail "the wheel takes these from the system"
fi
solve_files --local
passed "linalg --local, with the wheel's daemon"

first_answer=$(grep '^python -c' "$root/README.md")
[[ $(PATH=$scratch/venv/bin:$PATH bash -c "$first_answer") == '[2. 1.]' ]] || fail "the README's first answer is wrong"
passed "the README's two commands"

start_daemon "$package/_daemon/bin/linalgd"
# shellcheck disable=SC2016
sed -n '/^```python$/,/^```$/{/^```/!p}' "$root/README.md" | sed "s/127.0.0.1:50051/$address/" >example.py
[[ -s example.py ]] || fail "the README has no Python example"
venv/bin/python example.py
passed "the README's example"

# Each has a gRPC and a Protobuf of its own.
pip_install grpcio protobuf
for imports in 'grpc, google.protobuf.empty_pb2, linalgd' 'linalgd, grpc, google.protobuf.empty_pb2'; do
  venv/bin/python - <<END
import $imports
with linalgd.connect("$address") as la, grpc.insecure_channel("$address") as channel:
    assert la.add(1.0, 2.0) == 3
    assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=30) == b"\x08\x01"  # SERVING
    assert la.add(2.0, 2.0) == 4
END
  passed "import $imports"
done
stop_daemon
