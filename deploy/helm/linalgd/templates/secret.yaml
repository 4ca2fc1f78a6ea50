{{- if .Values.auth.tokens }}
{{- $lines := "" }}
{{- range $name, $token := .Values.auth.tokens }}
{{- if not (kindIs "string" $token) }}{{ fail (printf "auth.tokens.%s must be a string: quote it" $name) }}{{ end }}
{{- $lines = printf "%s%s:%s\n" $lines $name $token }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "linalgd.tokenSecret" . }}
  labels: {{- include "linalgd.labels" . | nindent 4 }}
data:
  tokens: {{ b64enc $lines }}
{{- end }}
