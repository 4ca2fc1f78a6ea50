#!/usr/bin/env bash
# Has Compose read its files. It needs no Docker engine.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
if docker compose version >/dev/null 2>&1; then compose=(docker compose); else compose=(docker-compose); fi
need "${compose[0]}"
compose+=(--file "$root/deploy/compose/compose.yaml")

LINALGD_TOKEN=secret "${compose[@]}" config >cpu.yaml
grep -q 'compose:secret' cpu.yaml || fail "the token does not reach the daemon"
while read -r path; do
  [[ -e $path ]] || fail "$path is mounted but does not exist"
done < <(sed -n 's|^ *source: /|/|p' cpu.yaml)
LINALGD_TOKEN=secret "${compose[@]}" --file "$root/deploy/compose/compose.gpu.yaml" config >gpu.yaml
grep -q 'target: cuda' gpu.yaml || fail "the GPU file does not choose the CUDA image"
LINALGD_TOKEN='' refuses 1 LINALGD_TOKEN "${compose[@]}" config
passed "both Compose files"
