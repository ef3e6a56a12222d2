# A full example; docs/configuration.md is the reference.
# `sqlward init URL` writes a shorter one for your own database.
#
# ${NAME} is an environment variable, and ${file:PATH} the text of a file.

# The audit log and other state. The default is ~/.local/state/sqlward.
state_dir: state

# A listener that other machines can reach needs this, or `tls: off`.
# tls: {cert: tls.crt, key: tls.key}

mcp:
  listen: 127.0.0.1:6480 # MCP over HTTP, at /mcp

admin:
  listen: 127.0.0.1:6481 # the console; `sqlward console` prints a link to it

audit:
  retention: 400d # the default is to keep every record
  stdout: false # true also prints each record, for a log collector

connections:
  shop:
    upstream: postgres://sqlward@localhost:5432/shop
    password: ${SHOP_PASSWORD}
    listen: 127.0.0.1:6432 # psql, JDBC and the like: the user is a role, the password its secret
    sensitive:
      customers.email: pseudonym # anon_3fa9c1d2e8b4, the same for equal values
      orders.contact_email: pseudonym
      customers.ssn: redact
      payments.card: last4
      "*.password_hash": redact

  crm:
    upstream: mysql://sqlward@localhost:3306/crm?ssl-mode=required
    password_command: [vault, kv, get, -field=password, secret/crm]
    listen: 127.0.0.1:6306
    sensitive:
      contacts.phone: redact

roles:
  # Reads freely. A change needs a person's approval.
  agent:
    secret: ${AGENT_SECRET}
    mode: confirm
    statements: {ddl: deny}
    tables: &shared
      shop: ["*.*", "!vault", "!internal.*"]
      crm: [contacts, deals]
    functions: [with_tax]
    match: [customers.email, orders.contact_email] # may join and group by these, still masked
    limits: # the defaults
      rows: 1000
      bytes: 8MiB
      time: 10s
      scan_rows: 1_000_000
      changed_rows: 1000
      connections: 20
      idle_transaction: 60s

  # For people's tools, which list tables by querying the catalogs.
  support:
    secret: ${SUPPORT_SECRET}
    mode: read_only
    catalog: true
    tables: *shared
    reveal: [customers.email]

  # Adds rows to one table without asking, and changes nothing else.
  importer:
    secret: ${IMPORTER_SECRET}
    statements: {insert: allow}
    tables:
      shop: [leads]
    limits: {changed_rows: 10_000}
