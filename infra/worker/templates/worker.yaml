apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 1
  selector:
    matchLabels: {app: tradewind-worker}
  template:
    metadata:
      labels: {app: tradewind-worker}
    spec:
      serviceAccountName: worker
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: {{ required "Set `image` to the CPU image" .Values.image | quote }}
          args:
            - prefect
            - worker
            - start
            - --type=kubernetes
            - --pool={{ .Values.pool }}
            - --install-policy=never
            - --with-healthcheck
          envFrom:
            - secretRef: {name: {{ .Values.secret | quote }}}
          env:
            # Keeps the API key and `deploy.secrets` out of the Jobs' manifests.
            - {name: PREFECT_INTEGRATIONS_KUBERNETES_WORKER_STORE_ENV_AS_SECRET, value: "true"}
            - name: PREFECT_INTEGRATIONS_KUBERNETES_OBSERVER_NAMESPACES
              value: {{ .Release.Namespace | quote }}
            # Deletes a Job that is cancelled while it waits for a machine.
            - {name: PREFECT_WORKER_ENABLE_CANCELLATION, value: "true"}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 1Gi}
          livenessProbe:
            httpGet: {path: /health, port: 8080}
            initialDelaySeconds: 60
            periodSeconds: 60
            timeoutSeconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
