#!/usr/bin/env bash
# Has a real Prometheus, set up as in Compose, scrape a busy daemon and answer every query of the dashboard.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
need prometheus grpcurl

metrics=127.0.0.1:$(free_port) web=127.0.0.1:$(free_port)
start_daemon "${LINALGD_BINARY:-$root/build/bin/linalgd}" --device cpu --metrics-listen "$metrics"
sed -e "s/linalgd:9464/$metrics/" -e 's/5s/1s/' "$root/deploy/compose/prometheus.yml" >prometheus.yml
start prometheus prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address "$web"

call() { grpcurl -plaintext -d "$2" "$address" "linalg.v1.LinearAlgebra/$1" >/dev/null; }

# Something for every panel, until Prometheus has seen enough of it to give rates.
call Allocate '{"dtype": "DTYPE_FLOAT64", "shape": [1024]}'
for _ in {1..30}; do
  solve
  call Solve '{"a": {"shape": [1,1], "values": [0]}, "b": {"shape": [1], "values": [1]}}'
  refuses 67 InvalidArgument call Solve '{"a": {"shape": [1,1], "values": [1]}, "b": {"shape": [2], "values": [1,2]}}'
  sleep 1
  if python3 "$root/tests/deploy/query_dashboard.py" "$root/deploy/grafana/linalgd.json" "$web" >answers 2>&1; then
    cat answers
    exit
  fi
done
cat answers >&2
fail "some panels are empty"
