{{- include "linalgd.validate" . -}}
{{- $tokens := include "linalgd.tokenSecret" . -}}
{{- $secrets := dict "tokens" $tokens "tls" .Values.tls.secret "client-ca" .Values.tls.clientCaSecret -}}
{{- $resources := deepCopy .Values.resources -}}
{{- if .Values.gpu.enabled -}}
{{- $resources = merge $resources (dict "limits" (dict .Values.gpu.resource 1)) -}}
{{- end -}}
{{- $tag := .Values.image.tag | default (print .Chart.AppVersion (ternary "-cuda" "" .Values.gpu.enabled)) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "linalgd.name" . }}
  labels: {{- include "linalgd.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  {{- if .Values.gpu.enabled }}
  # A surge would wait for ever in a cluster with no spare GPU.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  selector:
    matchLabels: {{- include "linalgd.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "linalgd.labels" . | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
        {{- with .Values.auth.tokens }}
        checksum/tokens: {{ toJson . | sha256sum | quote }}
        {{- end }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      # A service called linalgd would otherwise set variables that begin with LINALGD_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 15 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.gpu.runtimeClassName }}
      runtimeClassName: {{ . }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: linalgd
          image: "{{ required "set image.repository to where you pushed the image" .Values.image.repository }}:{{ $tag }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --listen=0.0.0.0:50051
            - --health-listen=0.0.0.0:50052
            - --metrics-listen=0.0.0.0:9464
            - --device={{ ternary "gpu" "cpu" .Values.gpu.enabled }}
            - --drain={{ .Values.drainSeconds }}
            {{- if $tokens }}
            - --token-file=/etc/linalgd/tokens/tokens
            {{- end }}
            {{- if .Values.tls.secret }}
            - --tls-cert=/etc/linalgd/tls/tls.crt
            - --tls-key=/etc/linalgd/tls/tls.key
            {{- end }}
            {{- if .Values.tls.clientCaSecret }}
            - --tls-client-ca=/etc/linalgd/client-ca/ca.crt
            {{- end }}
            {{- if .Values.auth.allowUnauthenticated }}
            - --allow-unauthenticated
            {{- end }}
            {{- range $flag, $value := .Values.settings }}
            {{- /* Through JSON, or a million would be written as 1e+06. */}}
            - {{ printf "--%s=%s" $flag (toJson $value | trimAll "\"") | quote }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: health, containerPort: 50052}
            - {name: metrics, containerPort: 9464}
          # Probes cannot speak TLS, so they have a port that serves health alone.
          startupProbe:
            grpc: {port: 50052}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            grpc: {port: 50052}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            grpc: {port: 50052}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Serve on until the pod has left the services.
            preStop:
              exec:
                command: [sleep, "5"]
          resources: {{- toYaml $resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            {{- if .Values.gpu.enabled }}
            # Where the daemon and the driver keep the kernels that they compile.
            - {name: cuda-cache, mountPath: /var/cache/linalgd}
            {{- end }}
            {{- range $name, $secret := $secrets }}
            {{- if $secret }}
            - {name: {{ $name }}, mountPath: /etc/linalgd/{{ $name }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        {{- if .Values.gpu.enabled }}
        - {name: cuda-cache, emptyDir: {}}
        {{- end }}
        {{- range $name, $secret := $secrets }}
        {{- if $secret }}
        - name: {{ $name }}
          secret: {secretName: {{ $secret | quote }}, defaultMode: 0440}
        {{- end }}
        {{- end }}
