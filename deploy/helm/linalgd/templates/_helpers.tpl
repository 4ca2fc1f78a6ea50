{{- define "linalgd.name" -}}
{{- ternary .Release.Name (printf "%s-linalgd" .Release.Name) (contains "linalgd" .Release.Name) | trunc 54 | trimSuffix "-" -}}
{{- end -}}

{{- define "linalgd.selector" -}}
app.kubernetes.io/name: linalgd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "linalgd.labels" -}}
{{ include "linalgd.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Empty if there are no tokens. */}}
{{- define "linalgd.tokenSecret" -}}
{{- if .Values.auth.tokens }}{{ include "linalgd.name" . }}-tokens{{ else }}{{ .Values.auth.existingSecret }}{{ end -}}
{{- end -}}

{{/* Refuses at install time what would otherwise be a crashing pod. */}}
{{- define "linalgd.validate" -}}
{{- if not (or (include "linalgd.tokenSecret" .) .Values.tls.clientCaSecret .Values.auth.allowUnauthenticated) -}}
{{- fail "say who may call: set auth.existingSecret, auth.tokens, tls.clientCaSecret or auth.allowUnauthenticated" -}}
{{- end -}}
{{- if and .Values.auth.tokens .Values.auth.existingSecret -}}
{{- fail "set auth.tokens or auth.existingSecret, not both" -}}
{{- end -}}
{{- if and .Values.tls.clientCaSecret (not .Values.tls.secret) -}}
{{- fail "tls.clientCaSecret needs tls.secret" -}}
{{- end -}}
{{- end -}}
