#!/usr/bin/env bash
# Lints the Helm chart, and has a real API server judge it in a dry run.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
need helm kubectl kube-apiserver etcd openssl
chart=$root/deploy/helm/linalgd

etcd=http://127.0.0.1:$(free_port) peer=http://127.0.0.1:$(free_port) port=$(free_port)
start etcd etcd --data-dir etcd --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
  --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
openssl genrsa -out accounts.key 2048 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,admin,1,system:masters" >users.csv
start apiserver kube-apiserver --etcd-servers "$etcd" --bind-address 127.0.0.1 --secure-port "$port" \
  --advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir certs --token-auth-file users.csv \
  --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
  --service-account-issuer "https://127.0.0.1:$port" --service-cluster-ip-range 10.0.0.0/24

export KUBECONFIG=$scratch/kubeconfig
{
  kubectl config set-cluster test --server "https://127.0.0.1:$port" --certificate-authority "$scratch/certs/apiserver.crt"
  kubectl config set-credentials admin --token "$token"
  kubectl config set-context test --cluster test --user admin --namespace linalgd
  kubectl config use-context test
} >/dev/null
export KUBECACHEDIR=$scratch/cache
await apiserver kubectl get --raw /readyz
kubectl create namespace linalgd >/dev/null
kubectl label namespace linalgd pod-security.kubernetes.io/warn=restricted >/dev/null

image=(--set image.repository=linalgd)
for values in \
  auth.existingSecret=tokens \
  gpu.enabled=false,auth.allowUnauthenticated=true,disruptionBudget.enabled=false \
  auth.tokens.ada=secret,tls.secret=tls,tls.clientCaSecret=ca,autoscaling.enabled=true,settings.max-calls=64; do
  helm lint --strict --quiet "$chart" "${image[@]}" --set "$values"
  helm template test "$chart" "${image[@]}" --set "$values" |
    kubectl apply --dry-run=server --validate=strict --warnings-as-errors --filename -
  helm install test "$chart" "${image[@]}" --set "$values" --dry-run=server >/dev/null
  passed "$values"
done

refuses 1 'say who may call' helm template "$chart" "${image[@]}"
refuses 1 'needs tls.secret' helm template "$chart" "${image[@]}" --set tls.clientCaSecret=ca
helm template test "$chart" "${image[@]}" --set auth.existingSecret=tokens,replicas=-1 >bad.yaml
refuses 1 'spec.replicas' kubectl apply --dry-run=server --filename bad.yaml
passed "bad values are refused, by the chart and by the API server"
