# One address, which gives each connection to any pod.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "linalgd.name" . }}
  labels: {{- include "linalgd.labels" . | nindent 4 }}
spec:
  selector: {{- include "linalgd.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
# Resolves to every ready pod, for clients that spread their work themselves.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "linalgd.name" . }}-headless
  labels: {{- include "linalgd.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "linalgd.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: metrics, port: 9464, targetPort: metrics}
