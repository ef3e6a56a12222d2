state_dir: ${STATE_DIR}
connections:
  app:
    upstream: ${UPSTREAM_URL}
    listen: ${WIRE_ADDR}
    sensitive:
      people.email: pseudonym
      people.ssn: redact
      people.card: last4
      people.badge: pseudonym
      people.pin: pseudonym
      people.account: pseudonym
      people.serial: pseudonym
      people.salary: redact
      other.notes.body: redact
roles:
  reader:
    secret: reader-secret
    tables: &tables
      app: ["*", "other.*", "!vault"]
    functions: &functions [twice, scribble, gossip]
    limits: {rows: 10, scan_rows: 1000, bytes: 1MiB, time: 30s, connections: 100}
  writer:
    secret: writer-secret
    mode: write
    statements: {ddl: allow}
    tables: *tables
    functions: *functions
    limits: {rows: 10, changed_rows: 20, scan_rows: 1000, time: 30s}
  hasty:
    secret: hasty-secret
    mode: write
    tables: *tables
    limits: {rows: 100000000, bytes: 1GiB, time: 2s, connections: 2}
  forgetful:
    secret: forgetful-secret
    mode: write
    tables: *tables
    limits: {time: 30s, idle_transaction: 2s}
