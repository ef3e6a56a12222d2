# A database that can be reached only through sqlward. The containers of a pod share loopback, so PostgreSQL opens
# no TCP port: its socket is on a volume that only the proxy mounts. MCP is served by a third container,
# which has no database credentials, no policy and no role's secret. docs/operations.md lists the Secrets to create.
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-sqlward
data:
  sqlward.yaml: |
    tls: {cert: /run/tls/tls.crt, key: /run/tls/tls.key}
    mcp:
      listen: 127.0.0.1:6479 # for the front alone
    admin:
      listen: 0.0.0.0:6481
      url: https://localhost:6481 # through kubectl port-forward
    connections:
      shop:
        upstream: host=/run/postgresql user=postgres dbname=shop
        password: ${file:/run/database/password}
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
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: {app: shop}
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
    - {name: mcp, port: 443, targetPort: mcp}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shop
spec:
  serviceName: shop
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 60
      # These two keep running. As init containers they stop after the front, last to first, so each outlives its clients.
      initContainers:
        - name: database
          image: postgres:18
          restartPolicy: Always
          args: [-c, listen_addresses=]
          env:
            - {name: POSTGRES_DB, value: shop}
            - {name: POSTGRES_PASSWORD_FILE, value: /run/database/password}
            - {name: POSTGRES_INITDB_ARGS, value: --auth-local=scram-sha-256}
          securityContext:
            runAsUser: 999
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: socket, mountPath: /var/run/postgresql}
            - {name: database-password, mountPath: /run/database, readOnly: true}
        - name: proxy
          image: sqlward
          restartPolicy: Always
          ports:
            - {name: postgres, containerPort: 5432}
            - {name: admin, containerPort: 6481}
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            initialDelaySeconds: 30
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext: &locked
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/sqlward, readOnly: true}
            - {name: state, mountPath: /var/lib/sqlward}
            - {name: socket, mountPath: /run/postgresql}
            - {name: database-password, mountPath: /run/database, readOnly: true}
            - {name: roles, mountPath: /run/roles, readOnly: true}
            - {name: tls, mountPath: /run/tls, readOnly: true}
      containers:
        - name: mcp
          image: sqlward
          args:
            - mcp
            - --url=https://localhost:6479
            - --ca=/run/tls/ca.crt
            - --listen=0.0.0.0:6480
            - --tls-cert=/run/tls/tls.crt
            - --tls-key=/run/tls/tls.key
          ports:
            - {name: mcp, containerPort: 6480}
          readinessProbe:
            tcpSocket: {port: mcp}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          securityContext: *locked
          volumeMounts:
            - {name: tls, mountPath: /run/tls, readOnly: true}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: config, configMap: {name: shop-sqlward}}
        - {name: database-password, secret: {secretName: shop-database}}
        - {name: roles, secret: {secretName: sqlward-roles}}
        - {name: tls, secret: {secretName: sqlward-tls}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
