state_dir: ${STATE_DIR}
mcp:
  listen: ${MCP_ADDR}
connections:
  office:
    upstream: ${UPSTREAM_URL}
    listen: ${WIRE_ADDR}
    sensitive:
      people.email: pseudonym
      people.salary: redact
      people.api_token: redact
      tenants.card_number: last4
      vault.pin: redact # which no role is granted
roles:
  reader:
    secret: reader-secret
    tables:
      office: [people, "v_*"]
    functions: [priced, pay_of]
    limits: {scan_rows: 1000, time: 1m}
  writer:
    secret: writer-secret
    mode: write
    tables:
      office: [people, tasks, '"Notes; etc"', v_mine]
    limits: {changed_rows: 3}
  proposer:
    secret: proposer-secret
    mode: confirm
    tables:
      office: [people, '"Notes; etc"', "scratch_*"]
  hasty:
    secret: hasty-secret
    mode: write
    tables:
      office: [tasks]
    limits: {time: 2s}
