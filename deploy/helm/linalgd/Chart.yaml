apiVersion: v2
name: linalgd
description: Batched linear algebra over gRPC, one GPU a pod
type: application
version: 0.1.0
appVersion: 0.1.0
# For gRPC probes.
kubeVersion: ">=1.27.0-0"
