# shellcheck shell=bash
# Sourced by the checks in this folder: a scratch folder, and servers that end with the script.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
servers=()

# Newest first, since a server may need an older one in order to stop.
clean_up() {
  local i
  for ((i = ${#servers[@]} - 1; i >= 0; i--)); do
    if kill "${servers[i]}" 2>/dev/null; then wait "${servers[i]}" || true; fi
  done
  rm -rf "$scratch"
}
trap clean_up EXIT
cd "$scratch"

fail() { echo "FAILED: $*" >&2; exit 1; }
passed() { echo "ok: $*"; }

need() {
  local program
  for program; do command -v "$program" >/dev/null || fail "$program is not on PATH; see $root/docs/deployment.md"; done
}

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }

# start NAME COMMAND...: runs a server, with its output in NAME.log.
start() {
  "${@:2}" >"$1.log" 2>&1 &
  servers+=($!)
}

# await NAME COMMAND...: waits for the command to succeed, while the newest server lives.
await() {
  local deadline=$((SECONDS + 90))
  until "${@:2}" >/dev/null 2>&1; do
    if ((SECONDS > deadline)) || ! kill -0 "${servers[-1]}" 2>/dev/null; then
      tail "$1.log" >&2
      fail "$1 did not start"
    fi
    sleep 0.3
  done
}

# start_daemon COMMAND...: sets `address`.
start_daemon() {
  rm -f daemon.log
  start daemon "$@" --listen 127.0.0.1:0
  await daemon grep '^listening on' daemon.log
  address=$(sed -n '/^listening on /{s///p;q}' daemon.log)
}

stop_daemon() {
  kill "${servers[-1]}"
  wait "${servers[-1]}" || fail "the daemon ended with status $?"
  unset 'servers[-1]'
}

# solve [GRPCURL FLAGS]: the README's example.
# shellcheck disable=SC2120
solve() {
  grpcurl -plaintext "$@" -d '{"a": {"shape": [2,2], "values": [0,2,4,0]}, "b": {"shape": [2], "values": [2,8]}}' \
    "$address" linalg.v1.LinearAlgebra/Solve | tr -d ' \n' | grep -F '"values":[2,1]' >/dev/null || fail "no solution"
}

pip_install() { venv/bin/pip install --quiet --disable-pip-version-check --no-compile "$@"; }

# solve_files FLAGS...: the same system, with the `linalg` command in venv/.
solve_files() {
  printf '0,2\n4,0\n' >a.csv
  printf '2\n8\n' >b.csv
  [[ $(venv/bin/linalg solve a.csv b.csv "$@") == $'2.0\n1.0' ]] || fail "no solution from the command"
}

# refuses STATUS TEXT COMMAND...
refuses() {
  local status=0
  "${@:3}" >refusal.log 2>&1 || status=$?
  if ((status != $1)) || ! grep -qF -- "$2" refusal.log; then
    cat refusal.log >&2
    fail "expected status $1 and '$2', got status $status"
  fi
}
