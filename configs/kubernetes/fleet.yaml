# Replicas of sqlward before a database that runs elsewhere. They share their state through PostgreSQL, so the
# Service needs no sticky sessions. Each keeps its own audit files. docs/operations.md lists the Secrets to create.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sqlward
data:
  sqlward.yaml: |
    state: ${file:/run/database/state}
    tls: {cert: /run/tls/tls.crt, key: /run/tls/tls.key}
    mcp:
      listen: 0.0.0.0:6480
    admin:
      listen: 0.0.0.0:6481
      url: https://localhost:6481 # through kubectl port-forward
    connections:
      shop:
        upstream: ${file:/run/database/upstream}
        listen: 0.0.0.0:5432
        sensitive:
          "*.email": pseudonym
          "*.password_hash": redact
    roles:
      agent:
        secret: ${file:/run/roles/agent}
        mode: confirm
        tables:
          shop: ["*"]
        limits: {rows_per_hour: 1_000_000, statements_per_minute: 600}
---
apiVersion: v1
kind: Service
metadata:
  name: sqlward
spec:
  selector: {app: sqlward}
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
    - {name: mcp, port: 443, targetPort: mcp}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sqlward
spec:
  replicas: 2
  serviceName: sqlward
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: sqlward}
  template:
    metadata:
      labels: {app: sqlward}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: proxy
          image: sqlward
          ports:
            - {name: postgres, containerPort: 5432}
            - {name: mcp, containerPort: 6480}
            - {name: admin, containerPort: 6481}
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            initialDelaySeconds: 30
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: {seconds: 5} # so that the Service stops sending clients before the ports close
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/sqlward, readOnly: true}
            - {name: state, mountPath: /var/lib/sqlward}
            - {name: database, mountPath: /run/database, readOnly: true}
            - {name: roles, mountPath: /run/roles, readOnly: true}
            - {name: tls, mountPath: /run/tls, readOnly: true}
      volumes:
        - {name: config, configMap: {name: sqlward}}
        - {name: database, secret: {secretName: sqlward-database}}
        - {name: roles, secret: {secretName: sqlward-roles}}
        - {name: tls, secret: {secretName: sqlward-tls}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
