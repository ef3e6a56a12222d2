# A role that owns its application's tables. Everything else is as it is by default.
state_dir: ${STATE_DIR}
connections:
  app:
    upstream: ${UPSTREAM_URL}
    listen: ${WIRE_ADDR}
    sensitive:
      members.email: pseudonym
roles:
  app:
    secret: app-secret
    mode: write
    statements: {ddl: allow, destructive: allow}
    tables: {app: ["*"]}
    catalog: true
