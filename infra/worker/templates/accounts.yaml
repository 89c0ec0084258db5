# The jobs may use the bucket but not the cluster. The worker may use its namespace but not the bucket.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tradewind
  annotations: {{ toJson .Values.jobAnnotations }}
{{- include "pullSecrets" . }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: worker
{{- include "pullSecrets" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: worker
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete, get, list, watch]
  - apiGroups: [""]
    resources: [pods, pods/log]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: worker
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: worker}
subjects:
  - {kind: ServiceAccount, name: worker, namespace: {{ .Release.Namespace | quote }}}
