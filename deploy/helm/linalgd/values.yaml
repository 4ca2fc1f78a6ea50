image:
  # Where you pushed the image. Required.
  repository: ""
  # By default the chart's appVersion, with -cuda if gpu.enabled.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Ignored when autoscaling is enabled.
replicas: 1

gpu:
  # One GPU a pod. Off, the pods compute on the CPU.
  enabled: true
  resource: nvidia.com/gpu
  runtimeClassName: ""

# Callers need a token or a client certificate (tls.clientCaSecret), unless allowUnauthenticated.
auth:
  # A Secret whose key `tokens` holds name:token lines.
  existingSecret: ""
  # Or name: token pairs, of which the chart makes that Secret.
  tokens: {}
  allowUnauthenticated: false

tls:
  # A Secret with tls.crt and tls.key.
  secret: ""
  # A Secret with ca.crt, the authority of the callers' certificates.
  clientCaSecret: ""

# Other flags of the daemon, without their dashes, as in resident-quota: 4GiB.
settings:
  log-format: json

# How long open calls may go on once a pod is told to stop.
drainSeconds: 25

# The daemon takes half of the memory limit for tensors and messages. With a GPU the other half must also hold CUDA's
# libraries, so keep the limit at 2Gi or more, and 1Gi or more above any settings.host-memory.
resources:
  requests:
    cpu: "4"
    memory: 16Gi
  limits:
    memory: 16Gi

autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 4
  # A pod's resident tensors end with it, so shrink reluctantly.
  scaleDownAfterSeconds: 900
  # Moving data keeps the cores busy, even with a GPU. A metrics adapter can offer linalgd_queued_calls instead.
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70

disruptionBudget:
  enabled: true
  maxUnavailable: 1

podAnnotations: {}
nodeSelector: {}
affinity: {}
tolerations: []
