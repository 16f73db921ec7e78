apiVersion: v1
kind: Service
metadata:
  name: spansieve
spec:
  selector: {app.kubernetes.io/name: spansieve}
  ports:
    - {name: otlp-grpc, port: 4317, targetPort: otlp-grpc, appProtocol: grpc}
    - {name: otlp-http, port: 4318, targetPort: otlp-http}
---
# Gives each pod a fixed name, for routing by trace id.
apiVersion: v1
kind: Service
metadata:
  name: spansieve-pods
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: spansieve}
  ports:
    - {name: otlp-grpc, port: 4317, targetPort: otlp-grpc}
    - {name: sidecar-http, port: 14318, targetPort: sidecar-http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: spansieve
spec:
  # The `spansieve` Service would spread a trace over several pods. Route by trace id before you add one.
  replicas: 1
  serviceName: spansieve-pods
  selector:
    matchLabels: {app.kubernetes.io/name: spansieve}
  template:
    metadata:
      labels: {app.kubernetes.io/name: spansieve}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # On SIGTERM the sidecar decides and writes all that is pending.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would open the sidecar's private files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      # As a restartable init container, the sidecar starts before the Collector and stops after it.
      initContainers:
        - name: sidecar
          image: spansieve
          restartPolicy: Always
          args: [serve, -c, /etc/spansieve/sidecar.yaml]
          ports:
            - {name: sidecar-http, containerPort: 14318}
          startupProbe:
            httpGet: {path: /healthz, port: sidecar-http}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            # While ClickHouse is away the spool takes the spans, so the pod stays in its Service.
            httpGet: {path: "/readyz?exclude=sinks", port: sidecar-http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: sidecar-http}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/spansieve, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/spansieve, readOnly: true}
            - {name: data, mountPath: /var/lib/spansieve}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: collector
          image: otelcol-spansieve
          args: [--config, /etc/spansieve/collector.yaml]
          env:
            - name: SIDECAR_WRITE_TOKEN
              valueFrom:
                secretKeyRef: {name: spansieve, key: write-token}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
            - {name: health, containerPort: 13133}
          readinessProbe:
            httpGet: {path: /, port: health}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            # Above the memory_limiter's 2048 MiB, so that it refuses before the kernel kills.
            limits: {memory: 2560Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/spansieve, readOnly: true}
      volumes:
        - name: config
          configMap: {name: spansieve}
        - name: secrets
          secret: {secretName: spansieve, defaultMode: 288}  # 0440
        - name: tmp
          emptyDir: {medium: Memory}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          # The spool's default budget is 4 GiB.
          requests: {storage: 10Gi}
