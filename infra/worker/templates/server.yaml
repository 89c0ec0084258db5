{{- if .Values.server.enabled }}
# A Prefect server from the CPU image. Only the cluster, and `kubectl port-forward`, can reach it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: prefect-server
automountServiceAccountToken: false
{{- include "pullSecrets" . }}
---
{{- $class := .Values.server.storageClass }}
{{- if and .Values.eks.gpuFamilies (not $class) }}
{{- $class = "prefect-server" }}
# EKS Auto Mode comes with no storage class that it can serve.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: {{ $class }}
provisioner: ebs.csi.eks.amazonaws.com
volumeBindingMode: WaitForFirstConsumer
parameters: {type: gp3, encrypted: "true"}
---
{{- end }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: prefect-server
spec:
  accessModes: [ReadWriteOnce]
  {{- with $class }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.server.storage | quote }}}
---
apiVersion: v1
kind: Service
metadata:
  name: prefect-server
spec:
  selector: {app: prefect-server}
  ports:
    - port: 4200
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: prefect-server
spec:
  replicas: 1
  strategy: {type: Recreate}  # two servers must not share the SQLite file
  selector:
    matchLabels: {app: prefect-server}
  template:
    metadata:
      labels: {app: prefect-server}
    spec:
      serviceAccountName: prefect-server
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: {{ .Values.image | quote }}
          args: [prefect, server, start, --host=0.0.0.0]
          # For further settings, such as the address of a PostgreSQL database.
          envFrom:
            - secretRef: {name: prefect-server, optional: true}
          env:
            - name: PREFECT_SERVER_API_AUTH_STRING
              valueFrom:
                secretKeyRef: {name: {{ .Values.secret | quote }}, key: PREFECT_API_AUTH_STRING}
            - {name: PREFECT_HOME, value: /data}
            - {name: PREFECT_SERVER_ANALYTICS_ENABLED, value: "false"}
            - {name: PREFECT_SERVER_UI_API_URL, value: /api}
            - {name: PREFECT_SERVER_UI_STATIC_DIRECTORY, value: /tmp/ui}
          volumeMounts:
            - {name: data, mountPath: /data}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi}
          startupProbe:
            httpGet: {path: /api/health, port: 4200}
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /api/health, port: 4200}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /api/health, port: 4200}
            periodSeconds: 60
            timeoutSeconds: 30
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: prefect-server}
{{- end }}
