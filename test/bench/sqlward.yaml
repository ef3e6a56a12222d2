# The benchmarks' policy. The accounts table holds more than scan_rows, so the scan guard has to judge every statement.
state_dir: ${STATE_DIR}
mcp:
  listen: ${MCP_ADDR}
admin:
  listen: ${ADMIN_ADDR}

connections:
  bench:
    upstream: ${UPSTREAM_URL}
    listen: ${WIRE_ADDR}
    sensitive: {accounts.phone: redact, accounts.email: pseudonym}

roles:
  reader: &reader
    secret: reader-secret
    tables:
      bench: ["*"]
    limits: {rows: 10000, scan_rows: 100000, connections: 1000}
  writer:
    <<: *reader
    secret: writer-secret
    mode: write
  proposer:
    <<: *reader
    secret: proposer-secret
    mode: confirm
  exporter:
    <<: *reader
    secret: exporter-secret
    limits: {rows: 1000000, bytes: 2GB, time: 10m}
