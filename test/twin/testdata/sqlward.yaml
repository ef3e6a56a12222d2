state_dir: ${STATE_DIR}
mcp:
  listen: ${MCP_ADDR}

connections:
  twin_a:
    upstream: ${TWIN_A_URL}
    listen: ${TWIN_A_ADDR}
    sensitive: &sensitive
      badges.pin: pseudonym
      badges.email: pseudonym
      shards.pin: redact
      shards.email: last4
      ${MASKS}
  twin_b:
    upstream: ${TWIN_B_URL}
    listen: ${TWIN_B_ADDR}
    sensitive: *sensitive

roles:
  reader:
    secret: reader-secret
    tables: &tables
      twin_a: &granted ["*", "!vault", "!vault_copy"]
      twin_b: *granted
    functions: [bump]
    limits: &roomy {rows: 1_000_000, bytes: 1GiB, time: 20s, idle_transaction: 1h}
  matcher:
    secret: matcher-secret
    tables: *tables
    match: ["*.*"]
    limits: *roomy
  writer:
    secret: writer-secret
    mode: write
    statements: {ddl: allow}
    tables: *tables
    limits: *roomy
  smith: # SQLsmith casts to types such as regclass, which need catalog
    secret: smith-secret
    mode: write
    statements: {destructive: allow}
    catalog: true
    tables: *tables
    limits: *roomy
  limited: # every statement meets the scan guard, and many the row limit
    secret: limited-secret
    tables: *tables
    limits: {rows: 6, scan_rows: 9, time: 20s, idle_transaction: 1h}
