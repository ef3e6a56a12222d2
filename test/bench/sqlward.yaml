# The benchmarks' policy. The main tables hold more than scan_rows, so the scan guard has to judge every statement.
state_dir: ${STATE_DIR}

connections:
  bench:
    upstream: ${UPSTREAM_URL}
    listen: ${WIRE_ADDR}
    sensitive: ${SENSITIVE}

roles:
  bench:
    secret: bench-secret
    tables:
      bench: ["*"]
    limits: {rows: 10000, scan_rows: 100000}
