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
            # A pool of its own making would have Prefect's template, without memory or GPUs, and it
            # would go on using that for the first runs after `tradewind deploy`.
            - --no-create-pool-if-not-found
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
            {{- if .Values.server.enabled }}
            - {name: PREFECT_API_URL, value: "http://prefect-server:4200/api"}
            - name: PREFECT_INTEGRATIONS_KUBERNETES_WORKER_API_AUTH_STRING_SECRET_NAME
              value: {{ .Values.secret | quote }}
            - name: PREFECT_INTEGRATIONS_KUBERNETES_WORKER_API_AUTH_STRING_SECRET_KEY
              value: PREFECT_API_AUTH_STRING
            {{- end }}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 1Gi}
          # /health answers before any login, so the pod is not ready until a request has passed.
          startupProbe:
            exec: {command: [prefect, work-pool, ls]}
            initialDelaySeconds: 15
            periodSeconds: 20
            timeoutSeconds: 120
            failureThreshold: 30
          # It fails once the worker has not reached the server for five minutes.
          readinessProbe:
            httpGet: {path: /health, port: 8080}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /health, port: 8080}
            periodSeconds: 60
            timeoutSeconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
